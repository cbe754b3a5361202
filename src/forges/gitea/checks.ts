import * as z from 'zod';
import type { CommitSha } from '../../domain/ids.ts';
import type { Check } from '../../domain/pulls.ts';
import { readCounted } from '../shared/lists.ts';
import { type Client, listOf, PAGE_SIZE } from './client.ts';

const Status = z.object({
  context: z.string(),
  status: z.string(),
  description: z.string(),
  target_url: z.string(),
});
// Its own `state` and `total_count` cover one page only, so they are not used.
const Combined = z.object({ statuses: listOf(Status) });

// A warning satisfies Gitea's rules but is no pass, which is just how the lane treats a skipped check.
const STATES = new Map<string, Check['state']>([
  ['success', 'passed'],
  ['failure', 'failed'],
  ['error', 'failed'],
  ['skipped', 'skipped'],
  ['warning', 'skipped'],
]);

export async function readChecks({ call, guard, root }: Client, commit: CommitSha): Promise<Check[]> {
  const statuses = await readCounted(
    async (page) => {
      const answer = await call('GET', `/commits/${commit}/status`, { query: { page, limit: PAGE_SIZE } });
      // The commit has not been pushed.
      if (answer.status === 404 && page === 1) return { items: [], total: 0 };
      const total = answer.headers.get('x-total-count');
      return { items: answer.as(Combined).statuses, total: total === null ? null : Number(total) };
    },
    (status) => status.context,
  );
  return statuses.map(({ context, status, description, target_url }) => ({
    name: guard.line(context),
    // Gitea Actions reports a cancelled job as a failure, and tells them apart only in words.
    state:
      status === 'failure' && description === 'Has been cancelled'
        ? 'aborted'
        : (STATES.get(status) ?? 'pending'),
    summary: guard.line(description),
    url: guard.link(target_url, root),
  }));
}
