import type { RowView } from '../../../src/domain/views.ts';
import type { PullRecord } from '../world/site.ts';
import { commentsAreCurrent } from './pull-requests.ts';
import type { LaneRecord, RowRecord } from './record.ts';

const RUNS_PER_ROW = 16;

export function isAtRest(lane: LaneRecord) {
  return [unfinished, commentsAreCurrent].every((check) => check(lane).next().done);
}

/** Once the faults stop, each row ends or needs a person, within a bounded number of runs. */
export function* everyHistoryEnds(lane: LaneRecord) {
  yield* unfinished(lane);
  const calmAt = lane.all('calm')[0]?.index ?? 0;
  const rows = lane.rows.filter(({ end }) => !end || end.index > calmAt).length;
  const runs = lane.runs.filter(({ beganAt }) => beganAt > calmAt).length;
  if (runs > RUNS_PER_ROW * lane.gates.length * (rows + 1))
    yield `${rows} rows took ${runs} runs after the faults had stopped`;
}

function* unfinished(lane: LaneRecord) {
  const { status, site } = lane;
  if (!status) return yield 'the daemon is down';
  // With no other landing to compare, the lane cannot tell a rejected row from a rejected lane, and says so.
  const rejected = ({ pr, head_sha }: RowView) =>
    (site.hookObjection('main', head_sha) !== null || site.pulls.get(pr)?.alwaysRefused) &&
    status.alerts.some(({ type, reason }) => type === 'blocked' && /rejected|refused/.test(reason));
  for (const view of status.rows) {
    const row = lane.rows.find(({ id }) => id === view.row_id);
    const excused = rejected(view) || (view.state === 'not_ready' && row && needsPerson(lane, row, view));
    if (!excused || view.reason === '') yield `${view.pr} stays ${view.state}: ${view.reason}`;
  }
  for (const { batch_id, state } of status.batches) yield `${batch_id} stays in ${state}`;
  if (status.rows.some(rejected)) return;
  for (const { type, reason } of status.alerts) yield `the alert ${type} stays: ${reason}`;
  if (status.rows.some(({ reason }) => reason.startsWith('its batch PR') && !reason.includes('retry')))
    return;
  for (const [branch, tip] of site.branches) {
    // One that someone else has pushed to is theirs now.
    if (branch.startsWith('lane/') && branch.endsWith(tip) && !cameBackLate(lane, branch))
      yield `${branch} was left behind`;
  }
}

/** A push that a dead process had sent made the branch again, after the next process had deleted it. */
function cameBackLate(lane: LaneRecord, branch: string) {
  const [deleted, made] = lane
    .all('moved')
    .filter((entry) => entry.branch === branch)
    .slice(-2);
  const sent = lane.all('sent').find(({ write }) => write === made?.write);
  return (
    sent &&
    deleted?.to === null &&
    lane.all('boot').some(({ index }) => sent.index < index && index < deleted.index)
  );
}

/** Whether what the lane gives as the row's reason is so in the world. */
function needsPerson(lane: LaneRecord, row: RowRecord, { reason, head_sha: head }: RowView): boolean {
  const { site } = lane;
  const { graph } = site;
  const pull = site.pulls.get(row.pr) as PullRecord;
  const isUnfit = (other: PullRecord) =>
    site
      .show(other)
      .unmet.some(
        (unmet) => unmet !== 'unknown' && (unmet !== 'checks' || site.suite.lint(other.head) === 'failed'),
      );
  const named =
    site.pulls.get(Number(/#(\d+)/.exec(reason)?.[1])) ?? site.pulls.get(/pr-\d+/.exec(reason)?.[0] ?? '');
  const latestOf = (other: PullRecord) => lane.rows.findLast(({ pr }) => pr === other.pr);

  if (reason.startsWith('it depends on') && named) {
    const hasLanded = named.state === 'merged' && named.target === 'main';
    return pull.dependsOn.includes(Number(named.pr)) && !hasLanded && latestOf(named)?.end?.type !== 'merged';
  }
  if (reason.startsWith('it is built on')) {
    const end = named && latestOf(named)?.end;
    return (end?.type === 'failed' || end?.type === 'dequeued') && graph.contains(head, end.head_sha);
  }
  if (/^the gate (\w )?runs on the base but not with it/.test(reason)) {
    const errors = lane.runs.filter(
      ({ result, commit }) => result === 'error' && graph.contains(commit, row.requested),
    );
    return lane.runs.some(
      ({ heads, result, endedAt }) =>
        !heads.includes(head) &&
        (result === 'green' || result === 'red') &&
        errors.some((error) => error.endedAt < endedAt) &&
        errors.some((error) => error.endedAt > endedAt),
    );
  }
  if (reason.includes('cannot update its branch')) {
    const noes = lane.all('answered').filter(({ outcome }) => outcome === 'rejected');
    return pull.fork || noes.some(({ write }) => write.call === 'push' && write.branch === pull.branch);
  }
  if (reason.startsWith('the forge refused to merge it into')) {
    return lane
      .all('answered')
      .some(({ write, outcome }) => write.call === 'merge' && write.pr === pull.pr && outcome === 'refused');
  }
  if (reason.startsWith('its batch PR') && named) {
    const disturbed = lane
      .all('read pull')
      .some(
        ({ shown }) =>
          shown.pr === named.pr && (!shown.open || shown.target !== 'main' || shown.head !== named.heads[0]),
      );
    if (reason.includes('landing_timeout')) return true;
    return disturbed || isUnfit(named);
  }
  if (/g[eo]t no answer/.test(reason)) {
    const lost = lane.all('answered').filter(({ outcome }) => outcome === 'unconfirmed');
    const sent = lost.map(({ write }) => (write.call === 'merge' ? write.pin : write.to));
    return (
      sent.filter((commit) => commit && graph.contains(commit, row.requested)).length >=
      (site.hookObjection('main', head) ? 1 : 2)
    );
  }
  if (reason.startsWith('it would bring back')) {
    const tips = lane.all('read tip').map(({ tip }) => tip);
    const purged = /back (\w+)/.exec(reason)![1]!.padEnd(40, 'c') as typeof head;
    return graph.contains(head, purged) && tips.some((tip) => graph.contains(tip, purged));
  }
  if (reason.startsWith('twice it was written')) {
    return (
      lane.all('answered').filter(({ outcome }) => outcome === 'merged' || outcome === 'pushed').length >=
        2 && lane.told('tree_mismatch').length > 0
    );
  }
  if (reason.startsWith('it is merged into') && named) {
    return graph.contains(named.head, head) && lane.rows.some(({ pr, end }) => pr === named.pr && !end);
  }
  if (reason.startsWith('its stack waits') && named) {
    const member = lane.status?.rows.find(({ pr }) => pr === named.pr);
    return !member || isUnfit(named) || !member.reason.startsWith('its stack waits');
  }
  return pull.state === 'open' && pull.head === head && isUnfit(pull);
}
