import { messageOf } from '../../domain/errors.ts';
import type { CommitSha, PrId } from '../../domain/ids.ts';
import type { Notices } from '../../ports/forge.ts';
import type { Logger } from '../../ports/logger.ts';

/**
 * A branch may require the lane's status, so that nobody else can merge. A failure to post it is only logged,
 * because the merge call that follows is then refused.
 */
export async function postStatus(
  { notices, logger }: { notices: Pick<Notices, 'ensureStatus'>; logger: Logger },
  { pr, head }: { pr: PrId; head: CommitSha },
  state: 'success' | 'pending',
): Promise<void> {
  const description = state === 'success' ? 'Passed the gate' : 'Queued';
  await notices
    .ensureStatus({ pr: Number(pr), commit: head, state, description })
    .catch((error: unknown) => logger.warn({ pr, reason: messageOf(error) }, 'the status was not posted'));
}
