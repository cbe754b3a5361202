import { evidenceAgainst } from '../domain/evidence.ts';
import type { Decision, Facts, Trial } from '../domain/facts.ts';
import type { RowId } from '../domain/ids.ts';
import { stepByProbes } from './adaptive/probing.ts';
import { BASE_BEFORE_BLAME, frontBatch, landable } from './queue.ts';

/** One batch at a time, in strict queue order: rerun each red once, then halve it, unless probes can find the culprit. */
export function bisect(facts: Facts): Decision[] {
  const green = landable(facts);
  if (green) return [{ kind: 'land', rows: green.rows }];
  if (facts.running.length > 0) return [];
  const byProbes = facts.canProbe ? stepByProbes(facts) : undefined;
  if (byProbes) return [byProbes];

  const queued = new Set(facts.rows.map((row) => row.id));
  const reds = facts.trials.filter(
    (trial) => trial.result === 'red' && !trial.passed && trial.rows.some((row) => queued.has(row)),
  );
  const unexplained = reds.filter((red) => !red.tainted && red.rows.every((row) => queued.has(row)));
  const smallest = unexplained.toSorted(
    (a, b) => a.rows.length - b.rows.length || b.endedSeq - a.endedSeq,
  )[0];
  if (smallest) return [nextBisectStep(smallest, facts)];

  const rest = facts.rows.filter((row) => reds[0]?.rows.includes(row.id));
  if (rest.length > 0) return [test(frontBatch(rest, facts.batchSize), 'the rest of a batch that was red')];
  const batch = frontBatch(facts.rows, facts.batchSize);
  return batch.length > 0 ? [test(batch, 'the front of the queue')] : [];
}

function nextBisectStep(red: Trial, facts: Facts): Decision {
  const [suspect, ...others] = red.rows;
  if (suspect !== undefined && others.length === 0) {
    if (evidenceAgainst(suspect, facts.trials).stage === 'proved') return { kind: 'blame', row: suspect };
  }
  if (!red.exact) return test(red.rows, 'these were red on an older base');
  const timesRed = facts.trials.filter((trial) => trial.tree === red.tree).length;
  if (timesRed < 2) return test(red.rows, 'a rerun, in case the red was a flake');
  if (suspect === undefined || others.length > 0) {
    return test(red.rows.slice(0, Math.ceil(red.rows.length / 2)), 'the first half of a red candidate');
  }
  return evidenceAgainst(suspect, facts.trials).stage === 'needs-green' || !facts.basePassed
    ? test([], BASE_BEFORE_BLAME)
    : test([suspect], 'to confirm the suspect');
}

function test(rows: readonly RowId[], why: string): Decision {
  return { kind: 'test', rows, why };
}
