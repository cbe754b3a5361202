import type { Report, Runner } from '../runner.ts';

const FAILURE = /^\s{0,200}(?:FAIL(?:ED|URE)?[: ]|\[ +FAILED +\]|[✗✘] |\w{0,20}Assertion(?:Error|Failed))/;

/** Names no test. It only says where to look, in the output of a runner that the lane does not know. */
export function unknown(report: Report): Runner {
  return {
    cue: /FAIL|[✗✘] |Assertion/,
    read(line) {
      if (FAILURE.test(line)) report.place('mention');
    },
  };
}
