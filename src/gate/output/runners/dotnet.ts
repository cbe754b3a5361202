import type { Report, Runner } from '../runner.ts';

const TIME = String.raw`(?:< )?\d[\d .dhms]{0,30}`;
// VSTest, then Microsoft.Testing.Platform.
const FAILED = new RegExp(
  String.raw`^(?: {2}Failed (.{1,4000}) \[${TIME}s?\]|failed (.{1,4000}) \(${TIME}s\))$`,
);
/** All that a quiet run of xUnit prints. */
const XUNIT = /^\[xUnit\.net [\d:.]{1,20}\] {1,20}(\S.{0,4000}) \[FAIL\]$/;

/** `dotnet test`, with any test framework. */
export function dotnet(report: Report): Runner {
  return {
    cue: / Failed |failed |\[FAIL\]|Starting test execution|Running tests from|- Failed:|Test [Rr]un /,
    read(line) {
      const [, vstest, platform] = FAILED.exec(line) ?? [];
      const [detailed, mentioned] = [vstest ?? platform, XUNIT.exec(line)?.[1]];
      if (detailed) report.failed(detailed, 'detail');
      else if (mentioned) report.failed(mentioned, 'mention');
      else if (/^(?:Starting test execution, |Running tests from )/.test(line)) report.start();
      else if (/^(?:\w+! +- Failed: |Test Run (?:Failed|Successful|Aborted)\.|Test run summary: )/.test(line))
        report.end();
    },
  };
}
