import type { Report, Runner } from '../runner.ts';

const RESULT =
  /^ {0,12}(?:TRY \d+ )?([A-Z][A-Z +-]{1,12}?)(?: \d+\/\d+)? \[[ \d.]{1,12}s\] (?:\([^)]{1,20}\) +)?(\S{1,500}) +(.+)/;
const NO_FAILURE = /^(?:PASS|LEAK|FLAKY|SLOW|SKIP|RETRY|DELAY|START|SETUP.*|TIMEOUT-PASS|TMPASS)$/;

/** cargo-nextest. An id is the test binary's, and then the test's. */
export function nextest(report: Report): Runner {
  /** The failures are listed again after the summary. */
  let listing = false;
  return {
    cue: /\ds\] | across \d/,
    busy: () => listing,
    read(line) {
      const [, status, binary, test] = RESULT.exec(line) ?? [];
      if (status === undefined) {
        if (listing) report.end();
        listing = /^ {1,12}Summary \[[ \d.]{1,12}s\] /.test(line);
        if (/^ {1,12}Starting \d+ tests? across \d/.test(line)) report.start();
      } else if (NO_FAILURE.test(status)) report.retract(`${binary} ${test}`);
      else report.failed(`${binary} ${test}`, listing ? 'mention' : 'detail');
    },
  };
}
