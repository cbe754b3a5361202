import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openEngine } from '../../../src/daemon/open-engine.ts';
import { createSecrets } from '../../../src/domain/redaction.ts';
import { recordingLogger, scratchDir, until } from '../../support/basics.ts';
import { connectTo } from '../../support/forges/connect-world.ts';
import { createGitHubWorld } from '../../support/forges/github.ts';
import { createGitLabWorld } from '../../support/forges/gitlab.ts';
import { engineSettings, type LaneSetup, laneSettings } from '../../support/lane.ts';
import { POLLING } from './start.ts';

async function serve(...setups: ({ world; name: string } & LaneSetup)[]) {
  const outside = scratchDir();
  const lanes = setups.map(({ world, ...setup }) =>
    laneSettings(world.access, outside, { ...POLLING, ...setup }),
  );
  const engine = await openEngine(engineSettings(join(outside, 'state'), lanes), {
    mode: 'serve',
    logger: recordingLogger(),
    secrets: createSecrets(),
    env: process.env,
  });
  onTestFinished(() => engine.stop());
  await engine.start();
  const told = (type: string) =>
    engine.events
      .read({ after: 0, limit: 1000 })
      .flatMap((event) => (event.type === type && 'pr' in event ? [`${event.lane} ${event.pr}`] : []));
  return { engine, told };
}

test("a PR from one lane's branch into another's does not make its labelled PRs a stack", async () => {
  const world = await createGitHubWorld();
  await world.open({ branch: 'release' });
  const [fix, own] = [
    await world.open({ branch: 'fix', target: 'release' }),
    await world.open({ branch: 'own' }),
  ];
  for (const { pr } of [fix, own]) await world.label(pr, 'lane');
  const { told } = await serve(
    ...['main', 'release'].map((branch) => ({ world, name: branch, branch, label: 'lane' })),
  );
  await until(() => told('merged').length === 2);

  expect(told('queued').toSorted()).toEqual([`main ${own.pr}`, `release ${fix.pr}`]);
});

test("a command is answered only by the lane of its PR's branch", async () => {
  const world = await createGitHubWorld();
  await world.open({ branch: 'release' });
  const { pr, head } = await world.open({ branch: 'fix', target: 'release' });
  const { engine, told } = await serve(
    ...['main', 'release'].map((branch) => ({ world, name: branch, branch, commentCommands: true })),
  );
  await Promise.all(engine.lanes.map((lane) => lane.settled()));
  await world.comment(pr, `/lane merge ${head}`, 'maintainer');
  await until(() => told('merged').length === 1);

  expect(told('command')).toEqual([`release ${pr}`]);
});

test('a PR waits for one on another forge, goes on as soon as that lands, and is told of a cycle', async () => {
  const [app, lib] = [await createGitHubWorld(), await createGitLabWorld()];
  const urlOf = async (world, pr: number) => (await (await connectTo(world)).read(pr)).url;
  const needed = await lib.open();
  const { pr } = await app.open({ body: `Depends-On: ${await urlOf(lib, needed.pr)}` });
  await lib.describe(needed.pr, `Depends-On: ${await urlOf(app, pr)}`);
  const { engine, told } = await serve(
    { world: app, name: 'app', pollIntervalMs: 3_600_000 },
    { world: lib, name: 'lib' },
  );
  await engine.lane('app').enqueue([{ pr }], 'pushed');
  await until(async () => (await app.comments(pr)).join().includes('makes a cycle'));

  await lib.describe(needed.pr, '');
  await engine.lane('lib').enqueue([{ pr: needed.pr }], 'pushed');
  await until(() => told('merged').length === 2);
  expect(told('merged')).toEqual([`lib ${needed.pr}`, `app ${pr}`]);
});
