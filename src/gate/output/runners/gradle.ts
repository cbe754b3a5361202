import type { Report, Runner } from '../runner.ts';

const EVENT =
  /^(?:Gradle Test Run \S{1,200} > )?(?:Gradle Test Executor \d+ > )?([^\s>].{0,2000}) (FAILED|PASSED|STANDARD_OUT|STANDARD_ERROR)$/;

/** A build is no run, since its other tasks may start other runners. */
export function gradle(report: Report): Runner {
  return {
    cue: / FAILED| PASSED| STANDARD_| completed, |> Task |BUILD /,
    read(line) {
      const [, test, event] = EVENT.exec(line) ?? [];
      // A task is no test. pytest's ids hold `::`, and may hold ` > ` in their parameters.
      if (test?.includes(' > ') && !/> Task :|\.py::/.test(test)) {
        report.suspect();
        if (event === 'FAILED') report.failed(test, 'detail');
        if (event === 'PASSED') report.retract(test);
      } else if (report.isOpen() && /^(?:\d+ tests? completed, |> Task :|BUILD [SF])/.test(line))
        report.end();
    },
  };
}
