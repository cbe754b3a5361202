import { sameRows } from '../../domain/candidates.ts';
import { proofAgainst } from '../../domain/evidence.ts';
import type { Decision, Facts, Strategy } from '../../domain/facts.ts';
import { unexplainedHangs } from '../../domain/hangs.ts';
import type { RowId } from '../../domain/ids.ts';
import { isSafeToProbe } from '../../domain/probes.ts';
import { bisect } from '../../strategies/bisect.ts';
import { landable } from '../../strategies/queue.ts';

// The first of these that applies decides:
// 1. If the base is in doubt, it is run.
// 2. If the base is red, each row is tried alone, in case it is the fix.
// 3. If the gate keeps ending in errors, the row that causes them is searched for.
// 4. If a batch hung before any run has passed, the base is run, to learn how long the search must wait at each step.
// 5. The strategy is asked. A landing without a passed tree, or a blame without evidence, is dropped.

export interface Situation {
  readonly facts: Facts;
  readonly strategy: Strategy;
  /** `unproven`: a landing stopped part of the way, and may still be finished. `doubted`: it must be run first. */
  readonly base: 'fine' | 'unproven' | 'doubted' | 'red';
  readonly baseRetryDue: boolean;
  /** The next step of the search for what keeps the gate from running. With no rows, it is the base. */
  readonly errorSuspects: readonly RowId[] | null;
}

export function decide(situation: Situation): readonly Decision[] {
  const { facts, base, errorSuspects } = situation;
  if (base === 'doubted') return checkBase(facts, 'the branch itself is in doubt');

  const green = landable(facts);
  const landing: Decision[] | null = green ? [{ kind: 'land', rows: green.rows }] : null;
  if (base === 'unproven')
    return landing ?? checkBase(facts, 'a landing stopped on a tree that has not passed');
  if (base === 'red')
    return landing ?? (errorSuspects ? narrowErrors(facts, errorSuspects) : onRedBase(situation));

  if (errorSuspects) return landing ?? narrowErrors(facts, errorSuspects);
  if (facts.history.greensMs.length === 0 && unexplainedHangs(facts.trials).some((rows) => rows.length > 1))
    return landing ?? checkBase(facts, 'a run timed out, and the usual length of one is not known yet');

  const decisions = situation.strategy(facts).filter((decision) => isSound(decision, facts));
  const stalls = decisions.length === 0 && facts.running.length === 0 && facts.freeSlots > 0;
  return stalls ? bisect(facts).filter((decision) => isSound(decision, facts)) : decisions;
}

function isSound(decision: Decision, facts: Facts): boolean {
  switch (decision.kind) {
    case 'land':
      return (
        decision.rows.length > 0 &&
        facts.trials.some(
          (trial) =>
            trial.result === 'green' && trial.passed && trial.exact && sameRows(trial.rows, decision.rows),
        )
      );
    case 'blame':
      return facts.rows.some((row) => row.id === decision.row) && proofAgainst(decision.row, facts) !== null;
    case 'cancel':
      return facts.running.some((running) => running.batchId === decision.batchId);
    case 'probe':
      return (
        facts.canProbe &&
        decision.tests.length > 0 &&
        decision.tests.every(isSafeToProbe) &&
        mayRun(decision.rows, facts)
      );
    case 'test':
      return mayRun(decision.rows, facts);
  }
}

function mayRun(ids: readonly RowId[], facts: Facts): boolean {
  const wanted = new Set(ids);
  const rows = facts.rows.filter((row) => wanted.has(row.id));
  return rows.length === ids.length && (rows.length === 1 || !rows.some((row) => row.alone));
}

function onRedBase({ facts, baseRetryDue }: Situation): Decision[] {
  const inTest = new Set(facts.running.flatMap((running) => running.rows));
  const untried = facts.rows.filter((row) => !inTest.has(row.id)).slice(0, Math.max(1, facts.freeSlots));
  if (untried.length === 0) {
    return baseRetryDue && facts.running.length === 0 ? [test([], 'the branch may have recovered')] : [];
  }
  // A row that may fix the branch is worth more than another red run of the branch, so it takes that slot.
  const retries = facts.freeSlots > 0 ? [] : facts.running.filter((running) => running.rows.length === 0);
  return [
    ...retries.map(({ batchId }): Decision => ({ kind: 'cancel', batchId })),
    ...untried.map((row) => test([row.id], 'the branch is red, and this row may mend it')),
  ];
}

function narrowErrors(facts: Facts, rows: readonly RowId[]): Decision[] {
  if (rows.length === 0) return checkBase(facts, 'the gate keeps ending in an error');
  const underWay = facts.running.some((running) => sameRows(running.rows, rows));
  return underWay ? [] : [test(rows, 'to find the row that the gate cannot run with')];
}

function checkBase(facts: Facts, why: string): Decision[] {
  if (facts.running.some((running) => running.exact && running.rows.length === 0)) return [];
  const inTheWay = facts.freeSlots > 0 ? [] : facts.running.slice(-1);
  return [...inTheWay.map(({ batchId }): Decision => ({ kind: 'cancel', batchId })), test([], why)];
}

function test(rows: readonly RowId[], why: string): Decision {
  return { kind: 'test', rows, why };
}
