import type { CommitSha } from '../../../src/domain/ids.ts';
import { effectOf, type Sending } from './landings.ts';
import type { Ending, LaneRecord, RowRecord, RunRecord, Told } from './record.ts';

// Promises 6 and 7, about how rows end.

export function* noBlameWithoutEvidence(lane: LaneRecord) {
  for (const row of lane.rows) {
    if (row.end?.type !== 'failed') continue;
    const { kind, index } = row.end;
    const shown = { tests: isProved, timeout: isProved, conflict: doesConflict, refused: wasRefused }[kind];
    if (!shown(lane, row, row.end)) yield `${row.pr} failed (${kind}) at ${index} without the evidence`;
  }
}

/**
 * Judges by the truth, and not by the runs: a row with nothing wrong is failed or parked only if two separate faults
 * made it look so.
 */
export function* oneFaultBlamesNobody(lane: LaneRecord) {
  const { graph, suite, pulls } = lane.site;
  for (const event of lane.told('failed', 'not_ready')) {
    const { pr, head_sha: head, reason, index } = event;
    const holds = (...paths: string[]) => paths.some((path) => graph.holds(lane.site.treeOf(head), path));
    const runs = [...lane.runs, ...lane.probes].filter(
      ({ heads, beganAt }) => beganAt < index && heads.includes(head),
    );
    let faults: RegExp | null = null;
    if (event.type === 'failed' && event.run_id !== undefined) {
      const breaks = runs.some(({ gate, commit, inputs }) => {
        const under = lane.site.inputs.seenBy(gate, lane.site.treeOf(graph.node(commit).parents[0]!));
        return graph.node(commit).merged === head && !suite.passes(inputs) && suite.passes(under);
      });
      if (!breaks) faults = /flake|timeout|suite outage|slower suite|lying probe/;
    } else if (
      /refused|rejected|g[eo]t no answer/.test(reason) &&
      !/batch PR #\d+ (was|is)|update its branch|into #/.test(reason)
    ) {
      if (!pulls.get(pr)?.alwaysRefused && !holds('secret', 'banned'))
        faults = /freeze|refused|rejected|busy|lost|late/;
    } else if (/^the gate (\w )?runs on the base/.test(reason)) {
      if (runs.every(({ inputs }) => suite.obstaclesIn(inputs).length === 0))
        faults = /runner|gate error|never starts|lost/;
    }
    if (faults && lane.faultsBefore(index, faults) < 2)
      yield `${pr} was blamed at ${index} for a single fault: ${reason}`;
  }
}

/** A whole run with the row named a test, and then probes of it were red, green and red on one passed tree. */
function isProvedByProbes(lane: LaneRecord, row: RowRecord, failed: Told<'failed'>, last: RunRecord) {
  const { graph } = lane.site;
  const { parents, merged } = graph.node(last.commit);
  const under = graph.node(parents[0]!).tree;
  if (
    last.result !== 'red' ||
    !lane.pinsOf(row).includes(merged!) ||
    !lane.hasPassed(failed.gate, under, failed.index)
  )
    return false;
  const voidBefore = lane.lastOnBase(failed.gate, failed.index);
  return last.probe!.some((test) => {
    const probes = lane.probes.filter(({ gate, probe }) => gate === failed.gate && probe!.includes(test));
    const named = lane
      .told('gate')
      .find(
        ({ gate, prs, tests, index }) =>
          gate === failed.gate &&
          prs.includes(row.pr) &&
          tests.includes(test) &&
          index > (voidBefore?.index ?? -1),
      );
    const first = probes.find(
      ({ inputs, result, beganAt }) =>
        inputs === last.inputs && result === 'red' && beganAt > (named?.index ?? Infinity),
    );
    return probes.some(
      ({ tree, result, beganAt, endedAt }) =>
        lane.areSameTo(failed.gate, tree, under) &&
        result === 'green' &&
        beganAt > (first?.endedAt ?? Infinity) &&
        endedAt < last.beganAt,
    );
  });
}

