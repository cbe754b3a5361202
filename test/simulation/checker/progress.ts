import type { CommitSha } from '../../../src/domain/ids.ts';
import type { LaneRecord } from './record.ts';

// That good rows land, and that the lane says so when they do not.

const FLAWS = ['erratic', 'greedy', 'secret', 'banned', 'untidy'];

/** Nothing that the head brings could keep it from landing. */
function isGood({ site }: LaneRecord, pr: LaneRecord['rows'][number]['pr'], head: CommitSha) {
  const pull = site.pulls.get(pr);
  const tree = site.treeOf(head);
  const flaws = [...FLAWS, ...site.suite.riskyPaths()];
  return pull !== undefined && !pull.alwaysRefused && !flaws.some((path) => site.graph.holds(tree, path));
}

/**
 * While a ready, good row exists and nothing disturbs the lane, something lands within a bounded number of runs. The
 * bound allows a search for each row that is not good.
 */
export function* goodRowsLand(lane: LaneRecord) {
  const { k } = lane.site.world.setup;
  const marks = [
    ...[lane.all('fault'), lane.all('act'), lane.all('boot'), lane.all('moved').filter(isOfMain)].flat(),
    ...lane.told('queued', 'paused', 'resumed', 'develop_green'),
    ...lane.told('failed').filter(({ reason }) => reason.includes('authorize')),
    ...lane.all('outage over'),
  ].sort((a, b) => a.index - b.index);
  for (const [place, { index: from }] of marks.entries()) {
    const to = marks[place + 1]?.index ?? Infinity;
    const runs = lane.runs.filter(({ beganAt }) => from < beganAt && beganAt < to);
    if (
      runs.length === 0 ||
      lane.isInOutage(from + 1) ||
      !lane.site.suite.passes(lane.site.treeOf(lane.tipAt(from)))
    )
      continue;
    const open = lane.rows.filter((row) => lane.isOpen(row, from + 1));
    const good = open.filter((row) => isGood(lane, row.pr, row.requested));
    const last = runs[(4 + k + 10 * (open.length - good.length)) * lane.gates.length];
    const waiting = good.find(
      (row) =>
        last &&
        lane.isOpen(row, last.beganAt) &&
        !lane.told('not_ready').some(({ row_id, index }) => row_id === row.id && index < last.beganAt),
    );
    if (last && waiting)
      yield `${waiting.pr} was good and ready from ${from}, and nothing had landed by ${last.run}`;
  }
}

function isOfMain({ branch }: { branch: string }) {
  return branch === 'main';
}

/** `run` exits when the lane has settled. Unless a fault has struck, no good row may be left waiting then. */
export function* settlesOnlyWhenDone(lane: LaneRecord) {
  for (const { index, status } of lane.all('settled')) {
    const bootedAt = lane.all('boot').findLast((boot) => boot.index < index)?.index ?? 0;
    // A run that is resumed brings along whatever struck it before.
    const resumed = lane.runs.filter(
      ({ beganAt, endedAt }) => beganAt < bootedAt && bootedAt < endedAt && endedAt < index,
    );
    const since = Math.min(bootedAt, ...resumed.map(({ beganAt }) => beganAt));
    const struck = lane.all('fault').some((fault) => since < fault.index && fault.index < index);
    const isBaseBad = lane.runs.some(
      ({ base, beganAt }) =>
        bootedAt < beganAt && beganAt < index && !lane.site.suite.passes(lane.site.treeOf(base)),
    );
    const saysWhy =
      status.paused || status.alerts.some(({ type }) => type === 'develop_red' || type === 'stalled');
    if (saysWhy || (status.alerts.length > 0 && (struck || isBaseBad || lane.isInOutage(bootedAt + 1))))
      continue;
    // A batch PR, or the front of a serialized lane, holds the other rows while it waits for a person.
    const isOneAtATime = status.rows.some(({ reason }) => reason === 'not at the front of the lane');
    const holds = ({ state, reason }: (typeof status.rows)[number]) =>
      state === 'not_ready' && (reason.includes('batch PR') || (isOneAtATime && /review|draft/.test(reason)));
    if (status.rows.some(holds)) continue;
    // A real `run` is a new process, and so is not in the middle of a back-off when it gets its rows.
    const blockedAt = lane
      .all('answered')
      .findLast(
        (answer) =>
          bootedAt < answer.index && answer.index < index && /refused|rejected/.test(answer.outcome),
      )?.index;
    const cameLate = (id: number) =>
      status.alerts.length > 0 &&
      lane.rows.some((row) => row.id === id && row.queuedAt > (blockedAt ?? Infinity));
    for (const { row_id, pr, head_sha, state, reason } of status.rows) {
      if (state !== 'not_ready' && isGood(lane, pr, head_sha) && !cameLate(row_id))
        yield `the lane settled at ${index} while ${pr} was ${state}: ${reason}`;
    }
  }
}

/** A branch that keeps moving under the candidates is reported. */
export function* standstillsAreTold(lane: LaneRecord) {
  const alerts = lane.told('stalled', 'unstalled');
  const isStalled = (at: number) => alerts.findLast(({ index }) => index < at)?.type === 'stalled';
  for (const { type, index } of alerts) {
    if (type === 'unstalled' && !isStalled(index))
      yield `the lane was unstalled at ${index} without being stalled`;
  }
  let lostTo = new Set<CommitSha>();
  for (const entry of lane.entries) {
    const event = entry.kind === 'event' ? entry.event : null;
    if (entry.kind === 'boot' || (event && 'row_id' in event && event.type !== 'queued')) lostTo = new Set();
    if (entry.kind === 'fault') lostTo = new Set();
    if (event?.type === 'requeue' && event.reason === 'main moved') lostTo.add(lane.lastReadTip(entry.index));
    if (entry.kind === 'run began' && lostTo.size > 3 && !isStalled(entry.index))
      return yield `the base had outrun ${lostTo.size} candidates by ${entry.index}, and the lane was not stalled`;
  }
}
