import { assess, type Observed } from '../../domain/assessment.ts';
import { prsOf } from '../../domain/candidates.ts';
import { textOf } from '../../domain/changes.ts';
import { LaneFault } from '../../domain/errors.ts';
import type { Strategy } from '../../domain/facts.ts';
import type { RowId } from '../../domain/ids.ts';
import { lastOfEach } from '../../domain/lists.ts';
import type { RowRequest } from '../../domain/requests.ts';
import { goesAlone, inQueueOrder, newRow, type Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { PlanView } from '../../domain/views.ts';
import type { Rules } from '../../ports/forge.ts';
import { frontBatch } from '../../strategies/queue.ts';
import type { Gates } from '../evidence/gates.ts';
import type { Assemble } from '../landing/assemble.ts';
import { type ProofDeps, proofOf } from '../landing/proof.ts';
import { reasonFor } from '../queue/endings.ts';
import type { Landed } from '../queue/landed.ts';
import { type PinningDeps, pinRequests } from '../queue/pinning.ts';
import { type FactsDeps, factsOf } from '../schedule/facts.ts';

const ROWS_READ = 100;

type LeftOut = PlanView['left_out'];

export interface PreviewDeps extends FactsDeps {
  readonly gates: Gates;
  readonly health: ProofDeps['health'];
  readonly config: Pick<LaneConfig, 'name' | 'batchSize' | 'label' | 'holdLabel' | 'commit'>;
  readonly landed: Pick<Landed, 'among'>;
  readonly stopping: AbortSignal;
  readonly pinning: PinningDeps;
  readonly rules: Rules | null;
  readonly admitsForks: boolean;
  readonly assemble: Assemble;
  readonly strategy: Strategy;
}

/** The next candidate as things stand. It changes no row, and writes nothing to the forge. */
export async function preview(deps: PreviewDeps, requests?: readonly RowRequest[]): Promise<PlanView> {
  const { forge, remote } = deps.pinning;
  const branch = await deps.branch.resolveName();
  const landing = deps.branch.landingUnder((await deps.rules?.read(branch)) ?? null);
  if (landing.obstacle) throw new LaneFault('rules', landing.obstacle.reason, landing.obstacle.remedy);
  const leftOut: LeftOut = [];
  const rows = requests ? await rowsIfQueued(deps, requests, leftOut) : queuedRows(deps, leftOut);

  const prs = rows.map((row) => row.pr);
  const pulls = await forge.readPulls(prs, branch);
  const wanted = [...pulls.values()].filter((pull) => pull.state === 'open');
  const { tip, missing } = await remote.fetch(branch, wanted);
  const heads = rows.map((row) => row.head);
  const onBranch = await deps.landed.among(tip.commit, heads);
  const ready = rows.filter((row) => {
    const seen = {
      pull: pulls.get(row.pr),
      onBranch: onBranch.has(row.head),
      fetched: !missing.includes(row.head),
    };
    const reason = whyLeftOut(row, {
      ...deps.config,
      ...seen,
      branch,
      admitsForks: deps.admitsForks,
      apiLags: false,
    });
    if (reason !== null) leftOut.push({ pr: row.pr, reason });
    return reason === null;
  });

  const choice = choose(deps, landing.oneAtATime || ready[0]?.urgent ? ready.slice(0, 1) : ready, !requests);
  const chosen = choice.rows.flatMap((id) => ready.filter((row) => row.id === id));
  for (const row of ready)
    if (!chosen.includes(row)) leftOut.push({ pr: row.pr, reason: 'it waits for a later candidate' });
  const described = chosen.map((row) => {
    const pull = pulls.get(row.pr);
    return pull ? { ...row, ...textOf(pull, deps.config.commit), inFork: pull.branch === null } : row;
  });
  const { candidate, conflicts, redundant } = await deps.assemble(
    { name: branch, tip, landing },
    described,
    deps.stopping,
  );
  for (const { pr } of redundant) leftOut.push({ pr, reason: `${branch} already has all its changes` });
  const { commit, tree, steps } = candidate;
  const hashed = await deps.gates.hash(candidate);
  const certified = deps.gates.havePassed(hashed);
  const { gates } = proofOf(deps, hashed, prsOf(candidate)).proof;
  return {
    lane: deps.config.name,
    branch,
    base: tip.commit,
    landing: landing.mode,
    why: deps.queue.paused ? `${choice.why} (once the pause is over)` : choice.why,
    candidate:
      steps.length > 0
        ? { commit, tree, prs: prsOf(candidate), certified, ...(gates && { gates: [...gates] }) }
        : null,
    steps: steps.map((step, index) => ({
      position: index + 1,
      pr: step.pr,
      head_sha: step.head,
      tree_before: step.treeBefore,
      tree_after: step.treeAfter,
      ...(step.resolved && { resolved: [...step.resolved] }),
    })),
    conflicts: conflicts.map(({ row, paths, rivals }) => ({
      pr: row.pr,
      paths: [...paths],
      conflicts_with: rivals.map(({ pr }) => pr),
    })),
    left_out: leftOut,
  };
}

function whyLeftOut(row: Row, observed: Observed): string | null {
  const found = assess(row, observed);
  const readiness = observed.pull?.readiness.kind;
  if (found.kind === 'ready') return null;
  if (found.kind === 'end') return reasonFor(found.event);
  if (found.kind === 'stacked') return `it is stacked on ${observed.pull?.target}`;
  // Building the candidate shows whether there is a conflict more reliably than a forge does.
  const mayConflict = found.kind === 'wait' && (found.on === 'moment' || readiness === 'conflict');
  return mayConflict && observed.fetched && readiness !== 'ready' ? null : found.reason;
}

function choose(
  deps: PreviewDeps,
  ready: readonly Row[],
  areQueued: boolean,
): { rows: readonly RowId[]; why: string } {
  if (!deps.gates.isPlain) {
    const rows = frontBatch(
      ready.map((row) => ({ id: row.id, alone: goesAlone(row) })),
      deps.config.batchSize,
    );
    return {
      rows,
      why:
        rows.length > 0
          ? 'the front of the queue; each gate runs with the PRs that change its inputs'
          : 'no row is ready',
    };
  }
  const facts = factsOf(deps, deps.gates.named(undefined), ready, { freeSlots: 1, testing: [] });
  const decisions = deps.strategy({ ...facts, canProbe: false, trials: areQueued ? facts.trials : [] });
  const decision = decisions.find(({ kind }) => kind !== 'cancel');
  if (decision?.kind === 'test') return decision;
  if (decision?.kind === 'land') return { rows: decision.rows, why: 'their tree has passed' };
  return { rows: [], why: decision ? 'a culprit is about to be reported' : 'no row is ready' };
}

function queuedRows({ queue, config }: PreviewDeps, leftOut: LeftOut): readonly Row[] {
  for (const { pr, reason } of queue.rows.list('not_ready', ROWS_READ)) leftOut.push({ pr, reason });
  return queue.front().slice(0, Math.max(ROWS_READ, config.batchSize));
}

async function rowsIfQueued(
  deps: PreviewDeps,
  requests: readonly RowRequest[],
  leftOut: LeftOut,
): Promise<Row[]> {
  const entries = await pinRequests(deps.pinning, requests);
  // As in a real run, a later pin replaces an earlier one, but a refused request replaces nothing.
  const refused = entries.filter((entry) => 'refusal' in entry);
  const pinned = entries.filter((entry) => 'head' in entry);
  for (const { pr, refusal } of lastOfEach(refused, (entry) => `${entry.pr} ${entry.refusal.message}`)) {
    if (refusal.code === 'unreachable') throw refusal;
    leftOut.push({ pr, reason: refusal.message });
  }
  const start = {
    branch: deps.branch.name,
    queuedAtMs: deps.clock.nowMs(),
    clearedSeq: deps.journal.lastSeq,
  };
  return lastOfEach(pinned, ({ pr }) => pr)
    .map(({ pr, head, request: { priority = 0, alone = false, urgent = false } }, index) => {
      // The id is negative, so that it cannot be taken for a stored row's.
      return { ...newRow({ pr, head, ...start }), id: index - requests.length, priority, alone, urgent };
    })
    .sort(inQueueOrder);
}
