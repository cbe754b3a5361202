import type { Report, Runner } from '../runner.ts';

const RESULT = /^ {0,20}(?:\d+\/\d+ )?Test {1,9}#\d+: (.{1,1000}?) \.{1,200}(?: {3}|\*{3})([A-Z].{0,20})/;
const LISTED =
  /^\s{1,20}\d+ - (.{1,1000}) \((?:Failed|Timeout|Not Run|[A-Z_]+|[A-Z][a-z]+ [a-z]+)\)(?: .*)?$/;

/** A test of CTest's is a program. The names in that program's own output are not read. */
export function ctest(report: Report): Runner {
  let listing = false;
  /** With -V, a test's output comes before its result. */
  let verbose = false;
  return {
    cue: /Test project |Test +#|tests FAILED:|% tests passed|Constructing a list/,
    busy: () => listing,
    read(line) {
      if (listing) {
        const listed = LISTED.exec(line)?.[1];
        if (listed !== undefined) return report.failed(listed, 'mention');
        report.end();
      }
      listing = line === 'The following tests FAILED:';
      const [, name, result = ''] = RESULT.exec(line) ?? [];
      if (name === undefined) {
        if (line === 'Constructing a list of tests') verbose = true;
        else if (line.startsWith('Test project ')) report.start();
        else if (/^100% tests passed(?:, 0 | out )/.test(line)) report.end();
      } else if (/^(?:Passed|Skipped|Not Run \(Disabled)/.test(result)) report.retract(name);
      else report.failed(name, verbose ? 'mention' : 'detail');
    },
  };
}
