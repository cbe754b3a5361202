import { LaneFault, Refusal } from '../domain/errors.ts';
import type { LaneControl } from '../ports/engine.ts';
import type { LaneStore } from '../ports/store.ts';
import { type MergeRequestDeps, requestMerge } from './landing/request-merge.ts';
import type { Lifecycle } from './lifecycle.ts';
import { orRefusal } from './queue/pinning.ts';
import type { Hints } from './sync/hints.ts';
import type { Poller } from './sync/poller.ts';
import { type AuditDeps, audit } from './views/audit.ts';
import { type PreviewDeps, preview } from './views/preview.ts';
import { reportOf, rowViewer } from './views/rows.ts';
import { certificateView, type StatusDeps, statusOf } from './views/status.ts';

interface Parts {
  readonly store: Pick<LaneStore, 'runs'>;
  readonly onForge: boolean;
  readonly poller: Pick<Poller, 'now'>;
  readonly hints: Pick<Hints, 'add'>;
  readonly lifecycle: Pick<Lifecycle, 'settled'>;
}

/** What the socket, the dashboard and `run` may ask of a lane. Each call goes to the part that owns the answer. */
export function controlOf(
  deps: Parts & MergeRequestDeps & StatusDeps & PreviewDeps & AuditDeps,
): LaneControl {
  const { store, intake, queue, backoff, health, branch, gates, poller } = deps;
  const { name } = deps.config;
  /** A store that cannot take a request stops the lane as well, and `status` must say so. */
  function reportIfUnstored(error: unknown): never {
    if (error instanceof LaneFault && error.kind === 'disk') backoff.block(error);
    throw error;
  }
  function stored<T>(change: () => T): T {
    try {
      return change();
    } catch (error) {
      return reportIfUnstored(error);
    }
  }
  return {
    name,
    enqueue: (requests, kind) => intake.enqueue(requests, { kind }).catch(reportIfUnstored),
    ignoreMalformed: (pr, reason) => intake.reportIgnored({ pr }, { pr, code: 'invalid_params', reason }),
    requestMerge: (request, caller) => requestMerge(deps, request, caller).catch(reportIfUnstored),
    dequeue(pr) {
      const row = stored(() => intake.dequeue(pr));
      return rowViewer(deps)(row);
    },
    wake() {
      backoff.hurry();
      health.hurry();
      if (deps.onForge || backoff.blocked || queue.rows.count() > 0) poller.now('thorough');
      deps.journal.changed();
    },
    hint: (hint) => deps.hints.add(hint),
    pause: (reason) => stored(() => queue.pause(reason || 'by an operator')),
    resume: (reason) => stored(() => queue.resume(reason || 'by an operator')),
    status: (rowLimit) => statusOf(deps, rowLimit),
    depth: () => queue.rows.count(),
    row: (pr) => ({ ...reportOf(deps, intake.latestRow(pr)), lane: name }),
    run: (id) => store.runs.get(id),
    branchName: () => answer(() => branch.resolveName()),
    certificate(tree) {
      const { tip } = branch;
      const certificate =
        gates.keptCertificate(tree) ?? (tip?.tree === tree ? gates.certificateOf(tip, []) : null);
      return certificateView(name, certificate, deps.clock);
    },
    flakes: () => gates.all.flatMap(({ learning }) => learning.flakes()).sort((a, b) => b.count - a.count),
    plan: (requests) => answer(() => preview(deps, requests)),
    audit: (limit) =>
      answer(async () => ({ lane: name, ...(await audit(deps, await branch.resolveName(), limit)) })),
    settled: () => deps.lifecycle.settled(),
  };
}

async function answer<T>(work: () => Promise<T>): Promise<T> {
  const result = await orRefusal(work);
  if (result instanceof Refusal) throw result;
  return result;
}
