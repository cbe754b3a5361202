import { linkTo } from '../../domain/comment-parts.ts';
import { messageOf } from '../../domain/errors.ts';
import type { CommitSha, PrId } from '../../domain/ids.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { CommitStatus } from '../../domain/status-comment.ts';
import type { Notices } from '../../ports/forge.ts';
import type { Logger } from '../../ports/logger.ts';

interface Deps {
  readonly config: Pick<LaneConfig, 'name' | 'dashboardUrl'>;
  readonly notices: Pick<Notices, 'ensureStatus'>;
  readonly logger: Logger;
}

interface Head {
  readonly pr: PrId;
  readonly head: CommitSha;
}

/** Posts the lane's commit statuses. Those for one commit go in turn, or a slow `pending` could undo a landing's pass. */
export class Statuses {
  readonly #deps: Deps;
  readonly #last = new Map<CommitSha, Promise<unknown>>();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  post({ pr, head }: Head, { state, text }: Omit<CommitStatus, 'gist'>): Promise<void> {
    const { config, notices } = this.#deps;
    const url = linkTo({ ...config, lane: config.name }, { pr });
    const send = (): Promise<void> =>
      notices.ensureStatus({ pr: Number(pr), commit: head, state, description: text, url });
    const sent = (this.#last.get(head)?.then(send, send) ?? send()).finally(() => {
      if (this.#last.get(head) === sent) this.#last.delete(head);
    });
    this.#last.set(head, sent);
    return sent;
  }

  /**
   * A branch may require the lane's status, so that nobody else can merge. A failure to post it is only logged,
   * because the merge call that follows is then refused.
   */
  async postForLanding(subject: Head, state: 'success' | 'pending'): Promise<void> {
    await this.post(subject, { state, text: state === 'success' ? 'Passed the gate' : 'Queued' }).catch(
      (error: unknown) =>
        this.#deps.logger.warn({ pr: subject.pr, reason: messageOf(error) }, 'the status was not posted'),
    );
  }
}
