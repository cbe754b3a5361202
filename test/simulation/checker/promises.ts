import type { Shown } from '../world/journal.ts';
import { effectOf, type Sending } from './landings.ts';
import type { LaneRecord, RowRecord } from './record.ts';

// Promises 1 to 5, about the writes. Each function yields what breaks its promise.

const DOUBT_MS = 10 * 60_000;

const landings = (sendings: Sending[]) => sendings.filter(({ mode }) => mode !== 'collapse');

function rowsBroughtBy(lane: LaneRecord, { heads, at }: Sending) {
  return heads.flatMap((head) => {
    const row = lane.rowAt(head, at);
    return row ? [{ row, head }] : [];
  });
}

export function* onlyPassedTreesLand(lane: LaneRecord, sendings: Sending[]) {
  const { graph } = lane.site;
  for (const { at, mode, commit, tip } of landings(sendings)) {
    if (!tip || !commit) yield `the write at ${at} follows no fresh reading of the branch`;
    else if (mode !== 'per_pr') {
      const passed =
        graph.contains(commit, tip.tip) &&
        lane.mayLand(graph.node(commit).tree, graph.node(tip.tip).tree, at);
      if (!passed) yield `the write at ${at} of ${commit} onto ${tip.tip} gives no tree that passed`;
    } else {
      // The merge must be the next step to a tree that passed, with every row on the way still queued.
      const steps = lane.all('built').filter(({ index, head }) => index < at && lane.rowAt(head, at));
      const reached = new Set(
        steps.flatMap(({ head, before, after }) =>
          head === commit && before === graph.node(tip.tip).tree ? [after] : [],
        ),
      );
      for (const tree of reached)
        for (const { before, after } of steps) if (before === tree) reached.add(after);
      const planned = [...reached].some((tree) => lane.mayLand(tree, graph.node(tip.tip).tree, at));
      if (!planned) yield `the merge at ${at} of ${commit} onto ${tip.tip} leads to no tree that passed`;
    }
  }
}

export function* onlyPinnedHeadsLand(lane: LaneRecord, sendings: Sending[]) {
  for (const sending of sendings) {
    const { at, heads, mode } = sending;
    if (sending.commit === null) yield `the write at ${at} has no pin`;
    for (const head of heads) {
      if (!lane.rowAt(head, at)) yield `the write at ${at} brings ${head}, the pin of no open row`;
    }
    for (const { row, head } of rowsBroughtBy(lane, sending)) {
      const holds = (shown: Shown) =>
        shown.open && shown.head === head && (mode === 'collapse' || shown.target === 'main');
      if (!sending.freshReadings(row.pr).some(holds)) {
        yield `the write at ${at} follows no fresh reading of ${row.pr} as open, at its pin and on its branch`;
      }
      const under = mode === 'collapse' ? undefined : withdrawnUnder(lane, row, sending);
      if (under) yield `the write at ${at} brings ${under.pr}, which was withdrawn, along with ${row.pr}`;
    }
  }
  for (const row of lane.rows) {
    if (!wasAskedFor(lane, row)) yield `nobody asked for ${row.pr} at ${row.requested}`;
    if (row.end && !lane.pinsOf(row).includes(row.end.head_sha)) {
      yield `the pin of row ${row.id} moved to ${row.end.head_sha}, which the lane did not make`;
    }
  }
}

function withdrawnUnder(lane: LaneRecord, row: RowRecord, { at, tip }: Sending) {
  const { graph } = lane.site;
  const retries = [
    ...lane.askedFor(row, at).filter(({ request, path }) => request.retry || path !== null),
    ...lane.all('labelled').filter(({ pr, index }) => pr === row.pr && index < at),
  ];
  return lane.rows.find(({ pr, end }) => {
    if (pr === row.pr || (end?.type !== 'failed' && end?.type !== 'dequeued')) return false;
    if (end.index < row.queuedAt || end.index > at || retries.some(({ index }) => index > row.queuedAt))
      return false;
    const sentAgain = lane.rows.some(
      (later) => later.pr === pr && end.index < later.queuedAt && later.queuedAt < at,
    );
    return (
      !sentAgain &&
      graph.descendsFrom(row.requested, end.head_sha) &&
      !graph.contains(tip?.tip ?? graph.root, end.head_sha)
    );
  });
}

