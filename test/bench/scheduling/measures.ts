import type { Pr } from './scenario.ts';

/** What became of one scenario under one policy. */
export interface Outcome {
  readonly verdicts: readonly { pr: Pr; at: number; landed: boolean }[];
  /** A cancelled run counts for the time it used. */
  readonly gateTime: number;
}

export interface Measures {
  readonly gatePerPr: number;
  /** Of all PRs, from queued to landed or failed. */
  readonly wait: number;
  /** Of good PRs, from queued to landed. */
  readonly goodWait: number;
  readonly p95Wait: number;
  /** Of bad PRs, from queued to failed. */
  readonly badWait: number;
  readonly blamedPer1000: number;
}

export function measure({ verdicts, gateTime }: Outcome): Measures {
  if (verdicts.some(({ pr, landed }) => pr.bad && landed)) throw new Error('a bad PR landed');
  const waitOf = ({ pr, at }: Outcome['verdicts'][number]): number => at - pr.at;
  const good = verdicts.filter(({ pr }) => !pr.bad);
  const waits = good
    .filter(({ landed }) => landed)
    .map(waitOf)
    .sort((a, b) => a - b);
  return {
    gatePerPr: gateTime / verdicts.length,
    wait: mean(verdicts.map(waitOf)),
    goodWait: mean(waits),
    p95Wait: waits[Math.ceil(waits.length * 0.95) - 1] ?? NaN,
    badWait: mean(verdicts.filter(({ pr }) => pr.bad).map(waitOf)),
    blamedPer1000: (1000 * (good.length - waits.length)) / good.length,
  };
}

/** A seed that has no value for a measure (no bad PR, say) is left out of that one. */
export function average(all: readonly Measures[]): Measures {
  const of = (key: keyof Measures): number => mean(all.map((one) => one[key]).filter(Number.isFinite));
  return {
    gatePerPr: of('gatePerPr'),
    wait: of('wait'),
    goodWait: of('goodWait'),
    p95Wait: of('p95Wait'),
    badWait: of('badWait'),
    blamedPer1000: of('blamedPer1000'),
  };
}

export function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
