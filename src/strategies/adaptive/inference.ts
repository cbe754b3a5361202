import type { RowId } from '../../domain/ids.ts';

/** What one red run shows: at least one of these rows is bad, or else the run flaked. */
export interface Constraint {
  readonly rows: readonly RowId[];
  readonly flakeChance: number;
}

/**
 * A node of the diagram. It stands for all the ways to mark the rows so far as good or bad that leave the same
 * constraints unmet. `forward` and `backward` are its weights in the forward-backward algorithm.
 */
export interface Branch {
  forward: number;
  backward: number;
  /** The chance that the next row is bad, given all the constraints. */
  chance: number;
  ifBad?: Branch;
  ifGood?: Branch;
  /** If the next row is good: the chance that all the unmet constraints which end at that row were flakes. */
  penalty: number;
}

/** The joint distribution of rows that share red runs. A path from `root`, one step for each row, is a sample. */
export interface DecisionDiagram {
  readonly rows: readonly RowId[];
  readonly risks: readonly number[];
  readonly root: Branch;
}

/** Nested reds need few branches. Where many reds overlap, only the likeliest are kept, to bound the time. */
const MAX_BRANCHES = 96;

/** Applies Bayes' rule to rows that are bad independently, each with its own prior odds. */
export function infer(constraints: readonly Constraint[], oddsOf: (row: RowId) => number): DecisionDiagram[] {
  return connectedGroups(constraints).map((group) => solve(group, oddsOf));
}

function connectedGroups(constraints: readonly Constraint[]): Constraint[][] {
  let groups: Constraint[][] = [];
  const groupOf = new Map<RowId, Constraint[]>();
  for (const constraint of constraints) {
    const touched = new Set(constraint.rows.map((row) => groupOf.get(row)));
    const joined = [...groups.filter((group) => touched.has(group)).flat(), constraint];
    for (const { rows } of joined) for (const row of rows) groupOf.set(row, joined);
    groups = [...groups.filter((group) => !touched.has(group)), joined];
  }
  return groups;
}

/** One pass forward through the rows, and one back. A branch's key is a bit mask of its unmet constraints. */
function solve(constraints: readonly Constraint[], oddsOf: (row: RowId) => number): DecisionDiagram {
  const rows = [...new Set(constraints.flatMap((constraint) => constraint.rows))].sort((a, b) => a - b);
  const reds = constraints.map(({ rows: members, flakeChance }, index) => ({
    members,
    flakeChance,
    bit: 1n << BigInt(index),
    first: Math.min(...members),
    last: Math.max(...members),
  }));
  const root = newBranch();
  root.forward = 1;
  let open = new Map([[(1n << BigInt(reds.length)) - 1n, root]]);

  const steps = rows.map((row) => {
    const odds = oddsOf(row);
    const spanning = reds.filter(({ first, last }) => first <= row && row <= last);
    const ending = spanning.filter(({ last }) => last === row);
    const leftByBad = ~maskOf(spanning.filter(({ members }) => members.includes(row)));
    const leftByGood = ~maskOf(ending);
    const kept = open.size <= MAX_BRANCHES ? [...open] : likeliestBranches(open, spanning, row, oddsOf);
    // Weights are compared only within one step, so each step can be rescaled to avoid underflow.
    const scale = 1 / Math.max(...kept.map(([, branch]) => branch.forward));
    open = new Map();
    for (const [unmet, branch] of kept) {
      for (const { bit, flakeChance } of ending) if (unmet & bit) branch.penalty *= flakeChance;
      branch.ifBad = addToBranch(open, unmet & leftByBad, branch.forward * scale * odds);
      branch.ifGood = addToBranch(open, unmet & leftByGood, branch.forward * scale * branch.penalty);
    }
    return { odds, scale, branches: kept.map(([, branch]) => branch) };
  });

  for (const branch of open.values()) branch.backward = 1;
  const risks = steps.toReversed().map(({ odds, scale, branches }) => {
    let [bad, all] = [0, 0];
    for (const branch of branches) {
      const ifBad = scale * odds * (branch.ifBad?.backward ?? 0);
      branch.backward = ifBad + scale * branch.penalty * (branch.ifGood?.backward ?? 0);
      branch.chance = ifBad === 0 ? 0 : ifBad / branch.backward;
      bad += branch.forward * ifBad;
      all += branch.forward * branch.backward;
    }
    return bad / all;
  });
  return { rows, risks: risks.reverse(), root };
}

/** Ranks each branch by its forward weight, times the chance that the remaining rows meet its unmet constraints. */
function likeliestBranches(
  open: ReadonlyMap<bigint, Branch>,
  reds: readonly { members: readonly RowId[]; flakeChance: number; bit: bigint }[],
  row: RowId,
  oddsOf: (row: RowId) => number,
): [bigint, Branch][] {
  const chances = reds.map(({ members, flakeChance, bit }) => {
    const allGood = members.reduce((all, other) => (other < row ? all : all / (1 + oddsOf(other))), 1);
    return { bit, met: 1 - allGood * (1 - flakeChance) };
  });
  return [...open]
    .map((entry) => ({
      entry,
      weight: chances.reduce((all, { bit, met }) => (entry[0] & bit ? all * met : all), entry[1].forward),
    }))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, MAX_BRANCHES)
    .map(({ entry }) => entry);
}

function newBranch(): Branch {
  return { forward: 0, backward: 0, chance: 0, penalty: 1, ifBad: undefined, ifGood: undefined };
}

function addToBranch(branches: Map<bigint, Branch>, unmet: bigint, weight: number): Branch {
  const branch = branches.get(unmet) ?? newBranch();
  branch.forward += weight;
  branches.set(unmet, branch);
  return branch;
}

function maskOf(reds: readonly { bit: bigint }[]): bigint {
  return reds.reduce((mask, { bit }) => mask | bit, 0n);
}