/** Red, green, red, and each red on a passed tree plus the row. A timeout confirms only if it had the whole limit. */
function isProved(lane: LaneRecord, row: RowRecord, failed: Told<'failed'>) {
  const probe = lane.probes.find(({ run }) => run === failed.run_id);
  if (probe) return failed.kind === 'tests' && isProvedByProbes(lane, row, failed, probe);
  const { graph } = lane.site;
  const pins = lane.pinsOf(row);
  const runs = lane.runs.filter(({ gate, endedAt }) => gate === failed.gate && endedAt < failed.index);
  const reds = runs.filter(({ result, commit }) => result === 'red' && graph.contains(commit, row.requested));
  const greens = runs.filter(
    ({ result, heads }) => result === 'green' && !heads.some((head) => pins.includes(head)),
  );
  const last = reds.find(({ run }) => run === failed.run_id);
  if (!last || lane.hasPassed(failed.gate, last.tree, failed.index)) return false;
  const { timeout } = lane.site.setup.suite;
  const hadItsTime = timeout === 'auto' ? last.timeoutMs >= 60_000 : last.timeoutMs === timeout;
  if (failed.kind === 'timeout' && !(hadItsTime && failed.timeout_ms === last.timeoutMs)) return false;
  const isOnPassedTree = ({ commit }: RunRecord) => {
    const { parents, merged } = graph.node(commit);
    return pins.includes(merged!) && lane.hasPassed(failed.gate, graph.node(parents[0]!).tree, failed.index);
  };
  // A red base voids the reds that were gathered on it.
  const voidBefore = lane.lastOnBase(failed.gate, failed.index);
  return (
    voidBefore?.type !== 'develop_red' &&
    isOnPassedTree(last) &&
    reds.some(
      (first) =>
        reds.some((red) => red.inputs === first.inputs && isOnPassedTree(red)) &&
        first.beganAt > (voidBefore?.index ?? -1) &&
        greens.some((green) => first.endedAt < green.beganAt && green.endedAt < last.beganAt),
    )
  );
}

function doesConflict(
  lane: LaneRecord,
  row: RowRecord,
  { base, head_sha, index, conflicts_with, paths }: Told<'failed'>,
) {
  const { graph, pulls, setup } = lane.site;
  const others = base ? [base] : (pulls.get(conflicts_with?.[0] ?? 0)?.heads ?? []);
  const real = !base || lane.wasOnBranch(base, index);
  const ruled = setup.policy.resolve.flatMap((rule) => rule.paths);
  const perPull = setup.forge !== null && ['auto', 'per_pr'].includes(setup.policy.landing);
  const mustMergeAsIs = !base || (perPull && pulls.get(row.pr)?.fork);
  const needsPerson = (other: CommitSha) => {
    const whole = graph.mergeTrees(other, head_sha, { view: 'contents' });
    const plain = graph.mergeTrees(other, head_sha);
    if (mustMergeAsIs) return whole.paths.length + plain.paths.length > 0 || whole.tree !== plain.tree;
    const unruled = whole.paths.filter((path) => !ruled.includes(path));
    if (unruled.length > 0) return unruled.join() === paths.join();
    return whole.paths.includes('lock') && lane.faultsBefore(index, /resolver/) > 0;
  };
  return real && others.some(needsPerson);
}

function wasRefused(lane: LaneRecord, row: RowRecord, { index, reason }: Told<'failed'>) {
  const { pulls, setup, graph } = lane.site;
  const during = <T extends { index: number }>(entries: T[]) =>
    entries.filter((entry) => row.queuedAt < entry.index && entry.index < index);
  const noes = during(lane.all('answered')).filter(({ write, outcome }) =>
    write.call === 'merge'
      ? write.pin !== null &&
        graph.contains(write.pin, row.requested) &&
        ['refused', 'busy', 'behind'].includes(outcome)
      : outcome === 'rejected' && write.to !== null && graph.contains(write.to, row.requested),
  );
  const hasPath = lane.askedFor(row, index).some(({ path }) => path !== null);
  const answer = during(lane.all('authorization')).findLast(({ pr }) => pr === row.pr);
  const waitedMs =
    lane.site.world.journal[index]!.atMs - (answer ?? lane.site.world.journal[row.queuedAt]!).atMs;
  if (reason.includes('authorize')) {
    return hasPath && (answer?.authorized === false || waitedMs >= setup.policy.landingTimeoutMs);
  }
  if (reason.includes('fork')) return pulls.get(row.pr)?.fork && setup.gate === 'checks';
  if (reason.includes('stacked on')) return hasPath;
  return noes.length > 0;
}

