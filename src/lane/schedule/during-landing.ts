import { sameRows } from '../../domain/candidates.ts';
import type { Decision, Facts } from '../../domain/facts.ts';
import type { RowId } from '../../domain/ids.ts';
import { goesAlone, type Row } from '../../domain/rows.ts';
import { bisect } from '../../strategies/bisect.ts';
import { landable } from '../../strategies/queue.ts';
import type { LaneGate } from '../evidence/gates.ts';
import { decide, type Situation } from './decide.ts';
import { type Assumed, factsOf } from './facts.ts';
import { type SituationDeps } from './situation.ts';

export interface Ahead {
  /** The rows that each test must be built on: those that are landing, and those that will land straight after. */
  readonly landing: readonly RowId[];
  readonly decisions: readonly Decision[];
}

const NOTHING: Ahead = { landing: [], decisions: [] };

/**
 * What the other slots do while a batch lands: the tests that the strategy would start once it has. Should the landing
 * fail, they are still runs of the base plus their rows. Anything that needs the real base waits.
 */
export function decideDuringLanding(
  deps: SituationDeps,
  gate: LaneGate,
  eligible: readonly Row[],
  { situation, landing }: { situation: Situation; landing: readonly RowId[] },
): Ahead {
  const { health, queue } = deps;
  if (health.of(gate.name).red || eligible.every(({ id }) => landing.includes(id))) return NOTHING;
  const slots = {
    freeSlots: situation.facts.freeSlots,
    testing: deps.batches.all.filter((batch) => batch.isTesting),
  };
  const { base, strategy, errorSuspects } = situation;
  const isUsual = (base === 'fine' || base === 'unproven') && !errorSuspects;
  if (!isUsual || strategy === bisect) return NOTHING;

  let assumed = landingOf(
    situation.facts,
    landing.filter((row) => !queue.rows.get(row).onBranch && deps.rowGates.of(row)?.has(gate.name)),
    deps.branch.tip?.inputs(gate.name),
  );
  while (assumed && !assumed.rows.some((row) => goesAlone(queue.rows.get(row)))) {
    const facts = factsOf(deps, gate, eligible, slots, assumed);
    const next = landable(facts);
    if (next) {
      assumed = { rows: [...assumed.rows, ...next.rows], tree: next.tree };
      continue;
    }
    const decisions = decide({ ...situation, facts, base: 'fine' }).filter((decision) =>
      mayGoAhead(decision, facts),
    );
    return { landing: assumed.rows, decisions };
  }
  return NOTHING;
}

/** Undefined if what is landing is no longer a passed tree on the present base. */
function landingOf(
  { trials }: Facts,
  rows: readonly RowId[],
  tip: Assumed['tree'] | undefined,
): Assumed | undefined {
  const tree =
    rows.length === 0
      ? tip
      : trials.find((trial) => trial.passed && trial.exact && sameRows(trial.rows, rows))?.tree;
  return tree && { rows, tree };
}

function mayGoAhead(decision: Decision, { rows }: Facts): boolean {
  if (decision.kind !== 'test') return decision.kind === 'cancel';
  return decision.rows.length > 0 && !rows.some(({ id, alone }) => alone && decision.rows.includes(id));
}
