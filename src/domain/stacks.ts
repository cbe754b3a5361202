import { prName } from './ids.ts';
import type { PullSummary } from './pulls.ts';

export type Stack =
  /** From the PR asked about, down to the root. */
  | { readonly kind: 'chain'; readonly members: readonly PullSummary[] }
  | { readonly kind: 'refused'; readonly reason: string }
  /** It leads to a branch that is neither the lane's nor an open PR's. */
  | { readonly kind: 'elsewhere'; readonly target: string };

/** Follows a PR's target from one open PR to the next, down to the lane's branch. */
export function traceStack(top: PullSummary, open: readonly PullSummary[], branch: string): Stack {
  const members = [top];
  const names = (pulls: readonly PullSummary[]): string => pulls.map((pull) => prName(pull.pr)).join(', ');
  for (let { target } = top; target !== branch; ) {
    const parents = open.filter((pull) => pull.branch === target);
    const children = open.filter((pull) => pull.target === target);
    const [parent] = parents;
    if (!parent) return { kind: 'elsewhere', target };
    if (members.some((member) => member.pr === parent.pr)) {
      return {
        kind: 'refused',
        reason: `its stack is a cycle (${names(members)}), and never reaches ${branch}`,
      };
    }
    if (parents.length > 1 || children.length > 1) {
      const forks = parents.length > 1 ? parents : children;
      return {
        kind: 'refused',
        reason: `its stack forks at the branch ${target} (${names(forks)}); make it one chain`,
      };
    }
    members.push(parent);
    target = parent.target;
  }
  return { kind: 'chain', members };
}
