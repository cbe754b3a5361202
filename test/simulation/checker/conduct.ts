import { LaneEvent } from '../../../src/domain/events.ts';
import type { World } from '../world/world.ts';
import type { Sending } from './landings.ts';
import type { LaneRecord } from './record.ts';

// What the contract says of events, slots and the serialized lane.

const PROBES_PER_FAILURE = 30;

export function* eventsAreSound({ journal }: World) {
  const events = journal.flatMap((entry) => (entry.kind === 'event' ? [entry.event] : []));
  for (const [index, event] of events.entries()) {
    const parsed = LaneEvent.safeParse(event);
    if (!parsed.success) yield `event ${event.seq} does not fit its schema: ${parsed.error.message}`;
    if (event.seq !== index + 1) yield `event number ${index + 1} has seq ${event.seq}`;
  }
  const batches = Math.max(0, ...events.map(({ batch_id }) => Number(batch_id?.slice('batch-'.length) ?? 0)));
  for (let number = 1; number <= batches; number++) {
    const types = events.filter(({ batch_id }) => batch_id === `batch-${number}`).map(({ type }) => type);
    if (types.length === 0 || types.indexOf('outcome') !== types.length - 1) {
      yield `batch-${number} does not end with its one outcome: ${types.join()}`;
    }
  }
}

export function* nothingUnexpected({ journal }: World) {
  for (const entry of journal) if (entry.kind === 'problem') yield `at ${entry.index}: ${entry.what}`;
}

export function* atMostKGates({ journal, setup }: World) {
  const slots = new Map<string, number>();
  for (const entry of journal) {
    if (entry.kind === 'boot' && !entry.isReload) slots.clear();
    if (entry.kind === 'run ended') slots.delete(entry.run);
    if (entry.kind !== 'run began') continue;
    if (entry.slot >= setup.k || [...slots.values()].includes(entry.slot))
      yield `${entry.run} had no slot of its own`;
    slots.set(entry.run, entry.slot);
  }
}

export function* noRunStartsInADrain({ journal }: World) {
  let isDraining = false;
  for (const entry of journal) {
    if (entry.kind === 'boot' || entry.kind === 'draining') isDraining = entry.kind === 'draining';
    if (entry.kind !== 'run began') continue;
    if (isDraining && !entry.isResumed) yield `${entry.run} began in a drain`;
  }
}

export function* oneEventPerRun(lane: LaneRecord) {
  const events = lane.told('gate', 'probe');
  for (const { run, gate, tree, result, probe } of [...lane.runs, ...lane.probes]) {
    const told = events.filter(({ run_id }) => run_id === run);
    // A crash may lose a verdict.
    const fits = told.every(
      (event) =>
        event.type === (probe ? 'probe' : 'gate') &&
        event.tree === tree &&
        event.gate === gate &&
        [result, 'cancelled'].includes(event.result),
    );
    if (told.length !== 1 || !fits)
      yield `${run} was ${result}, and told as [${told.map((event) => event.result).join()}]`;
  }
}

/** A probe runs only tests that a whole run has named, none of which looks like an option, and probes come to an end. */
export function* probesFollowReds(lane: LaneRecord) {
  const reds = lane.told('gate').filter(({ result }) => result === 'red');
  for (const { run, probe, beganAt } of lane.probes) {
    const wasNamed = (test: string) =>
      reds.some(({ tests, index }) => index < beganAt && tests.includes(test));
    if (!probe?.length || probe.some((test) => test.startsWith('-') || test === 'gate' || !wasNamed(test)))
      yield `${run} was asked to probe [${probe?.join()}]`;
  }
  const named = reds.flatMap(({ tests }) => tests).length;
  if (lane.probes.length > PROBES_PER_FAILURE * named)
    yield `${named} failures took ${lane.probes.length} probes`;
}

export function* passedTreesAreNotRunAgain(lane: LaneRecord) {
  for (const { run, gate, tree, heads, beganAt } of lane.runs) {
    if (heads.length > 0 && lane.hasPassed(gate, tree, beganAt)) yield `${run} ran ${tree}, which had passed`;
  }
}

export function* oneFrontAndAuthorized(lane: LaneRecord, sendings: Sending[]) {
  if (lane.site.setup.policy.strategy !== 'serialized') return;
  const { graph } = lane.site;
  const validating = new Map<string, { row: number | undefined; gate: string | undefined }>();
  const isBesideOthers = ({ row, gate }: { row: number | undefined; gate: string | undefined }) =>
    [...validating.values()].some((other) => other.row !== row || other.gate === gate);
  for (const entry of lane.entries) {
    if (entry.kind === 'boot') validating.clear();
    if (entry.kind === 'run ended' || entry.kind === 'run called off') validating.delete(entry.run);
    if (entry.kind !== 'run began' || entry.commit === entry.base) continue;
    const heads = lane.mergedBetween(entry.base, entry.commit);
    const own = { row: lane.rowAt(heads[0]!, entry.index)?.id, gate: entry.gate };
    if (heads.length > 1 || isBesideOthers(own)) yield `${entry.run} validates a second PR beside the front`;
    validating.set(entry.run, own);
  }

  for (const { at, heads, tip, mode } of sendings) {
    const [head, ...more] = heads;
    const row = head && lane.rowAt(head, at);
    if (!row || !tip) continue;
    if (more.length > 0) yield `the write at ${at} lands several PRs`;
    if (mode !== 'collapse' && !graph.contains(head, tip.tip)) yield `${row.pr} was behind at ${at}`;
    const labelled = lane.all('labelled').some(({ pr, index }) => pr === row.pr && index < row.queuedAt);
    if (labelled || lane.askedFor(row, row.queuedAt).some(({ path }) => path === null)) continue;
    const bootedAt = lane.all('boot').findLast(({ index, isReload }) => index < at && !isReload)?.index ?? 0;
    const answer = lane.all('authorization').findLast(({ index }) => bootedAt < index && index < at);
    const valid = answer?.authorized && answer.pr === row.pr && answer.head === head;
    if (!valid) yield `the write at ${at} was not authorized`;
  }
}
