import { fileInId } from './id-files.ts';

const MOST_KEPT = 400;

/** A stretch of the log that one package's tests wrote. Its folder may be told only at its end. */
export interface Section {
  folder: string | null;
  /** The package's. */
  readonly name: string | null;
}

/** Where something failed, as it was printed. A path may be absolute. */
export type Clue =
  | { readonly kind: 'file'; readonly text: string; readonly section: Section }
  | { readonly kind: 'folder' | 'name' | 'go-package'; readonly text: string };

export interface Clues {
  readonly failures: readonly Clue[];
  /** For each id that starts with a file, the sections that reported it. */
  readonly sectionsOf: ReadonlyMap<string, ReadonlySet<Section>>;
}

export interface ClueReader {
  /** Quick to search for. A line without this can be left out, unless a runner reads it. */
  readonly cue: RegExp;
  /** `prefix` is what Turborepo, pnpm or Docker Compose put before the line. */
  read(line: string, prefix: string): void;
  /** A runner has named this test on the line just read. */
  sawFailure(id: string): void;
  clues(): Clues;
}

const NPM_WORKSPACE = /^npm (?:error|ERR!) +(?:at )?location:? (\/.{1,1000})$/;

/** Lines that are printed only for a failure. */
const MARKS: readonly (readonly [Clue['kind'], RegExp])[] = [
  ['folder', NPM_WORKSPACE],
  // Yarn 1, then Turborepo.
  ['folder', /^Directory: (\/.{1,1000})$/],
  ['folder', /^.{0,300}command \((\/[^)]{1,1000})\) .{1,1000} exited \(\d+\)$/],
  ['name', /^\s?ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL\s+(\S{1,214})@\S+ /],
  ['name', /^error: (?:doc)?test failed, to rerun pass `-p ([\w-]{1,100}) /],
  ['name', /^error: could not compile `([\w-]{1,100})`/],
  ['go-package', /^FAIL\t(\S{1,500})\s/],
  ['go-package', /^\{"Time":"[^"]{1,40}","Action":"fail","Package":"([^"]{1,500})"/],
  // Jest.
  ['file', /^ ?FAIL (?:.{1,100}? )??(\S{1,500}\.[cm]?[jt]sx?)(?: \(.{1,60}\))?$/],
];

/** What one prefix has printed so far. Packages that run side by side have one each. */
interface Source {
  section: Section;
  vitestRuns: number;
  /** `node --test` prints a test's place on another line than its result. */
  failedLast: boolean;
  placeAbove: string | null;
}

function sectionFor(prefix: string): Section {
  const [, label = null, mark] = /^(.+?)([: ])test(?::[\w-]+)?:$/.exec(prefix) ?? [];
  return { folder: mark === ' ' ? label : null, name: mark === ':' ? label : null };
}

/** The copy lets go of the chunk that the text was sliced from. */
function copyOf(text: string): string {
  return Buffer.from(text).toString();
}

/** Notes what a log says about where its failures are. None of it is believed until the checkout bears it out. */
export function createClueReader(): ClueReader {
  const failures = new Map<string, Clue>();
  const sectionsOf = new Map<string, Set<Section>>();
  const sources = new Map<string, Source>();
  let source = sourceFor('');

  function sourceFor(prefix: string): Source {
    const known = sources.get(prefix);
    if (known !== undefined) return known;
    const own = copyOf(prefix);
    const fresh = { section: sectionFor(own), vitestRuns: 0, failedLast: false, placeAbove: null };
    if (sources.size < MOST_KEPT) sources.set(own, fresh);
    return fresh;
  }

  function note(kind: Clue['kind'], printed: string | null | undefined): void {
    if (!printed || failures.size >= MOST_KEPT) return;
    const text = copyOf(printed);
    failures.set(`${kind} ${source.section.name} ${text}`, { kind, text, section: source.section });
  }

  function readSectionEdge(line: string, prefix: string): void {
    const vitestRoot = /^ ?RUN {2}v\d\S* (\/.{1,1000})$/.exec(line)?.[1];
    const workspace = NPM_WORKSPACE.exec(line)?.[1];
    if (vitestRoot !== undefined) {
      source.vitestRuns += 1;
      // The lines of two runs at once cannot be told apart.
      if (source.vitestRuns > 1) source.section.folder = null;
      else source.section = { folder: copyOf(vitestRoot), name: null };
    } else if (source.vitestRuns > 0 && line.startsWith('   Duration  ')) {
      source.vitestRuns -= 1;
      if (source.vitestRuns === 0) source.section = sectionFor(prefix);
    } else if (workspace !== undefined) {
      source.section.folder ??= copyOf(workspace);
      source.section = sectionFor(prefix);
      source.vitestRuns = 0;
    }
  }

  function readNodeTest(line: string): void {
    if (/^✖ .*ms\)$/.test(line)) note('file', source.placeAbove);
    source.placeAbove = /^test at (.{1,1000}):\d+:\d+$/.exec(line)?.[1] ?? null;
    if (/^\s{0,200}(?:not )?ok /.test(line))
      source.failedLast = line.includes('not ok') && !/ # (?:TODO|SKIP)/i.test(line);
    else if (source.failedLast) note('file', /^ {1,200}location: '(.{1,1000}):\d+:\d+'$/.exec(line)?.[1]);
  }

  return {
    cue: /RUN {2}v| Duration {2}|location|Directory: | exited \(|: Failed|FAIL|error: |"fail"|test at /,
    read(line, prefix) {
      source = sourceFor(prefix);
      for (const [kind, mark] of MARKS) note(kind, mark.exec(line)?.[1]);
      if (line === 'Failed') note('folder', sectionFor(prefix).folder);
      readNodeTest(line);
      readSectionEdge(line, prefix);
    },
    sawFailure(id) {
      const sections = sectionsOf.get(id);
      if (sections !== undefined) {
        if (sections.size < MOST_KEPT) sections.add(source.section);
      } else if (sectionsOf.size < MOST_KEPT && id.length < 4000 && fileInId(id) !== null)
        sectionsOf.set(copyOf(id), new Set([source.section]));
    },
    clues: () => ({ failures: [...failures.values()], sectionsOf }),
  };
}
