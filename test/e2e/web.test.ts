import { expect, test } from 'vitest';
import { createMachine } from 'xstate';
import { batchMachine } from '../../machines/batch.ts';
import { toMermaid } from '../../machines/diagram.ts';
import { createUser } from '../support/command.ts';
import { daemonSite } from '../support/daemon.ts';
import { addressIn, ask, listen } from '../support/web.ts';

test('serve shows a real batch to the inspector, the dashboard and Prometheus, and stops with pages open', async () => {
  const gate = { command: "printf '\\033[32mall good\\033[0m\\n'" };
  const site = daemonSite({ config: { dashboard: { listen: 0 } }, gate });
  site.origin.branch('feature');
  const daemon = site.command(['serve', '--inspect', '0']);
  await daemon.says('Listening on');
  const [dashboard, inspector] = ['dashboard', 'inspector'].map((name) => addressIn(daemon.stderr, name));
  const [page, actors] = [await listen(`${dashboard}live`), await listen(`${inspector}events`)];

  await (await site.client()).call('lane.batch', { rows: [{ pr: 'feature' }] });
  const steps = () =>
    actors
      .all('message')
      .filter(({ type, snapshot }) => type === '@xstate.snapshot' && snapshot.value)
      .map(({ event, snapshot }) => `${event.type.replace(/^xstate\.(\w+).*/, '$1')} → ${snapshot.value}`);
  await actors.latest('message', () => steps().includes('settle → settled'));
  expect(steps()).toEqual([
    'init → fetch',
    'done → merge',
    'done → gate',
    'run.started → gate',
    'done → judge',
    'land → land',
    'done → verify',
    'done → judge',
    'settle → settled',
  ]);
  const { definition } = actors.all('message').find(({ name }) => name === 'batch-1');
  expect(Object.keys(JSON.parse(definition).states).sort()).toEqual(Object.keys(batchMachine.states).sort());

  const { landings } = await page.latest('history', (history) => history.landings[0]?.certificate);
  expect(landings).toMatchObject([{ prs: ['feature'], commit: site.origin.tip(), tree: site.origin.tree() }]);
  expect(JSON.parse((await ask(`${dashboard}log?run=run-1`)).body).text).toContain('all good\n');
  expect((await ask(`${dashboard}log?run=../lane`)).status).toBe(404);
  expect((await ask(`${dashboard}log?run=run-1&line=x`)).status).toBe(400);
  expect((await ask(`${dashboard}metrics`)).body).toContain('merge_lane_wait_seconds_count{lane="app"} 1');

  const rival = daemonSite({ config: { dashboard: { listen: new URL(dashboard).port } } });
  expect(await rival.cli('serve', '--inspect', '0')).toMatchObject({
    code: 64,
    stderr: expect.stringMatching(/The dashboard cannot listen .* the port is in use/),
  });
  expect(await daemon.kill()).toBe(0);
});

test('the exported chart has the states, arrows and guards of the one that runs', async () => {
  const { stdout } = await createUser().run(['chart', '--format', 'json']);
  expect(toMermaid(createMachine(JSON.parse(stdout)))).toBe(toMermaid(batchMachine));
});
