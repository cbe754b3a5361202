import type { Facts, Running } from '../../domain/facts.ts';
import type { BatchId, RowId } from '../../domain/ids.ts';
import type { GateName } from '../../domain/inputs.ts';
import { formGroups, type Group, type UsableRun } from '../../strategies/groups.ts';
import { isUsableGreen } from '../../strategies/queue.ts';
import { decide, type Situation } from './decide.ts';
import type { Ahead } from './during-landing.ts';
import type { GateRound, Passed, PlaceOf, Round, Wish } from './round.ts';
import { type Trouble, troubleIn } from './shared-gate.ts';

/** What is to happen in the gates that share rows. */
export interface SharedPlan {
  readonly passed: readonly Passed[];
  readonly wishes: readonly Wish[];
  readonly searches: readonly (Ahead & { readonly name: GateName; readonly facts: Facts })[];
  /** Runs that nothing needs any more. */
  readonly superseded: readonly BatchId[];
  /** Runs with a suspect of another gate, which count again if it is cleared. */
  readonly onHold: readonly BatchId[];
}

export function planShared(round: Round, placeOf: PlaceOf): SharedPlan {
  const gates = round.gates
    .filter(({ own }) => !own)
    .map((gate) => ({ ...gate, ...troubleIn(gate.situation) }));
  const names = new Set(gates.map(({ name }) => name));
  const held = new Set(gates.flatMap((gate) => gate.held));
  const alone = new Set(gates.flatMap((gate) => gate.alone));
  const groups = formGroups({
    rows: round.rows
      .filter(({ id, gates: own }) => !held.has(id) && own.size > 0 && names.has(own.values().next().value))
      .map((row) => (alone.has(row.id) ? { ...row, alone: true } : row)),
    runs: new Map(gates.map(({ name, situation }) => [name, usableRuns(situation.facts)])),
    batchSize: round.batchSize,
    testsAhead: round.testsAhead,
  });

  const searches = round.landing ? [] : oneAtATime(gates);
  const inUse = new Set([
    ...groups.flatMap(({ tests }) => [...tests.values()].map(({ run }) => run?.batchId)),
    ...searches.flatMap(({ facts }) => facts.running.map(({ batchId }) => batchId)),
  ]);
  const spare = gates
    .flatMap(({ situation }) => situation.facts.running)
    .filter(({ batchId, rows, exact }) => !inUse.has(batchId) && !(exact && rows.length === 0));
  const mayCountAgain = ({ rows }: Running): boolean =>
    !round.testsAhead || rows.some((row) => held.has(row));
  return {
    ...outcomeOf(groups, round.landing ?? [], placeOf),
    searches,
    superseded: spare.filter((run) => !mayCountAgain(run)).map(({ batchId }) => batchId),
    // A search rests during a landing, and its runs must not be taken for spare ones.
    onHold: round.landing ? [] : spare.filter(mayCountAgain).map(({ batchId }) => batchId),
  };
}

function usableRuns({ trials, running }: Facts): UsableRun[] {
  const greens = trials.filter(isUsableGreen).map(({ rows, startedSeq, endedSeq, startedAtMs }) => {
    // A certificate that stands in for a run has no start.
    return { rows, startedSeq: startedSeq < 0 ? endedSeq : startedSeq, startedAtMs, batchId: null };
  });
  return [...greens, ...running.filter(({ exact, rows }) => exact && rows.length > 0)];
}

/** One culprit often breaks several gates, so of those that suspect the same rows only the first to fail searches. */
function oneAtATime(gates: readonly (GateRound & Trouble)[]): SharedPlan['searches'] {
  const firstRed = ({ facts }: Situation): number =>
    facts.trials.find(({ passed, tainted }) => !passed && !tainted)?.endedSeq ?? 0;
  const searched = new Set<RowId>();
  return gates
    .flatMap(({ name, search }) => (search ? { name, search } : []))
    .sort((a, b) => firstRed(a.search) - firstRed(b.search))
    .flatMap(({ name, search }) => {
      const { facts, base, errorSuspects } = search;
      if (base === 'fine' && !errorSuspects) {
        if (facts.rows.some(({ id }) => searched.has(id))) return [];
        for (const { id } of facts.rows) searched.add(id);
      }
      return { name, facts, landing: [], decisions: decide(search) };
    });
}

function outcomeOf(
  groups: readonly Group[],
  landing: readonly RowId[],
  placeOf: PlaceOf,
): Pick<SharedPlan, 'passed' | 'wishes'> {
  const passed = new Set<Group>();
  const places = new Map<Group, number>();
  const wishes: Wish[] = [];
  for (const group of groups) {
    const { rows, tests, after } = group;
    const place = Math.max(placeOf(rows), ...after.map((earlier) => places.get(earlier) ?? 0));
    places.set(group, place);
    const isGreen = [...tests.values()].every(({ run }) => run?.batchId === null);
    if (isGreen && after.every((earlier) => passed.has(earlier))) passed.add(group);
    for (const [gate, { rows: tested, run }] of tests) {
      if (run) continue;
      const why = `the PRs that change its inputs${tested.every((row) => rows.includes(row)) ? '' : ', on top of others that have not landed'}`;
      wishes.push({ test: { purpose: 'test', gate, rows: tested, why, landing }, place });
    }
  }
  return {
    passed: [...passed].map(({ rows, after }) => ({ rows, after: after.flatMap((earlier) => earlier.rows) })),
    wishes,
  };
}
