import { assessReadiness } from '../../domain/assessment.ts';
import { CandidateFault, LaneFault } from '../../domain/errors.ts';
import { refusalFailure } from '../../domain/failure-report.ts';
import { prName } from '../../domain/ids.ts';
import { DOUBT_MS } from '../../domain/plans.ts';
import type { MergeOptions, MergeOutcome, PullSummary } from '../../domain/pulls.ts';
import { isFinal, type Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import { collapsedReasons, traceStack } from '../../domain/stacks.ts';
import type { PullHost } from '../../ports/forge.ts';
import type { Repository } from '../../ports/repository.ts';
import { CHECKS_START_MS, holdCollapsed } from '../branch/apply-assessment.ts';
import type { LockHeld } from '../branch/lock.ts';
import type { Builder } from './builder.ts';
import { type MergeCallDeps, mergeRetries, reasonOf } from './merge-calls.ts';

type Chain = readonly PullSummary[];

interface Deps extends Omit<MergeCallDeps, 'plans'>, Pick<PullHost, 'pulls' | 'merges' | 'account'> {
  readonly config: Pick<LaneConfig, 'holdLabel' | 'landingTimeoutMs' | 'mergeMethod'>;
  readonly repository: Pick<Repository, 'describe'>;
  readonly builder: Pick<Builder, 'build'>;
  readonly pollSoon: () => void;
}

/** Merges the PRs of each queued stack into its root, top first. The root then lands like any other row. */
export async function collapseStacks(deps: Deps, lock: LockHeld): Promise<void> {
  for (const row of deps.queue.rows.list('not_ready')) {
    const child = row.expects?.child;
    if (child && deps.clock.nowMs() > child.sinceMs + DOUBT_MS) forgetMerge(deps, row);
  }
  while (!deps.stopping.aborted && (await collapseOne(deps, lock)));
  const held = deps.queue.rows.list('not_ready');
  if (!held.some((row) => row.wait?.kind === 'collapsed')) return;
  for (const [id, reason] of collapsedReasons([...held, ...deps.queue.rows.list('waiting')]))
    deps.queue.holdBack(id, { kind: 'collapsed' }, reason);
}

/** A root with no child left is a row like any other. Held as a stack, it would wait on the forge with no limit. */
function releaseBareRoots(
  { queue, branch }: Deps,
  children: readonly Row[],
  open: readonly PullSummary[],
): void {
  const parents = open.filter((pull) => children.some(({ target }) => target === pull.branch));
  for (const row of queue.rows.list('not_ready')) {
    const isRoot = row.wait?.kind === 'stack' && row.target === branch.current.name;
    if (isRoot && !row.expects?.child && !parents.some(({ pr }) => pr === row.pr)) queue.release(row.id);
  }
}

/** Returns true if it changed a stack, so that there may be more to do. */
async function collapseOne(deps: Deps, lock: LockHeld): Promise<boolean> {
  const { queue } = deps;
  const { name } = deps.branch.current;
  const children = queue.rows
    .list('not_ready')
    .filter((row) => row.wait?.kind === 'stack' && row.target !== name);
  const open = children.length > 0 ? await deps.pulls.listOpen() : [];
  releaseBareRoots(deps, children, open);
  const chains: Chain[] = [];
  for (const row of children) {
    const pull = open.find(({ pr }) => pr === row.pr);
    const stack = pull && traceStack(pull, open, name);
    if (stack?.kind === 'refused') queue.end(row.id, refusalFailure(stack.reason));
    else if (stack?.kind === 'elsewhere') {
      const reason = `it leads to ${stack.target}, which is neither ${name} nor the branch of an open PR`;
      queue.end(row.id, { type: 'closed', reason, on_branch: false });
    } else if (stack && row.path !== null) {
      const reason = `it is stacked on ${pull.target}; request the merge of a PR that targets ${name}`;
      queue.end(row.id, refusalFailure(reason));
    } else if (stack) chains.push(stack.members);
  }

  const tops = chains.filter(
    ([top]) => !chains.some((chain) => chain.slice(1).some(({ pr }) => pr === top?.pr)),
  );
  for (const chain of tops) {
    const [child, parent] = (await readyMembers(deps, lock, chain)) ?? [];
    if (child && parent && (await mergeDown(deps, lock, { chain, child, parent }))) return true;
  }
  return false;
}

/** The chain's rows, if every one is queued and ready. If not, each row is told what its stack waits for. */
async function readyMembers(deps: Deps, lock: LockHeld, chain: Chain): Promise<Row[] | null> {
  const { queue, config, clock } = deps;
  const prs = chain.map(({ pr }) => pr);
  const queued = (): Row[] =>
    prs
      .flatMap((pr) => queue.rows.latest(pr) ?? [])
      .filter((row) => !isFinal(row) && queue.rows.owns(row.id));
  await deps.refresh(lock, { rows: queued().map((row) => row.id) });
  const pulls = await deps.forge.readPulls(prs, deps.branch.current.name, deps.branch.landing.mode);
  const rows = queued();
  const hold = (why: string, settles = false): null => {
    for (const { id, wait } of rows) {
      if (wait?.kind === 'stack') queue.holdBack(id, { kind: 'stack', settles }, `its stack waits: ${why}`);
    }
    return null;
  };

  if (queue.paused) return hold('the lane is paused');
  for (const { pr, target } of chain) {
    const row = rows.find((member) => member.pr === pr);
    const pull = pulls.get(pr);
    if (!row)
      return hold(`${prName(pr)} ${queue.rows.latest(pr)?.state === 'failed' ? 'failed' : 'is not queued'}`);
    if (row.expects?.child) return null;
    if (row.wait?.kind !== 'stack') return hold(`${prName(pr)} is not ready`);
    if (pull?.state !== 'open' || pull.head !== row.head || pull.target !== target) return null;
    const assessment = assessReadiness(pull, { holdLabel: config.holdLabel, fetched: true });
    if (assessment.kind !== 'wait') continue;
    const waitedMs = clock.nowMs() - row.queuedAtMs;
    const fresh = waitedMs < CHECKS_START_MS || row.head !== row.requestedSha;
    const settles = assessment.on === 'checks' || (assessment.on !== 'person' && fresh);
    return hold(
      `${prName(pr)} is not ready (${assessment.reason})`,
      settles && waitedMs < config.landingTimeoutMs,
    );
  }
  return rows;
}

async function mergeDown(
  deps: Deps,
  lock: LockHeld,
  { chain, child, parent }: { chain: Chain; child: Row; parent: Row },
): Promise<boolean> {
  const { queue, stopping } = deps;
  const target = {
    name: child.target ?? '',
    tip: await deps.repository.describe(parent.head),
    landing: null,
  };
  const [merge] = await deps.builder.build(target, [child], stopping).catch((error: unknown) => {
    if (error instanceof CandidateFault) return [];
    throw error;
  });
  if (!merge) {
    const reason = `git could not merge it into ${prName(parent.pr)}; merge that into it by hand, and queue it again`;
    queue.holdBack(child.id, { kind: 'parked' }, reason);
    return true;
  }
  if (merge.kind === 'contained') {
    const reason = `it is already contained in ${prName(parent.pr)}`;
    queue.end(child.id, { type: 'closed', reason, on_branch: false });
    return true;
  }
  if (merge.kind === 'conflict') {
    const failure = refusalFailure(`it conflicts with ${prName(parent.pr)}, which it is stacked on`);
    const paths = [...merge.paths];
    const details = {
      excerpt: '',
      failure_excerpt: '',
      paths,
      conflicts_with: [parent.pr],
      remedy: 'merge its target branch into it',
    };
    queue.end(child.id, { ...failure, kind: 'conflict', ...details });
    return true;
  }

  const options = {
    method: deps.config.mergeMethod,
    message: (await deps.repository.describe(merge.commit)).message,
  };
  const mayRetry = mergeRetries(lock, stopping);
  for (;;) {
    if (queue.paused || [child, parent].some(({ id }) => isFinal(queue.rows.get(id)))) return false;
    deps.journal.atomically(() => {
      const sent = { row: child.id, sinceMs: deps.clock.nowMs() };
      queue.amend(parent.id, { expects: { merging: child.head, tree: merge.tree, child: sent } });
      queue.amend(child.id, { wait: { kind: 'collapsed' } });
    });
    const outcome = await mergeIntoParent(deps, child, options).catch((error: unknown) => {
      forgetMerge(deps, queue.rows.get(parent.id));
      throw error;
    });
    if (outcome.kind === 'merged' || outcome.kind === 'unconfirmed') break;
    forgetMerge(deps, queue.rows.get(parent.id));
    if (outcome.kind === 'head-moved' || stopping.aborted) return false;
    if (!(await mayRetry(outcome))) {
      const reason = `the forge refused to merge it into ${prName(parent.pr)}: ${reasonOf(outcome)}`;
      // The cause may be the lane's, so the row does not fail. Its parent goes on without it.
      queue.holdBack(
        child.id,
        { kind: 'parked' },
        `${reason}; remove the cause, and send it again with retry`,
      );
      return true;
    }
    // The merge call checks neither the target nor the hold label, so a change during the wait is caught here.
    if (!(await readyMembers(deps, lock, chain))) return false;
  }
  holdCollapsed(queue, child.id, parent);
  deps.pollSoon();
  await deps.refresh(lock, { rows: [parent.id] });
  return true;
}

/** A forbidden merge must not block the lane, since a rule of the parent's branch alone may be the cause. */
async function mergeIntoParent(
  { merges, account }: Pick<PullHost, 'merges' | 'account'>,
  child: Row,
  options: MergeOptions,
): Promise<MergeOutcome> {
  try {
    return await merges.merge(Number(child.pr), child.head, options);
  } catch (error) {
    const forbidden = error instanceof LaneFault && (error.kind === 'auth' || error.kind === 'rules');
    if (!forbidden || (await account.read()).mayWrite === false) throw error;
    return { kind: 'refused', reason: error.message };
  }
}

/** Takes back the announcement of a child's merge into this row, because that merge did not happen. */
function forgetMerge({ queue, journal }: Deps, parent: Row): void {
  const child = parent.expects?.child;
  if (!child) return;
  journal.atomically(() => {
    queue.amend(parent.id, { expects: null });
    queue.amend(child.row, { wait: { kind: 'stack', settles: true } });
  });
}
