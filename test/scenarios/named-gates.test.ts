import { expect, test } from 'vitest';
import { createWorld, type Script, type WorldOptions } from '../support/sim/world.ts';

const RUN_MS = 60_000;
const GATES = ['api', 'web', 'cli'].map((name) => ({
  name,
  inputs: [`/${name}/`, ...(name === 'cli' ? [] : ['/lib/'])],
}));

type Request = Parameters<WorldOptions['gate']>[0];

/** Three gates, of which two share `lib`. A gate fails on `<folder>/bad` among its inputs, unless `<folder>/fix` is there too. */
async function monorepo({
  script = (_run: Request): Partial<Script> => ({}),
  warm = true,
  k = 3,
  policy = {},
  probes = false,
} = {}) {
  const world = await createWorld({
    k,
    probes,
    policy: { gates: GATES, ungated: ['/docs/'], pollIntervalMs: 1000 * RUN_MS, ...policy },
    gate: (run) => ({
      durationMs: run.probe ? RUN_MS / 10 : RUN_MS,
      tests: ['api', 'web', 'cli', 'lib'].filter(
        (folder) => run.holds(`${folder}/bad`) && !run.holds(`${folder}/fix`),
      ),
      ...script(run),
    }),
  });
  /** Each PR is named by the paths that it edits. */
  const send = (...prs: string[]) => {
    for (const pr of prs) world.branch(pr, pr.split('+'));
    return world.clock.finish(world.queue(...prs));
  };
  const land = async (...prs: string[]) => {
    await send(...prs);
    await world.settle(100 * RUN_MS);
    expect(world.problems).toEqual([]);
  };
  if (warm) await land('first');
  const [from, startMs] = [world.events.length, world.clock.nowMs()];
  const since = <Type extends Parameters<typeof world.eventsOf>[0]>(type: Type) =>
    world.eventsOf(type).filter(({ seq }) => seq > from);
  return Object.assign(world, {
    send,
    land,
    since,
    ran: () => since('gate').map(({ gate, prs, result }) => `${gate} [${prs.join()}] ${result}`),
    merged: () => since('merged').map(({ pr }) => pr),
    elapsedRuns: () => Math.round((world.clock.nowMs() - startMs) / RUN_MS),
    push(path: string) {
      world.branches.set('main', world.graph.edit(world.branches.get('main')!, path));
      world.lane.wake();
    },
  });
}

test('a new lane runs every gate once, on the base if no PR touches it', async () => {
  const lane = await monorepo({ warm: false });
  await lane.land('api/1');
  expect(lane.ran().sort()).toEqual(['api [api/1] green', 'cli [] green', 'web [] green']);
  expect([lane.merged(), lane.elapsedRuns()]).toEqual([['api/1'], 1]);
});

test('only the gates that the PRs touch run, side by side, each with its own PRs', async () => {
  const lane = await monorepo();
  await lane.land('api/1', 'lib/1', 'web/1');
  expect(lane.ran().sort()).toEqual(['api [api/1,lib/1] green', 'web [lib/1,web/1] green']);
  expect([lane.merged(), lane.elapsedRuns()]).toEqual([['api/1', 'lib/1', 'web/1'], 1]);
  const gates = lane.lane.certificate(lane.since('certified').at(-1)!.tree)?.gates;
  expect(gates?.map(({ gate, state }) => `${gate} ${state}`)).toEqual(['api ran', 'web ran', 'cli reused']);
  expect(gates?.at(-1)?.run_id).toBe(lane.eventsOf('gate').find(({ gate }) => gate === 'cli')?.run_id);
});

test('a PR of ungated paths lands with no run, also after a restart', async () => {
  const lane = await monorepo();
  await lane.restart();
  await lane.land('docs/1');
  expect([lane.merged(), lane.ran()]).toEqual([['docs/1'], []]);
  expect((await lane.clock.finish(lane.lane.audit(1))).tip_certified).toBe(true);
});

test.each(['adaptive', 'bisect'])('under %s, a red suspects only the rows of its gate', async (strategy) => {
  const lane = await monorepo({ policy: { strategy } });
  await lane.land('cli/1', 'web/1', 'api/bad', 'lib/1', 'web/2');
  expect(lane.since('failed')).toMatchObject([
    { pr: 'api/bad', gate: 'api', tests: ['api'], tested_with: ['lib/1'] },
  ]);
  expect(lane.merged().map(String).sort()).toEqual(['cli/1', 'lib/1', 'web/1', 'web/2']);
  expect(lane.since('gate').filter(({ gate }) => gate === 'cli')).toHaveLength(1);
});

test('a culprit that breaks two gates is searched for in one', async () => {
  const lane = await monorepo();
  await lane.land('lib/1', 'lib/2', 'lib/bad', 'lib/3');
  const [{ gate, pr }] = lane.since('failed');
  expect([pr, lane.merged()]).toEqual(['lib/bad', ['lib/1', 'lib/2', 'lib/3']]);
  expect(lane.since('gate').filter((run) => run.gate !== gate && run.result === 'red')).toHaveLength(1);
});

test('probes run in the gate that was red', async () => {
  const lane = await monorepo({ probes: true });
  await lane.land('lib/1', 'web/bad', 'web/1');
  expect(new Set(lane.since('probe').map(({ gate }) => gate))).toEqual(new Set(['web']));
  expect(lane.since('failed')).toMatchObject([{ pr: 'web/bad', gate: 'web' }]);
});

