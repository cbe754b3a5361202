import { sameRows } from '../../domain/candidates.ts';
import { probeEvidenceAgainst } from '../../domain/evidence.ts';
import type { Decision, Facts } from '../../domain/facts.ts';
import type { RowId } from '../../domain/ids.ts';
import { BASE_BEFORE_BLAME } from '../queue.ts';
import type { Clue } from './clues.ts';
import { assess, isProbed, type Situation } from './situation.ts';
import { reviewSuspects, type SuspectStatus } from './suspects.ts';

/** A row with this share of a clue's risk, such as one whose file the failure names, is probed by itself. */
const LIKELIEST_SHARE = 0.7;

/** The next probe for each clue that needs one now. */
export function nextProbes(situation: Situation, statuses: readonly SuspectStatus[]): Decision[] {
  const { probed, facts } = situation;
  const isProved = ({ rows }: Clue): boolean =>
    statuses.some(({ row, needs }) => needs === 'turn' && rows.includes(row));
  const isUnderWay = ({ toProbe }: Clue): boolean =>
    facts.running.some(({ probe }) => probe?.some((test) => toProbe.includes(test)));
  return probed
    .filter((clue) => !isProved(clue) && !isUnderWay(clue))
    .flatMap((clue) => {
      const step = nextStep(situation, clue);
      return step ? [{ kind: 'probe', tests: clue.toProbe, ...step } as const] : [];
    });
}

/** For a strategy that does one thing at a time: the next step to a verdict by probes, if they can give one. */
export function stepByProbes(facts: Facts): Decision | undefined {
  const situation = assess(facts);
  if (situation.probed.length === 0) return undefined;
  if (!facts.basePassed) return { kind: 'test', rows: [], why: BASE_BEFORE_BLAME };
  const statuses = reviewSuspects(situation);
  const proved = statuses.find(({ row, needs }) => needs === 'blame' && isProbed(situation, row));
  return proved ? { kind: 'blame', row: proved.row } : nextProbes(situation, statuses)[0];
}

/** Null while the proof waits for a base that has passed. */
function nextStep(situation: Situation, clue: Clue): { rows: readonly RowId[]; why: string } | null {
  const { trials, probes, basePassed } = situation.facts;
  const {
    rows,
    toProbe: [test = ''],
  } = clue;
  const [row, other] = rows;
  if (row === undefined || other !== undefined)
    return { rows: partToProbe(situation, rows), why: 'a probe of part of a red batch, to find the culprit' };

  const alone = { rows, why: 'a probe of a suspect by itself, to confirm or clear it' };
  if (!basePassed)
    return probes.some((probe) => sameRows(probe.rows, rows) && probe.asked.includes(test)) ? null : alone;
  const { stage } = probeEvidenceAgainst(row, test, { trials, probes: probes.filter(({ exact }) => exact) });
  return stage === 'needs-green'
    ? { rows: [], why: 'a probe of the base, which must pass before a suspect can be blamed' }
    : alone;
}

/** The earlier half, since a later row may be built on one of those. */
function partToProbe({ facts, posterior }: Situation, rows: readonly RowId[]): RowId[] {
  const inOrder = facts.rows.map(({ id }) => id).filter((id) => rows.includes(id));
  const total = inOrder.reduce((sum, row) => sum + posterior.risk(row), 0);
  const likeliest = inOrder.find((row) => posterior.risk(row) > LIKELIEST_SHARE * total);
  return likeliest === undefined ? inOrder.slice(0, Math.floor(inOrder.length / 2)) : [likeliest];
}
