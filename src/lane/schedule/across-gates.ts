import type { Assignment } from '../../domain/assignments.ts';
import { sameRows } from '../../domain/candidates.ts';
import type { Decision, Running } from '../../domain/facts.ts';
import type { BatchId, RowId } from '../../domain/ids.ts';
import type { GateName } from '../../domain/inputs.ts';
import { planShared } from './plan-shared.ts';
import type { Orders, Passed, PlaceOf, Round, Wish } from './round.ts';

// One round of decisions for all of a lane's gates. A gate whose rows touch no other is left to `decide`, as a plain
// gate is. The rows of the others are put in groups. What has passed then lands together, and the slots go first to the
// gates that have no run, oldest row first.

export function acrossGates(round: Round): Orders {
  const places = new Map(round.rows.map(({ id }, place) => [id, place]));
  const placeOf = (rows: readonly RowId[]): number =>
    Math.min(...rows.map((row) => places.get(row) ?? Infinity));
  const shared = planShared(round, placeOf);
  const decided = [
    ...round.gates.flatMap(({ name, situation, own }) =>
      own ? [{ name, facts: situation.facts, ...own }] : [],
    ),
    ...shared.searches,
  ];

  const passed: Passed[] = [
    ...shared.passed,
    ...decided.flatMap(({ decisions }) =>
      decisions.flatMap((each) => (each.kind === 'land' ? { rows: each.rows, after: [] } : [])),
    ),
    ...round.rows.filter(({ gates }) => gates.size === 0).map(({ id }) => ({ rows: [id], after: [] })),
  ];
  const ready = round.mayLand && !round.landing ? chooseLanding(round, passed, placeOf) : [];
  const baseChecks = round.landing ? [] : baseChecksFor(round, ready);
  const isBaseCheckWanted = (gate: GateName, { rows, exact }: Running): boolean =>
    exact && rows.length === 0 && baseChecks.includes(gate);
  const kept = new Set(
    round.gates.flatMap(({ name, situation }) =>
      situation.facts.running.filter((run) => isBaseCheckWanted(name, run)).map(({ batchId }) => batchId),
    ),
  );

  const wishes: Wish[] = [...shared.wishes];
  const cancels: BatchId[] = [...shared.superseded];
  let blame: Orders['blame'] = null;
  for (const { name: gate, facts, landing, decisions } of decided) {
    for (const decision of decisions) {
      if (decision.kind === 'cancel') cancels.push(decision.batchId);
      else if (decision.kind === 'blame') blame ??= { gate, row: decision.row, facts };
      else if (decision.kind !== 'land') {
        const place = decision.rows.length > 0 ? placeOf(decision.rows) : -1;
        wishes.push({ test: assignmentOf(gate, decision, landing), place });
      }
    }
  }
  const running = new Map(round.gates.map(({ name, situation }) => [name, situation.facts.running]));
  for (const gate of baseChecks) {
    const isUnderWay =
      running.get(gate)?.some((run) => isBaseCheckWanted(gate, run)) ||
      wishes.some(({ test }) => test.gate === gate && test.rows.length === 0 && !test.probe);
    const hasRows = round.rows.some(({ gates }) => gates.has(gate));
    const place = ready.length > 0 && !hasRows ? placeOf(ready) : Infinity;
    if (!isUnderWay)
      wishes.push({
        test: { purpose: 'test', gate, rows: [], why: 'the gate has not passed on the base yet' },
        place,
      });
  }
  cancels.push(...shared.onHold.slice(0, Math.max(0, wishes.length - round.freeSlots - cancels.length)));
  return {
    land: ready.length > 0 && baseChecks.length === 0 ? ready : null,
    blame,
    cancels: cancels.filter((batchId) => !kept.has(batchId)),
    tests: inTurn(wishes, running),
  };
}

function assignmentOf(
  gate: GateName,
  decision: Extract<Decision, { why: string }>,
  landing: readonly RowId[],
): Assignment {
  const { rows, why } = decision;
  if (decision.kind === 'probe') return { purpose: 'test', gate, rows, why, probe: decision.tests };
  return { purpose: 'test', gate, rows: [...landing, ...rows], why, landing };
}

/** As many of the passed rows as may land together, in queue order unless a run had them in another. */
function chooseLanding(
  { rows, batchPull, batchSize }: Round,
  passed: readonly Passed[],
  placeOf: PlaceOf,
): RowId[] {
  const inPull = passed.filter((part) =>
    [...part.after, ...part.rows].every((row) => batchPull.includes(row)),
  );
  const goesAlone = (part: Passed): boolean => part.rows.some((row) => rows[placeOf([row])]?.alone);
  const parts: Passed[] = [];
  const chosen = new Set<RowId>();
  for (const part of inPull.some(({ after }) => after.length === 0) ? inPull : passed) {
    const fits = chosen.size === 0 || (chosen.size + part.rows.length <= batchSize && !goesAlone(part));
    if (!fits || !part.after.every((row) => chosen.has(row))) continue;
    parts.push(part);
    for (const row of part.rows) chosen.add(row);
    if (goesAlone(part)) break;
  }
  const byPlace = (a: RowId, b: RowId): number => placeOf([a]) - placeOf([b]);
  const keepsOrder = parts.every(
    ({ rows: own, after }) =>
      sameRows(own, own.toSorted(byPlace)) && after.every((row) => placeOf([row]) < placeOf(own)),
  );
  return keepsOrder ? [...chosen].sort(byPlace) : [...chosen];
}

/** The gates that have no verdict on the base, and that the next landing will not run either. */
function baseChecksFor({ rows, unsettled }: Round, ready: readonly RowId[]): GateName[] {
  const next = ready.length > 0 ? rows.filter(({ id }) => ready.includes(id)) : rows;
  return next.length > 0 ? [...unsettled].filter((gate) => !next.some(({ gates }) => gates.has(gate))) : [];
}

/** No gate gets a second slot while another wants its first. */
function inTurn(wishes: readonly Wish[], running: ReadonlyMap<GateName, readonly Running[]>): Assignment[] {
  const counts = new Map<GateName, number>();
  return wishes
    .map(({ test, place }) => {
      const ahead = counts.get(test.gate) ?? running.get(test.gate)?.length ?? 0;
      counts.set(test.gate, ahead + 1);
      return { test, place, ahead };
    })
    .sort((a, b) => a.ahead - b.ahead || (a.place === b.place ? 0 : a.place - b.place))
    .map(({ test }) => test);
}
