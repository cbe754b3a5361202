import type { Report, Runner } from '../runner.ts';

const NOT_A_TEST = /^(?:Console$|Cannot log after tests are done|process\.exit called with)/;
const SIGN =
  /^(?: ?(?:PASS|FAIL) [^>]{1,1000}\.[cm]?[jt]sx?(?: \(.{1,60}\))?| {2}console\.(?:log|info|warn|error))$/;

export function jest(report: Report): Runner {
  let failedFile: string | null = null;
  return {
    cue: /FAIL |PASS |● |Test Suites: | {2}console\./,
    read(line) {
      const file = /^ ?FAIL (.{1,1000})$/.exec(line)?.[1];
      if (file !== undefined) {
        failedFile = file
          .replace(/ \([\d.]+ ?m?s(?:, \d+ MB heap size)?\)$| \(\d+ MB heap size\)$/, '')
          .replace(/ {2,}/g, ' ');
      } else if (/^ ?PASS |^Test Suites: /.test(line)) failedFile = null;
      if (SIGN.test(line)) report.suspect();
      else if (/^Test Suites: .{0,200}\d total$/.test(line)) report.end();

      const title = /^ {2}● (\S.*)/.exec(line)?.[1];
      if (title === undefined || NOT_A_TEST.test(title)) return;
      if (title === 'Test suite failed to run') report.failed(failedFile ?? '', 'detail');
      // Other programs print bullets too, so one out of place must look like Jest's.
      else if (failedFile !== null || title.includes(' › ')) report.failed(title, 'detail');
    },
  };
}