function wasAskedFor(lane: LaneRecord, row: RowRecord) {
  const pushed = lane.all('moved').find(({ to }) => to === row.requested)?.index ?? Infinity;
  return (
    lane
      .askedFor(row, row.queuedAt)
      .some(({ request }) => (request.head_sha ?? row.requested) === row.requested) ||
    lane
      .all('labelled')
      .filter(({ pr, mayMerge, index }) => pr === row.pr && mayMerge && index < row.queuedAt)
      .some(({ index, byComment }) => pushed < index || (lane.site.setup.policy.followHead && !byComment))
  );
}

export function* whatLandedIsChecked(lane: LaneRecord, sendings: Sending[]) {
  const { site } = lane;
  const mismatches = lane.told('tree_mismatch');
  const certified = lane.told('certified');
  const verdictsOnBase = lane.runs
    .filter(({ heads, result }) => heads.length === 0 && (result === 'green' || result === 'red'))
    .map(({ endedAt }) => ({ index: endedAt }));
  const between = (entries: { index: number }[], from: number, to: number) =>
    entries.some(({ index }) => from < index && index < to);
  const nextLandingAfter = (index: number) =>
    landings(sendings).find(({ tip }) => tip && tip.index > index)?.at ?? Infinity;

  for (const sending of landings(sendings)) {
    const effect = effectOf(lane, sending);
    if (!effect?.to || lane.wasRewritten(effect.index)) continue;
    const asPlanned = site.treeOf(effect.to) === sending.expected;
    if (!asPlanned && !between(mismatches, effect.index, nextLandingAfter(effect.index))) {
      yield `the write at ${sending.at} gave another tree than planned, and no tree_mismatch came in time`;
    }
    const wasRed = lane.gates.some(
      (gate) => site.setup.layout !== 'plain' && lane.lastOnBase(gate, effect.index)?.type === 'develop_red',
    );
    if (!wasRed && !between([...certified, ...lane.told('develop_red')], effect.index, Infinity)) {
      yield `the branch was never certified or found red after the write at ${sending.at}`;
    }
  }
  for (const { index } of mismatches) {
    const hasCause = landings(sendings).some((sending) => {
      const effect = effectOf(lane, sending);
      if (sending.at > index) return false;
      const isWrong =
        effect?.to &&
        (site.treeOf(effect.to) !== sending.expected || !site.graph.contains(effect.to, sending.commit!));
      return !effect || effect.index > index || isWrong;
    });
    if (!hasCause && !lane.wasRewritten(0, index))
      yield `the tree_mismatch at ${index} followed only writes that went as planned`;
    const next = landings(sendings).find(({ at }) => at > index)?.at ?? Infinity;
    if (!between([...verdictsOnBase, ...certified], index, next)) {
      yield `the real branch was not gated after the tree_mismatch at ${index}`;
    }
  }
  for (const { index, tree, commit } of certified) {
    const true_ =
      lane.gates.every((gate) => lane.hasPassed(gate, tree, index)) &&
      site.treeOf(commit) === tree &&
      lane.wasOnBranch(commit, index);
    if (!true_) yield `the branch was certified at ${index}, but did not hold ${tree} as a tree that passed`;
  }
}

/**
 * Each PR is one commit, by the lane's method, with all its changes and no others: the tree that merging it would give had
 * nothing ever been squashed. Only a path with a rule may differ, and then the lane has said so.
 */
