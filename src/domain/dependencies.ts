import { type PrId, prName } from './ids.ts';
import type { Row } from './rows.ts';

// `Depends-On`: a row lands only after the PRs that its description names, or behind them in one candidate.

const MARKDOWN_LINK = /\[[^\]]*\]\(([^)\s]+)\)/g;
const REFERENCE = /https?:\/\/[^\s<>,;)`]*[^\s<>,;)`.]|(?:[\w.-]+\/[\w./-]+)?[#!]\d+/gi;
/** What people put in a template's line that does not apply. */
const NOTHING = /^(?:[\W_]*|n\/?a|none|nothing|no)\.?$/i;

/** Each PR that the lines name, as it is written. A line that names none stands for itself, so that it is reported. */
export function referencesIn(lines: readonly string[]): string[] {
  const named = lines
    .filter((line) => !NOTHING.test(line))
    .flatMap((line) => line.replace(MARKDOWN_LINK, ' $1 ').match(REFERENCE) ?? [line]);
  return [...new Set(named)];
}

/** A PR that another depends on. */
export type Dependency = { readonly name: string } & (
  | { readonly state: 'landed' }
  /** `why` completes "it depends on #12, …". */
  | { readonly state: 'broken' | 'pending'; readonly why: string }
  /** It waits in the same lane, and could go into the same candidate. */
  | { readonly state: 'ahead'; readonly pr: PrId }
);

export type Standing =
  | { readonly kind: 'met'; readonly after: readonly PrId[] }
  /** `broken`: no landing will end the wait. */
  | { readonly kind: 'unmet'; readonly broken: boolean; readonly reason: string };

export function standingOf(dependencies: readonly Dependency[]): Standing {
  const unmet = dependencies.filter((each) => 'why' in each);
  const worst = unmet.find(({ state }) => state === 'broken') ?? unmet[0];
  if (!worst)
    return { kind: 'met', after: dependencies.flatMap((each) => (each.state === 'ahead' ? each.pr : [])) };
  return {
    kind: 'unmet',
    broken: worst.state === 'broken',
    reason: `it depends on ${worst.name}, ${worst.why}`,
  };
}

export const MUST_LAND_FIRST = 'which must land first';

export function waitsFor(pr: PrId): string {
  return `it depends on ${prName(pr)}, ${MUST_LAND_FIRST}`;
}

/** The shortest way from `start` to `goal`, both included. Null if there is none. */
export function pathBetween<Node>(
  start: Node,
  goal: Node,
  next: (node: Node) => readonly Node[],
): Node[] | null {
  const paths = new Map([[start, [start]]]);
  for (const [node, path] of paths) {
    if (node === goal) return path;
    for (const further of next(node)) if (!paths.has(further)) paths.set(further, [...path, further]);
  }
  return null;
}

type Ordered = Pick<Row, 'pr' | 'after'>;

/** The same rows, each moved back just far enough to follow those of them that it depends on. */
export function inDependencyOrder<T extends Ordered>(rows: readonly T[]): readonly T[] {
  if (!rows.some(({ after }) => after?.length)) return rows;
  const unplaced = new Set(rows.map(({ pr }) => pr));
  const ordered: T[] = [];
  const deferred = new Set<T>();
  const isFree = ({ after = [] }: T): boolean => !after.some((pr) => unplaced.has(pr));
  for (const row of rows) {
    deferred.add(row);
    for (let free = [...deferred].find(isFree); free; free = [...deferred].find(isFree)) {
      deferred.delete(free);
      unplaced.delete(free.pr);
      ordered.push(free);
    }
  }
  return [...ordered, ...deferred];
}

/** The first of these rows that comes before a PR which it depends on, with that PR. */
export function firstTooEarly<T extends Ordered>(
  rows: readonly T[],
  hasLanded: (pr: PrId) => boolean,
): { row: T; missing: PrId } | null {
  const ahead = new Set<PrId>();
  for (const row of rows) {
    const missing = row.after?.find((pr) => !ahead.has(pr) && !hasLanded(pr));
    if (missing !== undefined) return { row, missing };
    ahead.add(row.pr);
  }
  return null;
}