test('a row does not wait for a slow gate that it does not touch', async () => {
  const lane = await monorepo({
    script: ({ holds }) => (holds('web/slow') ? { durationMs: 20 * RUN_MS } : {}),
  });
  await lane.send('web/slow', 'api/1');
  await lane.clock.runUntil(() => lane.merged().length > 0, 100 * RUN_MS);
  expect([lane.merged(), lane.elapsedRuns()]).toEqual([['api/1'], 1]);
  await lane.settle(100 * RUN_MS);
  expect(lane.ran()).toEqual(['api [api/1] green', 'web [web/slow] green']);
});

test('a flake reruns one gate, and is recorded for that gate', async () => {
  let flakes = 1;
  const lane = await monorepo({
    script: ({ gate, holds }) =>
      gate === 'web' && holds('lib/1') && flakes-- > 0 ? { tests: ['timing'] } : {},
  });
  await lane.land('lib/1');
  expect(lane.ran().sort()).toEqual(['api [lib/1] green', 'web [lib/1] green', 'web [lib/1] red']);
  expect(lane.since('flake')).toMatchObject([{ gate: 'web', test: 'timing' }]);
  expect(lane.lane.flakes()).toMatchObject([{ gate: 'web', test: 'timing', count: 1 }]);
});

test('two PRs that fail only together are parted, and the later one is blamed', async () => {
  const lane = await monorepo({
    script: ({ gate, holds }) =>
      gate === 'api' && holds('lib/1') && holds('lib/2') ? { tests: ['both'] } : {},
  });
  await lane.land('lib/1', 'lib/2');
  expect([lane.merged().length, lane.since('failed').length]).toEqual([1, 1]);
});

test.each([
  ['docs/x', ['api [api/1] green']],
  ['cli/x', ['api [api/1] green', 'cli [] green']],
  ['api/x', ['api [api/1] cancelled', 'api [api/1] green']],
])('an outside push to %s costs only the gate that it touches', async (path, runs) => {
  const lane = await monorepo();
  await lane.send('api/1');
  await lane.clock.advance(RUN_MS / 2);
  lane.push(path);
  await lane.settle(100 * RUN_MS);
  expect([lane.ran(), lane.merged()]).toEqual([runs, ['api/1']]);
});

test('a base that is red in one gate holds back only the rows that touch it, until one mends it', async () => {
  const lane = await monorepo();
  lane.push('api/bad');
  await lane.send('api/1', 'lib/1', 'web/1', 'docs/1');
  await lane.clock.advance(20 * RUN_MS);
  expect(lane.merged().map(String).sort()).toEqual(['docs/1', 'web/1']);
  expect(lane.lane.status().alerts).toMatchObject([{ type: 'develop_red', gate: 'api' }]);
  expect(lane.lane.row('lib/1').reason).toContain('red in the gate api');
  expect(lane.lane.row('web/1').gates?.map(({ state }) => state)).toEqual(['red', 'ran', 'reused']);
  expect([lane.since('certified'), (await lane.clock.finish(lane.lane.audit(1))).tip_certified]).toEqual([
    [],
    false,
  ]);

  await lane.restart();
  await lane.land('api/fix');
  expect(lane.merged().slice(2)).toEqual(['api/fix', 'api/1', 'lib/1']);
  expect([lane.since('failed'), lane.lane.status().alerts]).toEqual([[], []]);
  expect(lane.since('develop_green')).toMatchObject([{ gate: 'api' }]);
});

test('one red on the base excuses no gate', async () => {
  const lane = await monorepo({ k: 1 });
  lane.push('api/bad');
  await lane.send('web/1');
  await lane.clock.runUntil(() => lane.merged().length > 0, 100 * RUN_MS);
  expect(lane.ran()).toEqual(['web [web/1] green', 'api [] red', 'api [] red']);
});

test('a steady stream of PRs to the library does not keep the first from landing', async () => {
  const lane = await monorepo({ k: 1 });
  for (let pr = 1; lane.merged().length === 0 && pr < 30; pr++) {
    await lane.send(`lib/${pr}`);
    await lane.clock.advance(RUN_MS / 3);
  }
  expect([lane.merged()[0], lane.elapsedRuns()]).toEqual(['lib/1', 2]);
});

test('each gate learns its own length, and a row is estimated by the gates that it touches', async () => {
  const lane = await monorepo({ script: ({ gate }) => (gate === 'web' ? { durationMs: 10 * RUN_MS } : {}) });
  await lane.send('api/1', 'web/1');
  await lane.clock.advance(1000);
  const runsLeft = (pr: string) =>
    Math.round((Date.parse(lane.lane.row(pr).eta!) - lane.clock.nowMs()) / RUN_MS);
  expect([runsLeft('api/1'), runsLeft('web/1')]).toEqual([1, 10]);
});

test('`plan` says which gates would run', async () => {
  const lane = await monorepo();
  lane.branch('lib/1');
  const { candidate } = await lane.clock.finish(lane.lane.plan([{ pr: 'lib/1' }]));
  expect(candidate).toMatchObject({
    certified: false,
    gates: [{ state: 'needed' }, { state: 'needed' }, { state: 'reused' }],
  });
});
