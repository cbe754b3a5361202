import { backoffMs } from '../../domain/backoff.ts';
import { refusalFailure } from '../../domain/failure-report.ts';
import { prName, type RowId } from '../../domain/ids.ts';
import type { Authorization, AuthorizeRequest } from '../../domain/requests.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Authorizer } from '../../ports/engine.ts';
import type { BatchRef } from '../branch/refresh.ts';
import type { Queue } from '../queue/queue.ts';
import type { Stop } from './attempt.ts';

const RECHECK_MS = 1000;

interface Deps {
  readonly config: Pick<LaneConfig, 'name' | 'landingTimeoutMs'>;
  readonly queue: Queue;
  readonly clock: Clock;
  readonly rowsInDoubt: () => ReadonlySet<RowId>;
  /** Asked when the caller that requested a merge is gone. */
  readonly controlPlane: Authorizer | undefined;
  /** Who asked for each row. It lasts through a reload. */
  readonly callers: Map<RowId, Authorizer>;
}

/** Asks whoever requested a row's merge whether they still want it. No answer counts as a no. */
export class Authorizations {
  readonly #deps: Deps;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  remember(row: RowId, caller: Authorizer): void {
    this.#deps.callers.set(row, caller);
  }

  forget(row: RowId): void {
    this.#deps.callers.delete(row);
  }

  /** `interruption` is checked during the wait, so that a silent caller cannot hold up a pause or a hotfix. */
  async obtain(rows: readonly RowId[], batch: BatchRef, interruption: () => Stop): Promise<Stop> {
    const { config, queue, clock } = this.#deps;
    for (const { id, pr, head, requestedSha, path } of rows.map((row) => queue.rows.get(row))) {
      if (path === null) continue;
      const request = { lane: config.name, pr, head_sha: head, requested_sha: requestedSha, path };
      const deadlineMs = clock.nowMs() + config.landingTimeoutMs;
      const done = new AbortController();
      const reply: { answer: Authorization | null } = { answer: null };
      void this.#ask(id, request, done.signal).then((answer) => {
        reply.answer = answer;
        done.abort();
      });
      while (!done.signal.aborted && interruption() === null && clock.nowMs() < deadlineMs) {
        await clock.sleep(Math.min(RECHECK_MS, deadlineMs - clock.nowMs()), done.signal);
      }
      done.abort();
      const stop = interruption();
      if (stop !== null) return stop;
      if (reply.answer?.authorized) continue;

      const reason = reply.answer
        ? `"${path}" did not authorize the merge${reply.answer.reason ? `: ${reply.answer.reason}` : ''}`
        : `"${path}" did not answer \`lane.authorize\` within \`landing_timeout\``;
      // An earlier write, which was authorized, may still land it.
      if (!this.#deps.rowsInDoubt().has(id)) queue.end(id, refusalFailure(reason), batch.id);
      return `${prName(pr)} was not authorized`;
    }
    return null;
  }

  async #ask(row: RowId, request: AuthorizeRequest, signal: AbortSignal): Promise<Authorization | null> {
    const answerOf = (authorizer: Authorizer | undefined): Promise<Authorization | null> =>
      authorizer && !signal.aborted ? authorizer(request, signal).catch(() => null) : Promise.resolve(null);
    for (let attempt = 0; !signal.aborted; attempt++) {
      const answer =
        (await answerOf(this.#deps.callers.get(row))) ?? (await answerOf(this.#deps.controlPlane));
      if (answer) return answer;
      await this.#deps.clock.sleep(backoffMs(attempt, 250, 5000), signal);
    }
    return null;
  }
}
