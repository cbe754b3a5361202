import type { RowEventDraft } from './events.ts';
import type { Pull } from './pulls.ts';
import type { Row } from './rows.ts';

export type Assessment =
  | { readonly kind: 'ready' }
  | {
      readonly kind: 'end';
      readonly event: Extract<RowEventDraft, { type: 'closed' | 'superseded' | 'dequeued' }>;
    }
  | { readonly kind: 'refuse'; readonly reason: string }
  /** It targets another branch, and has done so from the start. */
  | { readonly kind: 'stacked' }
  /** `moment`: the forge is catching up. `checks`: they are running. `start`: they have yet to report. */
  | {
      readonly kind: 'wait';
      readonly on: 'moment' | 'checks' | 'start' | 'person';
      readonly reason: string;
      readonly showsInList?: true;
    };

/** What git and the forge say about a row, and the settings that it is judged by. */
export interface Observed {
  readonly pull: Pull | undefined;
  readonly branch: string;
  /** The label that queues a PR, if the lane has one. */
  readonly label: string | null;
  readonly holdLabel: string;
  readonly admitsForks: boolean;
  /** The pinned head was merged or squashed into the branch. */
  readonly onBranch: boolean;
  readonly fetched: boolean;
  /** Git and the forge's API do not agree yet on the head, and it may still prove to be the pin. */
  readonly apiLags: boolean;
}

/** What one reading of the repository and the forge means for a row. */
export function assess(row: Row, observed: Observed): Assessment {
  const { pull, branch, onBranch } = observed;
  const closed = (reason: string, landed = onBranch): Assessment => ({
    kind: 'end',
    event: { type: 'closed', reason, on_branch: landed },
  });

  if (row.branch !== null && row.branch !== branch) {
    return closed(`it was queued for ${row.branch}, and the lane now serves ${branch}`, false);
  }
  if (!pull) return closed(typeof row.pr === 'number' ? 'there is no such PR' : 'there is no such branch');
  if (pull.state === 'merged') {
    return closed(`it was already merged into ${pull.target}`, onBranch || pull.target === branch);
  }
  if (pull.state === 'closed') return closed('it was closed');
  if (pull.head !== row.head) {
    if (observed.apiLags) return wait('moment', 'the forge does not show the new head yet');
    return { kind: 'end', event: { type: 'superseded', current_sha: pull.head } };
  }
  if (pull.target !== branch && row.target !== null && row.target !== pull.target) {
    return closed(`it was retargeted to ${pull.target}`);
  }
  if (onBranch) return closed(`it is already contained in ${branch}`);
  if (row.byLabel && observed.label !== null && !hasLabel(pull, observed.label)) {
    return { kind: 'end', event: { type: 'dequeued' } };
  }
  if (pull.inForgeStack) {
    return {
      kind: 'refuse',
      reason: 'it is in a stack that the forge manages, whose merge would take other PRs along',
    };
  }
  if (pull.branch === null && !observed.admitsForks) {
    const reason =
      "it comes from a fork, and CI would run it with the repository's secrets (see `trust_forks`)";
    return { kind: 'refuse', reason };
  }
  if (pull.target !== branch) return { kind: 'stacked' };
  return assessReadiness(pull, observed);
}

export function assessReadiness(pull: Pull, observed: Pick<Observed, 'holdLabel' | 'fetched'>): Assessment {
  if (hasLabel(pull, observed.holdLabel))
    return {
      kind: 'wait',
      on: 'person',
      reason: `it has the label "${observed.holdLabel}"`,
      showsInList: true,
    };
  const { readiness } = pull;
  switch (readiness.kind) {
    case 'ready':
      return observed.fetched ? { kind: 'ready' } : wait('moment', 'its head cannot be fetched yet');
    case 'unknown':
      return wait('moment', readiness.reason);
    case 'pending':
      if (readiness.briefly) return wait('moment', readiness.reason);
      return wait(readiness.started ? 'checks' : 'start', readiness.reason);
    case 'unmet':
      return { ...readiness, kind: 'wait', on: 'person' };
    case 'conflict':
      return wait('person', readiness.reason);
  }
}

/** For a PR whose conflict with its target the lane can get past, so that only the forge's other rules count. */
export function assessDespiteConflict(pull: Pull, { holdLabel }: Pick<Observed, 'holdLabel'>): Assessment {
  const { readiness } = pull;
  const otherwise = readiness.kind === 'conflict' ? readiness.otherwise : ({ kind: 'ready' } as const);
  const found = assessReadiness({ ...pull, readiness: otherwise }, { holdLabel, fetched: true });
  if (found.kind !== 'wait' || found.on !== 'start') return found;
  return wait(
    'start',
    `${found.reason}; if the forge runs no checks on a PR that conflicts, merge ${pull.target} into it`,
  );
}

export function hasLabel(pull: { readonly labels: readonly string[] }, label: string): boolean {
  return pull.labels.some((name) => name.toLowerCase() === label.toLowerCase());
}

function wait(on: Extract<Assessment, { kind: 'wait' }>['on'], reason: string): Assessment {
  return { kind: 'wait', on, reason };
}