export function* changesLandWhole(lane: LaneRecord, sendings: Sending[]) {
  const { graph, setup } = lane.site;
  const ruled = setup.policy.resolve.flatMap((rule) => rule.paths);
  for (const { at, mode, commit, tip, expected } of landings(sendings)) {
    if (!commit || !tip) continue;
    const steps = mode === 'per_pr' ? [{ parents: [tip.tip], merged: commit, tree: expected }] : [];
    for (
      let made = graph.node(commit);
      mode !== 'per_pr' && !graph.contains(tip.tip, made.commit);
      made = graph.node(made.parents[0]!)
    ) {
      steps.push({ parents: [...made.parents], merged: made.merged!, tree: made.tree });
      if ((made.parents.length === 1) !== (setup.policy.mergeMethod === 'squash'))
        yield `${made.commit} is by another method`;
    }
    // A squash that was force-pushed away and comes back inside a PR is that PR's own work, to git and to the lane.
    const dropped = lane
      .all('moved')
      .filter(
        (move) =>
          move.branch === 'main' && move.write && move.index < at && !graph.descendsFrom(tip.tip, move.to!),
      );
    for (const { parents, merged, tree } of steps) {
      if (dropped.some(({ to }) => graph.contains(merged, to!) || graph.contains(parents[0]!, to!))) continue;
      const whole = graph.mergeTrees(parents[0]!, merged, { view: 'contents' });
      const astray = tree && [...graph.addedPaths(tree, whole.tree), ...graph.addedPaths(whole.tree, tree)];
      if (
        !astray?.every((path) => whole.paths.includes(path)) ||
        !whole.paths.every((path) => ruled.includes(path))
      )
        yield `the write at ${at} does not bring ${merged} whole: ${astray?.join()}`;
      const end = lane.rowAt(merged, at)?.end;
      const isTold = lane.told('resolved').some(({ row_id }) => row_id === end?.row_id);
      const isThisWrite = end?.type === 'merged' && graph.node(end.commit).tree === tree;
      if (whole.paths.length > 0 && isThisWrite && !isTold)
        yield `the conflict of ${merged} was resolved in silence`;
    }
  }
}

/** A commit that the lane had tested on, and that was force-pushed away, comes back only if someone insists. */
export function* purgedCommitsStayOut(lane: LaneRecord, sendings: Sending[]) {
  const { graph } = lane.site;
  for (const sending of landings(sendings)) {
    const { at, tip } = sending;
    for (const { row, head } of rowsBroughtBy(lane, sending)) {
      const purged = lane.runs.find(
        ({ base, beganAt }) =>
          beganAt < at && tip && !graph.contains(tip.tip, base) && graph.descendsFrom(head, base),
      );
      const held = lane
        .told('not_ready')
        .find(({ row_id, reason }) => row_id === row.id && reason.includes('force-pushed'));
      const requests = [...lane.askedFor(row, at), ...lane.all('labelled').filter(({ pr }) => pr === row.pr)];
      if (purged && !(held && requests.some(({ index }) => index > row.queuedAt && index < at)))
        yield `the write at ${at} brings back ${purged.base} with ${row.pr}`;
    }
  }
}

