import type { Report, Runner } from '../runner.ts';

const HEADINGS_KEPT = 2000;
const DEEPEST = 8;
const COUNTS =
  /^(?:no tests ran|\d+ [a-z ]{1,20}(?:, \d+ [a-z ]{1,20}){0,12}) in \d+\.\d\ds(?: \([\d:]+\))?$/;
const LONGEST_ID = 4000;
// A logger writes `ERROR my::module: text` too, but names no file before the colons.
const ID_START = /^[^\s:][^:]{0,500}?(?:\.\w{1,10}::|\.py(?: - |$))/;

function balanced(text: string): boolean {
  return text.split('[').length === text.split(']').length;
}

/** `id - message`, where both the id's parameters and the message may hold ` - ` and brackets. */
function idIn(line: string, headings: ReadonlySet<string>): string {
  const text = line.slice(0, LONGEST_ID);
  const dash = text.indexOf(' - ', text.search(/::|\.py(?: |$)/));
  const plain = dash === -1 ? text : text.slice(0, dash);
  const open = plain.indexOf('[', plain.indexOf('::'));
  if (open === -1 || !plain.includes('::')) return plain;

  const readings = [...text.matchAll(/\](?= - |$)/g)]
    .slice(0, 20)
    .map(({ index }) => text.slice(0, index + 1));
  const name = text.slice(text.indexOf('::') + 2, open).replaceAll('::', '.');
  // The heading of its traceback names it without a message. With --tb=no, brackets are all there is to go by.
  const headed = readings.findLast((id) => headings.has(name + id.slice(open)));
  const doubtful = (id: string): boolean => /^ - [^[\]:]*\](?: - |$)/.test(text.slice(id.length));
  const likely = readings.filter((id) => !doubtful(id));
  return headed ?? likely.find(balanced) ?? likely[0] ?? plain;
}

interface Session {
  readonly hasBanner: boolean;
  readonly headings: Set<string>;
  /** What tests printed is shown under `tracebacks` and `passes`, and may look like anything. */
  section: 'progress' | 'tracebacks' | 'passes' | 'summary heading' | 'summary';
}

const newSession = (hasBanner: boolean): Session => ({ hasBanner, headings: new Set(), section: 'progress' });

function sectionUnder(title: string): Session['section'] {
  if (title === 'FAILURES' || title === 'ERRORS') return 'tracebacks';
  if (title === 'PASSES' || title === 'XFAILURES') return 'passes';
  return title === 'short test summary info' ? 'summary heading' : 'progress';
}

export function pytest(report: Report): Runner {
  /** A test may run pytest, and print that session. */
  const outer: Session[] = [];
  let session = newSession(false);

  /** With -rN and no -v, the headings are the only names. */
  function nameByHeadings(): void {
    if (!report.hasFailures()) for (const heading of session.headings) report.failed(heading);
  }

  function endSession(counts: string): void {
    if (/(?<!x)failed|error/.test(counts)) nameByHeadings();
    else report.clear();
    report.end();
    session = outer.pop() ?? newSession(false);
  }

  function readTitle(title: string): void {
    if (title === 'test session starts') {
      if (outer.length < DEEPEST) outer.push(session);
      session = newSession(true);
      report.startNested();
    } else if (COUNTS.test(title)) endSession(title);
    else {
      session.section = sectionUnder(title);
      if (session.section === 'tracebacks') report.suspect();
    }
  }

  function readResult(line: string): void {
    const summary = /^(?:FAILED|ERROR) (.+)/.exec(line)?.[1];
    const parallel = /^\[gw\d+\] (?:\[[ \d%/]+\] )?(?:FAILED|ERROR) (.+)/.exec(line)?.[1];
    const verbose = /^(\S{1,500}\.py::.{1,2000}?)(?: <- \S+)? (?:FAILED|ERROR)(?: +\[[ \d%/]+\])?$/.exec(
      line,
    )?.[1];
    if (summary === undefined) return report.failed(parallel ?? verbose ?? '', 'mention');
    if (!ID_START.test(summary)) return;
    if (session.section === 'summary heading') {
      session.section = 'summary';
      report.clear();
    }
    report.failed(idIn(summary, session.headings), 'mention');
  }

  return {
    cue: /FAILED|ERROR|FAILURES|PASSES|test session starts|short test summary| in \d+\.\d\ds/,
    busy: () => session.section === 'tracebacks' || session.section === 'passes',
    end: nameByHeadings,
    read(line) {
      const title = line.startsWith('=') ? /^=+ (.*) =+$/.exec(line.slice(0, 500))?.[1] : undefined;
      if (title !== undefined) readTitle(title);
      else if (!session.hasBanner && COUNTS.test(line)) endSession(line);
      else if (session.section === 'tracebacks') {
        const heading = /^_+ (?:ERROR (?:collecting|at \w+ of) )?(?!_ )(.{1,1000}) _+$/.exec(line)?.[1];
        if (!heading || session.headings.size >= HEADINGS_KEPT) return;
        session.headings.add(Buffer.from(heading).toString());
        report.place('detail');
      } else if (session.section !== 'passes' && /FAILED|ERROR/.test(line)) readResult(line);
    },
  };
}
