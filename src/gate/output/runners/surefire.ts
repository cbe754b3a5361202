import type { Report, Runner } from '../runner.ts';

const LEVEL = /^\[(?:INFO|WARNING|ERROR)\] ?/;
const RESULT = /^(\S.{0,2000}?)(?: --| ) Time elapsed: [\d.,]{1,20} s(?:ec)? {1,2}<<< (?:FAILURE|ERROR)!$/;
const CLASS_RESULT = /^Tests run: .{1,200} in (\S{1,1000})$/;
const SUMMARY_ENTRY = /^ {2}([\w$.]{1,1000}(?:>[\w$.]{1,1000})?)(?::\d| »|$)/;

/** `class.method`. Surefire 2 prints `method(class)` for JUnit 4, and the method alone for JUnit 5. */
function idOf(printed: string, testClass: string): string {
  const [, method, within] = /^(.{1,2000})\(((?:[\w$]+\.)+[\w$]+|[A-Z][\w$]*Tests?)\)$/.exec(printed) ?? [];
  if (method && within && !method.includes('(')) {
    if (method.startsWith(`${within}.`)) return method;
    if (testClass === '' || !method.startsWith(testClass)) return `${within}.${method}`;
  }
  const isWhole = testClass === '' || /^[\w$]+\./.test(printed) || printed === testClass;
  return isWhole ? printed : `${testClass}.${printed}`;
}

/** Maven's Surefire and Failsafe. */
export function surefire(report: Report): Runner {
  let testClass = '';
  /** The summary shortens names, so its failures are read only if nothing named them before. */
  let listing: 'flakes' | 'failures' | null = null;

  function readList(line: string): void {
    if (listing === 'flakes' && /^\S/.test(line)) report.retract(idOf(line, ''));
    const entry = listing === 'failures' ? SUMMARY_ENTRY.exec(line)?.[1] : undefined;
    if (entry) report.failed(entry, 'detail');
  }

  return {
    cue: /T E S T S|Tests run: |<<< |\] Failures:|\] Errors:|Flakes:/,
    busy: () => listing !== null,
    read(raw) {
      const line = raw.replace(LEVEL, '');
      const failed = line.startsWith('Tests run: ') ? undefined : RESULT.exec(line)?.[1];
      testClass = CLASS_RESULT.exec(line)?.[1] ?? testClass;
      if (failed) report.failed(idOf(failed, testClass), 'detail');
      else if (line === ' T E S T S') report.start();
      else if (/^Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?$/.test(line)) {
        [listing, testClass] = [null, ''];
        report.end();
      } else if (line === 'Flakes:') listing = 'flakes';
      else if (/^\[ERROR\] (?:Failures|Errors):$/.test(raw) && !report.hasFailures()) listing = 'failures';
      else readList(line);
    },
  };
}