export function* nothingIsLostOrDoneTwice(lane: LaneRecord, sendings: Sending[]) {
  for (const { row, pr } of lane.all('acknowledged')) {
    if (!lane.rows.some(({ id }) => id === row))
      yield `row ${row} of ${pr} was acknowledged, but never queued`;
  }
  for (const row of lane.rows) {
    const told = lane.all('event').filter(({ event }) => 'row_id' in event && event.row_id === row.id);
    const finals = told.filter(({ event }) => 'final' in event && event.final);
    if (finals.length !== Number(row.end !== undefined) || (row.end && told.at(-1) !== finals[0])) {
      yield `row ${row.id} did not end once, with its last event`;
    }
    if (lane.status && lane.status.rows.some(({ row_id }) => row_id === row.id) === (row.end !== undefined)) {
      yield `the status and the events disagree on whether row ${row.id} has ended`;
    }
    if (row.end && !hasCause(lane, row, row.end)) yield `row ${row.id} was ${row.end.type} for no cause`;
  }
  const merged = lane.told('merged');
  for (const { pr, head_sha, index } of merged) {
    const earlier = merged.some(
      (other) =>
        other.pr === pr && other.head_sha === head_sha && other.index < index && !lane.wasRewritten(0, index),
    );
    if (earlier) yield `${pr} was reported merged twice`;
  }
  for (const sending of sendings.filter(({ mode }) => mode !== 'collapse')) {
    const effect = effectOf(lane, sending);
    for (const head of sending.heads) {
      const row = lane.rowAt(head, sending.at);
      if (
        !row ||
        !effect?.to ||
        !lane.site.graph.contains(effect.to, head) ||
        !lane.isOpen(row, effect.index)
      )
        continue;
      // After ten minutes the lane goes on without the write, and the row may end in another way meanwhile.
      const inTime = !row.end || lane.site.world.journal[row.end.index]!.atMs < sending.sent.atMs + 600_000;
      if (row.end?.type !== 'merged' && inTime && !lane.wasRewritten(effect.index, row.end?.index)) {
        yield `the lane landed row ${row.id} at ${effect.index}, and reported it as ${row.end?.type ?? 'nothing'}`;
      }
    }
  }
}

function hasCause(lane: LaneRecord, row: RowRecord, end: Ending) {
  const { graph, pulls } = lane.site;
  const before = <T extends { index: number }>(entries: T[]) =>
    entries.filter(({ index }) => index < end.index);
  const onBranch = [end.head_sha, row.requested].some((head) => lane.wasOnBranch(head, end.index));
  const readings = before(lane.all('read pull')).filter(({ shown }) => shown.pr === row.pr);
  switch (end.type) {
    case 'failed':
      return true;
    case 'merged': {
      // A PR that is built on a stack may land all that the stack's squashed root holds.
      const { tree, paths } = graph.mergeTrees(end.commit, end.head_sha);
      const addsNothing = paths.length === 0 && tree === lane.site.treeOf(end.commit);
      return (
        lane.wasOnBranch(end.commit, end.index) && (graph.contains(end.commit, end.head_sha) || addsNothing)
      );
    }
    case 'dequeued':
      return before(lane.all('withdrew')).some(({ pr }) => pr === row.pr);
    case 'closed': {
      const strayed = readings.some(({ shown }) => !shown.open || shown.target !== 'main');
      const forbidden = lane.all('fault').some(({ what }) => what === 'rules outage');
      return (
        onBranch || strayed || (forbidden && lane.askedFor(row, end.index).some(({ path }) => path !== null))
      );
    }
    case 'superseded': {
      // The lane's own update of the branch, made for this row, must not cost the row its place.
      const moves = before(lane.all('moved')).filter(({ branch }) => branch === pulls.get(row.pr)?.branch);
      const since = moves.slice(moves.findIndex(({ to }) => to === row.requested) + 1);
      const askedAnew = lane.rows.some(({ pr, queuedAt }) => pr === row.pr && queuedAt === end.index + 1);
      return (
        askedAnew ||
        since.some((move) => {
          const sent = lane.all('sent').find(({ write }) => write === move.write);
          return !sent || sent.index < row.queuedAt || move.atMs > sent.atMs + 600_000;
        })
      );
    }
  }
}
