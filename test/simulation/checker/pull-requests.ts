import type { Sending } from './landings.ts';
import type { LaneRecord } from './record.ts';

// What people can ask for on a PR, and what they see there.

const HEADLINES = {
  merged: /Landed/,
  failed: /Not landed/,
  superseded: /Replaced/,
  closed: /outside the lane|No longer queued/,
  dequeued: /Taken out/,
  not_ready: /not ready/,
};

/** No write brings a PR before one that it depends on. */
export function* dependenciesLandFirst(lane: LaneRecord, sendings: Sending[]) {
  const { pulls } = lane.site;
  for (const { at, heads, mode } of sendings.filter((sending) => sending.mode !== 'collapse')) {
    for (const [place, head] of heads.entries()) {
      const pr = lane.rowAt(head, at)?.pr;
      for (const needed of (pr && pulls.get(pr)?.dependsOn) || []) {
        const isThere = pulls
          .get(needed)
          ?.heads.some((its) => lane.wasOnBranch(its, at) || heads.slice(0, place).includes(its));
        const wasRedundant = lane.told('closed').some((end) => end.pr === needed && end.on_branch);
        if (!isThere && !wasRedundant) yield `the ${mode} write at ${at} brings ${pr} without ${needed}`;
      }
    }
  }
}

export function* commandsActOnce(lane: LaneRecord) {
  const answers = lane.told('command');
  for (const { id, pr, edited, mayMerge } of lane.site.comments) {
    const own = answers.filter((answer) => answer.comment_id === id);
    if (own.length > 1) yield `the comment ${id} on ${pr} was answered ${own.length} times`;
    if (own[0]?.accepted && (edited || !mayMerge)) yield `the comment ${id} on ${pr} had no right to count`;
  }
}

/** Once all is at rest, each status comment tells its PR's present state. */
export function* commentsAreCurrent(lane: LaneRecord) {
  if (!lane.site.setup.policy.statusComment || !lane.status) return;
  for (const { pr, end } of new Map(lane.rows.map((row) => [row.pr, row])).values()) {
    const state = end?.type ?? lane.status.rows.find((row) => row.pr === pr)?.state;
    const shown = lane.site.statusComments.get(pr)?.split('\n')[0] ?? 'nothing';
    if (state && state in HEADLINES && !HEADLINES[state].test(shown))
      yield `${pr} is ${state}, and shows ${shown}`;
  }
}
