import { readdirSync, readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { LaneEvent } from '../../src/domain/events.ts';
import { simulate } from './simulate.ts';
import { traceOf } from './trace.ts';
import { ARRIVALS, DISTURBANCES } from './world/acts.ts';
import type { Entry } from './world/journal.ts';
import { FAULT_RATES } from './world/setup.ts';
import { OUTAGES } from './world/site.ts';

const SEEDS = 200;
const MOST_SEEDS = 1000;

const violations: string[] = [];
/** In how many histories each thing happened. */
const reached = new Map<string, number>();

function namesOf(entry: Entry, index: number, journal: Entry[]) {
  const last = (fits: (other: Entry) => boolean) =>
    journal.findLast((other) => other.index < index && fits(other));
  if (entry.kind === 'crash') {
    const step = last(
      (other) => other.kind === 'sent' || (other.kind === 'event' && other.event.type !== 'merged'),
    );
    const next = journal.find((other) => other.index > index && other.kind === 'sent');
    return [step, next].every((sent) => sent?.kind === 'sent' && sent.write.call === 'merge')
      ? ['crash between two merges']
      : [];
  }
  if (entry.kind === 'moved' && entry.write) {
    const since = last(
      (other) => other.kind === 'boot' || (other.kind === 'sent' && other.write === entry.write),
    );
    return since?.kind === 'boot' ? ['write after a restart'] : [];
  }
  if (entry.kind === 'act' || entry.kind === 'fault') return [entry.what];
  if (entry.kind === 'answered') return [`${entry.write.call} ${entry.outcome}`];
  if (entry.kind !== 'event') return [];
  const { event } = entry;
  if (event.type !== 'failed') return [event.type];
  const byProbe = last(
    (other) => other.kind === 'run began' && other.run === event.run_id && other.probe !== null,
  );
  return ['failed', `failed ${event.kind}`, ...(byProbe ? ['failed by probes'] : [])];
}

const OFTEN = [
  ...Object.keys(ARRIVALS),
  ...LaneEvent.options.map((option) => option.shape.type.value),
  ...['adaptive', 'bisect', 'serialized'].flatMap((name) => [`${name} on git`, `${name} on a forge`]),
  ...['auto', 'per_pr', 'batch_pr', 'push'].map((mode) => `landing ${mode}`),
  ...['merge', 'squash'].flatMap((method) =>
    ['per_pr', 'batch_pr', 'push'].map((mode) => `${method} by ${mode}`),
  ),
  ...['all', 'first', 'none', 'shared', 'random'].map((names) => `names ${names}`),
  ...['honest', 'names nothing', 'always green', 'always red'].map((probe) => `probe ${probe}`),
  'timeout auto',
  ...['plain', 'named', 'ungated'].map((layout) => `layout ${layout}`),
  ...['checks', 'scripted'].map((gate) => `gate ${gate}`),
  ...['tests', 'timeout', 'conflict', 'refused', 'by probes'].map((kind) => `failed ${kind}`),
  ...['merged', 'unconfirmed', 'busy', 'refused'].map((outcome) => `merge ${outcome}`),
  ...['pushed', 'unconfirmed', 'rejected'].map((outcome) => `push ${outcome}`),
];
const AT_LEAST_ONCE = [
  ...Object.keys({ ...DISTURBANCES, ...FAULT_RATES }),
  ...OUTAGES.map((outage) => `${outage} outage`),
  'crash between two merges',
  'write after a restart',
];

function unreached() {
  const rarerThan = (least: number, names: string[]) =>
    names.filter((name) => (reached.get(name) ?? 0) < least);
  return [...rarerThan(5, OFTEN), ...rarerThan(1, AT_LEAST_ONCE)];
}

beforeAll(async () => {
  // Any change to the engine deals each seed another history, so a rare path may take a few more to reach.
  for (let seed = 1; seed <= SEEDS || (seed <= MOST_SEEDS && unreached().length > 0); seed++) {
    const { world, violations: found } = await simulate(seed);
    violations.push(...found.map((violation) => `seed ${seed}: ${violation}`));
    const landed = world.journal.some((entry) => entry.kind === 'event' && entry.event.type === 'merged');
    const setups = world.setup.lanes.flatMap(({ policy, forge, gate, suite, layout }) => [
      `layout ${layout}`,
      `names ${suite.names}`,
      `probe ${suite.probe}`,
      `timeout ${suite.timeout}`,
      `${policy.strategy} on ${forge ? 'a forge' : 'git'}`,
      `landing ${policy.landing}`,
      `${policy.mergeMethod} by ${policy.landing}`,
      `gate ${gate}`,
    ]);
    for (const name of new Set([...world.journal.flatMap(namesOf), ...(landed ? setups : [])])) {
      reached.set(name, (reached.get(name) ?? 0) + 1);
    }
  }
}, 600_000);

test(`${SEEDS} seeded histories keep every promise (replay one: npm run simulate -- --seed N)`, () => {
  expect(violations).toEqual([]);
});

test('the histories reach every fault, act, event and configuration', () => {
  expect(unreached()).toEqual([]);
});

test('a seed replays exactly', async () => {
  const [first, second] = [await simulate(7), await simulate(7)];
  expect(traceOf(second.world, true)).toBe(traceOf(first.world, true));
});

test("the checker takes only types from the product, and the events' schema", () => {
  const dir = new URL('checker/', import.meta.url);
  const source = readdirSync(dir)
    .map((file) => readFileSync(new URL(file, dir), 'utf8'))
    .join('\n');
  const imports = source.match(/^import (?!type)[^;]*\/src\/[^;]*;/gm);
  expect(imports).toEqual(["import { LaneEvent } from '../../../src/domain/events.ts';"]);
});
