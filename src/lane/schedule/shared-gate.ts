import type { Probe, Trial } from '../../domain/facts.ts';
import type { RowId } from '../../domain/ids.ts';
import { bisect } from '../../strategies/bisect.ts';
import { isUsableGreen } from '../../strategies/queue.ts';
import type { Situation } from './decide.ts';

// A shared gate is one with a row that touches another gate too. `formGroups` chooses its runs, until one is red or
// the base is in doubt. Then the rows in question leave the groups, and `decide` looks into them alone.

export interface Trouble {
  /** The rows that may join no group for now. */
  readonly held: readonly RowId[];
  /** The rows that may mend a red base, each by itself. */
  readonly alone: readonly RowId[];
  /** What `decide` is to work on, if anything. */
  readonly search: Situation | null;
}

const NONE: Trouble = { held: [], alone: [], search: null };

export function troubleIn(given: Situation): Trouble {
  const { base, errorSuspects } = given;
  const isUsual = base === 'fine' && !errorSuspects;
  if (isUsual && given.facts.trials.every(({ passed }) => passed)) return NONE;

  const facts = { ...given.facts, trials: withoutUnusedGreens(given.facts.trials) };
  const situation = { ...given, facts };
  const greens = facts.trials.filter(isUsableGreen);
  const cleared = new Set(greens.flatMap(({ rows }) => rows));
  const all = facts.rows.map(({ id }) => id);
  const uncleared = all.filter((row) => !cleared.has(row));
  if (isUsual) return afterReds(situation, greens, new Set(uncleared));
  return {
    held: base === 'doubted' ? all : uncleared,
    alone: base === 'red' ? [...cleared] : [],
    search: narrowedTo(situation, [...uncleared], errorSuspects ?? []),
  };
}

/** A part of a green is run again when another gate holds the rest back. If the part fails, the green does not clear it. */
function withoutUnusedGreens(trials: readonly Trial[]): Trial[] {
  const failedSince = ({ rows, endedSeq }: Trial): boolean =>
    trials.some(
      (red) => isOpenRed(red) && red.startedSeq >= endedSeq && red.rows.every((row) => rows.includes(row)),
    );
  return trials.map((trial) =>
    isUsableGreen(trial) && failedSince(trial) ? { ...trial, exact: false } : trial,
  );
}

function isOpenRed({ result, passed, tainted, rows }: Trial): boolean {
  return result === 'red' && !passed && !tainted && rows.length > 0;
}

function afterReds(situation: Situation, greens: readonly Trial[], uncleared: ReadonlySet<RowId>): Trouble {
  const { facts, strategy } = situation;
  const all = facts.rows.map(({ id }) => id);
  const reds = facts.trials.filter((red) => isOpenRed(red) && red.rows.every((row) => all.includes(row)));
  const suspectsOf = ({ rows }: Trial): RowId[] => rows.filter((row) => uncleared.has(row));
  const open = reds.filter((red) => suspectsOf(red).length > 0);
  const suspects = [...new Set(open.flatMap(({ rows, builtOn }) => [...rows, ...builtOn]))].filter((row) =>
    uncleared.has(row),
  );

  // A search takes few runs, and only of this gate. So the other rows wait, rather than run all their gates for each part.
  const lone = open.map(suspectsOf).flatMap((rows) => (rows.length === 1 ? rows : []));
  const unsplit = open.find(({ rows }) => strategy === bisect || !rows.some((row) => lone.includes(row)));
  const earlier = [...greens, ...facts.running.filter(({ exact }) => exact)].filter(
    (run) => unsplit && run.startedSeq >= 0 && run.startedSeq <= unsplit.startedSeq,
  );
  const waiting = unsplit ? all.filter((row) => !earlier.some(({ rows }) => rows.includes(row))) : [];
  const apart = keptApart(
    reds.filter((red) => !open.includes(red)),
    greens,
  );
  return {
    held: [...suspects, ...waiting, ...apart],
    alone: [],
    search: suspects.length > 0 ? narrowedTo(situation, suspects) : null,
  };
}

/**
 * The rows of these reds have each passed in some other run. Once, that may be a flake. Twice, they fail together, so
 * one part lands first, and the rest is then tested on it.
 */
function keptApart(reds: readonly Trial[], greens: readonly Trial[]): RowId[] {
  const apart: RowId[] = [];
  for (const [at, { rows }] of reds.entries()) {
    const overlaps = (others: readonly RowId[]): boolean => others.some((row) => rows.includes(row));
    if (overlaps(apart) || !reds.slice(0, at).some((earlier) => overlaps(earlier.rows))) continue;
    const [part] = greens
      .filter((green) => green.rows.includes(rows[0] ?? 0))
      .sort((a, b) => b.rows.length - a.rows.length);
    apart.push(...rows.filter((row) => !part?.rows.includes(row)));
  }
  return apart;
}

/** As if only these rows were queued, so that nothing can land. Other runs are hidden, so that none is cancelled. */
function narrowedTo(
  situation: Situation,
  rows: readonly RowId[],
  alsoRunning: readonly RowId[] = [],
): Situation {
  const { facts } = situation;
  const isWithin = (attempt: { readonly rows: readonly RowId[] }): boolean =>
    attempt.rows.every((row) => rows.includes(row));
  const narrow = <Attempt extends Trial | Probe>(attempt: Attempt): Attempt =>
    isWithin(attempt) ? attempt : { ...attempt, exact: false };
  return {
    ...situation,
    facts: {
      ...facts,
      rows: facts.rows.filter(({ id }) => rows.includes(id)),
      trials: facts.trials.map(narrow),
      probes: facts.probes.map(narrow),
      running: facts.running.filter((run) =>
        run.rows.every((row) => rows.includes(row) || alsoRunning.includes(row)),
      ),
    },
  };
}