export function* noBypass(lane: LaneRecord, sendings: Sending[]) {
  for (const sending of sendings) {
    const { at, sent, mode } = sending;
    const rows = rowsBroughtBy(lane, sending).map(({ row }) => row);
    const prs = [...rows.map(({ pr }) => pr), ...(sent.write.call === 'merge' ? [sent.write.pr] : [])];
    for (const pr of prs) {
      const readings = sending.freshReadings(pr);
      if (!readings.some(({ unmet }) => unmet.length === 0)) {
        yield `the write at ${at} follows no fresh reading of ${pr} as ready (unmet: ${readings.at(-1)?.unmet.join()})`;
      }
    }
    const urgent = (row: RowRecord) =>
      lane.site.pulls.get(row.pr)?.wasUrgent || lane.askedFor(row, at).some(({ request }) => request.urgent);
    if (lane.isPaused(at) && !rows.every(urgent)) yield `the write at ${at} was sent in a pause`;
    const { forge, policy } = lane.site.setup;
    const method = mode === 'batch_pr' && policy.mergeMethod === 'squash' ? 'linear' : policy.mergeMethod;
    if (sent.write.call === 'merge' && sent.write.method !== method)
      yield `the merge at ${at} is by ${sent.write.method}`;
    if (mode === 'push' && forge && policy.landing !== 'push')
      yield `the push at ${at} goes around the forge`;
  }
  for (const { write, index } of lane.all('sent')) {
    if (write.call !== 'push' || write.branch.startsWith('lane/')) continue;
    const forward = write.from && write.to && lane.site.graph.descendsFrom(write.to, write.from);
    if (!forward) yield `the push at ${index} would rewrite ${write.branch}`;
  }
}

export function* doubtMeansNo(lane: LaneRecord, sendings: Sending[]) {
  for (const event of lane.told('gate')) {
    const run = lane.runs.find(({ run }) => run === event.run_id);
    const passed = lane
      .all('suite passed')
      .some(
        ({ gate, inputs, index }) => gate === event.gate && inputs === run?.inputs && index < event.index,
      );
    if (event.result === 'green' && !(passed && run?.result === 'green')) {
      yield `${event.run_id} was called green, though the suite did not pass`;
    }
  }
  for (const earlier of landings(sendings).filter(({ mode }) => mode !== 'push')) {
    const outcome = lane.all('answered').find(({ write }) => write === earlier.sent.write)?.outcome;
    if (outcome !== undefined && outcome !== 'unconfirmed' && outcome !== 'merged') continue;
    const shownFrom = effectOf(lane, earlier)?.index ?? Infinity;
    const { write } = earlier.sent;
    const moved = lane.all('moved').find((entry) => entry.write === write && entry.branch !== 'main');
    const astray = moved && write.call === 'merge' && { pr: write.pr, index: moved.index };
    const tookEffectAt = moved?.index ?? shownFrom;
    for (const { at, sent, tip } of landings(sendings).filter(({ at }) => at > earlier.at)) {
      const shown =
        tip &&
        (tip.index > shownFrom || earlier.heads.every((head) => lane.site.graph.contains(tip.tip, head)));
      // One that went to another branch is accounted for by the alert that it raised, or by a reading of its PR.
      const alerted =
        outcome === 'merged' &&
        lane.told('tree_mismatch').some(({ index }) => earlier.at < index && index < at);
      const seenAstray = lane
        .all('read pull')
        .some(({ index, shown: { pr } }) => astray && pr === astray.pr && astray.index < index && index < at);
      // A PR that someone else has merged cannot be merged again.
      const seenMerged =
        write.call === 'merge' &&
        outcome !== 'merged' &&
        lane.site.pulls.get(write.pr)?.state === 'merged' &&
        lane
          .all('read pull')
          .some(
            ({ index, shown: { pr, open } }) =>
              pr === write.pr && !open && earlier.at < index && index < Math.min(at, tookEffectAt),
          );
      // How long the daemon was down is known only from the wall clock, and a step is noted with the next event.
      const skipped = lane
        .all('stepped')
        .some(
          ({ index, byMs }) =>
            byMs > 0 &&
            index > (lane.all('event').findLast((event) => event.index < earlier.at)?.index ?? 0) &&
            lane.all('boot').some((boot) => Math.max(index, earlier.at) < boot.index && boot.index < at),
        );
      if (
        !shown &&
        !alerted &&
        !seenAstray &&
        !seenMerged &&
        !skipped &&
        sent.atMs < earlier.sent.atMs + DOUBT_MS
      ) {
        yield `the write at ${at} was sent while the merge sent at ${earlier.at} could still happen`;
      }
    }
  }
}
