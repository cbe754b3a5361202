import { fileInId } from './id-files.ts';
import { type Label, NO_LABEL } from './prefixes.ts';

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
  /** For each id that starts with a file or has a wrapper's label. */
  readonly origins: ReadonlyMap<string, Origin>;
}

export interface Origin {
  /** The id as its runner printed it, with no label. */
  readonly printed: string;
  readonly sections: Set<Section>;
}

/** Reads the lines behind one prefix. */
export interface ClueReader {
  read(line: string, label: Label): void;
  /** A runner has named this test on the line just read. */
  sawFailure(printed: string, id: string): void;
}

export interface ClueBook {
  newReader(): ClueReader;
  clues(): Clues;
}

export const CLUE_CUE =
  /RUN {2}v| Duration {2}|location|Directory: | exited \(|: Failed|FAIL|error: |"fail"|test at /;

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

/** The copy lets go of the chunk that the text was sliced from. */
function copyOf(text: string): string {
  return Buffer.from(text).toString();
}

type Note = (kind: Clue['kind'], printed: string | null | undefined, section: Section) => void;

function createReader(note: Note, origins: Map<string, Origin>): ClueReader {
  let label = NO_LABEL;
  let section: Section = { ...label };
  let vitestRuns = 0;
  /** `node --test` prints a test's place on another line than its result. */
  let failedLast = false;
  let placeAbove: string | null = null;

  function readSectionEdge(line: string): void {
    const vitestRoot = /^ ?RUN {2}v\d\S* (\/.{1,1000})$/.exec(line)?.[1];
    const workspace = NPM_WORKSPACE.exec(line)?.[1];
    if (vitestRoot !== undefined) {
      vitestRuns += 1;
      // The lines of two runs at once cannot be told apart.
      if (vitestRuns > 1) section.folder = null;
      else section = { folder: copyOf(vitestRoot), name: null };
    } else if (vitestRuns > 0 && line.startsWith('   Duration  ')) {
      vitestRuns -= 1;
      if (vitestRuns === 0) section = { ...label };
    } else if (workspace !== undefined) {
      section.folder ??= copyOf(workspace);
      section = { ...label };
      vitestRuns = 0;
    }
  }

  function readNodeTest(line: string): void {
    if (/^✖ .*ms\)$/.test(line)) note('file', placeAbove, section);
    placeAbove = /^test at (.{1,1000}):\d+:\d+$/.exec(line)?.[1] ?? null;
    if (/^\s{0,200}(?:not )?ok /.test(line))
      failedLast = line.includes('not ok') && !/ # (?:TODO|SKIP)/i.test(line);
    else if (failedLast) note('file', /^ {1,200}location: '(.{1,1000}):\d+:\d+'$/.exec(line)?.[1], section);
  }

  return {
    read(line, latestLabel) {
      if (latestLabel !== label) section = { ...latestLabel };
      label = latestLabel;
      for (const [kind, mark] of MARKS) note(kind, mark.exec(line)?.[1], section);
      if (line === 'Failed') note('folder', label.folder, section);
      readNodeTest(line);
      readSectionEdge(line);
    },
    sawFailure(printed, id) {
      const sections = origins.get(id)?.sections;
      if (sections !== undefined) {
        if (sections.size < MOST_KEPT) sections.add(section);
      } else if (
        origins.size < MOST_KEPT &&
        id.endsWith(printed) &&
        (id !== printed || fileInId(id) !== null)
      )
        origins.set(id, { printed: copyOf(printed), sections: new Set([section]) });
    },
  };
}

/** Notes what a log says about where its failures are. None of it is believed until the checkout bears it out. */
export function createClueBook(): ClueBook {
  const failures = new Map<string, Clue>();
  const origins = new Map<string, Origin>();
  const note: Note = (kind, printed, section) => {
    if (!printed || failures.size >= MOST_KEPT) return;
    const text = copyOf(printed);
    failures.set(`${kind} ${section.name} ${text}`, { kind, text, section });
  };
  return {
    newReader: () => createReader(note, origins),
    clues: () => ({ failures: [...failures.values()], origins }),
  };
}
