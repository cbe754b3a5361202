import { sameRows } from './candidates.ts';
import type { Facts, Probe, Trial } from './facts.ts';
import type { RowId } from './ids.ts';

/** How far the case against a row has come. */
export type Evidence =
  /** No red is known to be its own, because another row or the base may have caused each. */
  | { readonly stage: 'none' }
  /** It made a passed tree red. A later run without it must be green. */
  | { readonly stage: 'needs-green' }
  /** Both are in. It must now be red on top of a passed tree again. */
  | { readonly stage: 'needs-red' }
  | { readonly stage: 'proved'; readonly confirmation: Trial | Probe };

/**
 * No blame without evidence: red with the row, then green without it, then red with it again, each begun after
 * the one before had ended. Both red trees are a passed tree plus this row, so only the row or an outage explains
 * them, and an outage that covered both would have covered the green too.
 */
export function evidenceAgainst(row: RowId, trials: readonly Trial[]): Evidence {
  const reds = redsWith(row, trials).filter((red) => red.timedOut !== 'shortened');
  const onPassedTree = reds.filter((red) => red.onPassedTree && red.rows.at(-1) === row);
  // A batch with the row in the middle has the same tree as the rest of that batch with the row on top.
  const own = reds.filter((red) => onPassedTree.some(({ tree }) => tree === red.tree));
  if (own.length === 0) return { stage: 'none' };

  const firstRedEnded = Math.min(...own.map((red) => red.endedSeq));
  const greens = trials.filter(
    (trial) => trial.result === 'green' && !trial.rows.includes(row) && trial.startedSeq >= firstRedEnded,
  );
  if (greens.length === 0) return { stage: 'needs-green' };

  const firstGreenEnded = Math.min(...greens.map((green) => green.endedSeq));
  const confirmation = onPassedTree.findLast(
    (red) =>
      red.startedSeq >= firstGreenEnded && red.rows.length === 1 && !red.tainted && red.timedOut !== 'usual',
  );
  return confirmation ? { stage: 'proved', confirmation } : { stage: 'needs-red' };
}

/**
 * The same by probes: a whole run with the row named the test, and after it probes of that test were red, green and
 * red, on one passed tree with, without and with the row alone. Any other result on those two trees undoes the case.
 */
export function probeEvidenceAgainst(
  row: RowId,
  test: string,
  { trials, probes }: Pick<Facts, 'trials' | 'probes'>,
): Evidence {
  const named = redsWith(row, trials).find((red) => red.tests.includes(test));
  if (!named) return { stage: 'none' };
  const later = probes.filter((probe) => probe.startedSeq >= named.endedSeq && probe.asked.includes(test));
  const last = later.findLast(
    ({ rows, onPassedTree, tainted }) => sameRows(rows, [row]) && onPassedTree && !tainted,
  );
  const withRow = later.filter(({ tree }) => tree === last?.tree);
  const without = later.filter(({ tree }) => tree === last?.treeBefore);
  const [first] = withRow;
  const isConsistent =
    withRow.every((probe) => probe.tests.includes(test)) &&
    without.every((probe) => probe.result === 'green');
  if (!first || !last || last.passed || !isConsistent) return { stage: 'none' };

  const green = without.find((probe) => probe.startedSeq >= first.endedSeq);
  if (!green) return { stage: 'needs-green' };
  return last.startedSeq >= green.endedSeq ? { stage: 'proved', confirmation: last } : { stage: 'needs-red' };
}

/** The run or probe that completes the case against a row. Null while there is none. */
export function proofAgainst(row: RowId, facts: Pick<Facts, 'trials' | 'probes'>): Trial | Probe | null {
  const byRuns = evidenceAgainst(row, facts.trials);
  if (byRuns.stage === 'proved') return byRuns.confirmation;
  for (const test of facts.probes.findLast(({ rows }) => sameRows(rows, [row]))?.tests ?? []) {
    const byProbes = probeEvidenceAgainst(row, test, facts);
    if (byProbes.stage === 'proved') return byProbes.confirmation;
  }
  return null;
}

function redsWith(row: RowId, trials: readonly Trial[]): Trial[] {
  return trials.filter((trial) => trial.result === 'red' && !trial.passed && trial.rows.includes(row));
}
