import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { openEngine } from '../../src/daemon/open-engine.ts';
import { systemClock } from '../../src/daemon/system-clock.ts';
import { createSecrets } from '../../src/domain/redaction.ts';
import { cliPath, recordingLogger, scratchDir, until } from '../support/basics.ts';
import { daemonSite, startProcess } from '../support/daemon.ts';
import { createGitHubWorld } from '../support/forges/github.ts';
import { engineSettings, laneSettings, NO_BROKEN_FILES } from '../support/lane.ts';
import { card, expectReadable, useChromium } from '../support/pages.ts';
import { createWorld } from '../support/sim/world.ts';
import { addressIn, ask, serveDashboard } from '../support/web.ts';

vi.setConfig({ testTimeout: 300_000 });

const visit = useChromium();
const MARKUP = '<img src=x onerror=alert(1)>';

test('a search is watched live, from the gate to the culprit, and markup stays text', async ({
  onTestFinished,
}) => {
  const forge = await createGitHubWorld();
  const pulls = [];
  for (const files of [{ a: '' }, { BROKEN_totals: '' }, { c: '' }]) pulls.push(await forge.open({ files }));
  const title = `${MARKUP} ${'unbroken'.repeat(20)}`;
  forge.state.pulls.get(pulls[1].pr).title = title;
  const dir = scratchDir();
  writeFileSync(join(dir, 'hold'), '');
  const lane = laneSettings(forge.access, dir, { strategy: 'bisect', check: NO_BROKEN_FILES });
  const gates = lane.gates.map((gate) => ({
    ...gate,
    settings: { ...gate.settings, command: `echo '${MARKUP}'\n${gate.settings.command}` },
  }));
  const engine = await openEngine(engineSettings(join(dir, 'state'), [{ ...lane, gates }]), {
    mode: 'serve',
    logger: recordingLogger(),
    secrets: createSecrets(),
    env: process.env,
  });
  onTestFinished(() => engine.stop());
  const { url } = await serveDashboard(engine, systemClock);
  await engine.start();
  const page = await visit(url);
  await page.getByText('The queue is empty').waitFor();
  await expectReadable(page, 'empty');

  await engine.lane().enqueue(
    pulls.map(({ pr }) => ({ pr })),
    'pushed',
  );

  await card(page, 'Slots').locator('.output', { hasText: MARKUP }).waitFor();
  expect(await page.locator('[aria-current=step]').textContent()).toBe('gate');
  await card(page, 'Queue').getByText(title).waitFor();
  expect(await card(page, 'Queue').locator('.name').nth(1).textContent()).toBe(`#2 ${title}`);
  await expectReadable(page, 'gating');

  const log = await visit(`${url}#lane=app&run=run-1`);
  await card(log, 'Gate log').getByText('still running').waitFor();
  rmSync(join(dir, 'hold'));
  await card(log, 'Gate log').getByText('failed=BROKEN_totals').waitFor();
  await log.getByRole('status').getByText('red').waitFor();
  await expectReadable(log, 'run');

  await engine.lane().settled();
  await page.getByText('idle').waitFor();
  await page.getByText('#2 broke the gate').waitFor();
  const drawn = await page
    .locator('.trees')
    .first()
    .evaluate((table) =>
      [...table.querySelectorAll('thead a')].map((head, column) => ({
        told: head.ariaLabel.split(',')[0],
        prs: [...table.tBodies[0].rows].flatMap((row, index) =>
          row.cells[column + 1].textContent ? [index + 1] : [],
        ),
      })),
    );
  const runs = engine.events.read({ after: 0, limit: 1000 }).filter((event) => event.type === 'gate');
  expect(drawn.length).toBeGreaterThan(3);
  expect(drawn).toEqual(
    runs.slice(0, drawn.length).map(({ run_id, result, prs }) => ({ told: `${run_id}: ${result}`, prs })),
  );
  await card(page, 'Recent landings').getByText(forge.tree().slice(0, 10)).waitFor();
  await expectReadable(page, 'settled');

  await card(page, 'Did not land').getByRole('link').click();
  await card(page, 'Gate log').getByText(MARKUP).waitFor();
  expect(page.url()).toBe(`${url}#lane=app&pr=2`);
  expect(await page.getByRole('heading', { level: 1 }).textContent()).toBe(`#2 ${title}`);
  expect(await card(page, 'Events').locator('.badge').allTextContents()).toEqual(['queued', 'failed']);
  expect(await page.locator('main img').count()).toBe(0);
  await expectReadable(page, 'row');
});

test('among 10,000 rows, one is found and opened by keyboard alone', async () => {
  const world = await createWorld({ gate: () => ({ durationMs: 1e9, tests: [] }) });
  const prs = Array.from({ length: 10_000 }, (_, index) => `topic/${index + 1}`);
  for (const pr of prs) world.branch(pr);
  await world.clock.finish(world.queue(...prs));
  await world.clock.runUntil(() => Boolean(world.lane.status(0).batches[0]?.run_id));
  const page = await visit((await serveDashboard(world.engine, world.clock)).url);
  await page.getByText('Page 1 of 1,000').waitFor();
  expect(await page.locator('*').count()).toBeLessThan(1000);
  await expectReadable(page, 'long');

  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await page.keyboard.type('topic/9876');
  await page.locator('.queue').getByText('9,876').waitFor();
  await page.keyboard.press('Tab');
  // An update must leave the focus where it is.
  world.lane.pause('for the release');
  await world.clock.advance(1000);
  await page.getByText('Paused:').waitFor();
  await page.keyboard.press('Enter');
  await card(page, 'Where it stands').getByText('the lane is paused').waitFor();
  expect(page.url()).toContain('#lane=app&pr=topic%2F9876');
  await page.locator('main:focus').waitFor();

  await page.goBack();
  expect(await page.getByRole('searchbox').inputValue()).toBe('topic/9876');
  await page.getByRole('searchbox').fill('');
  await page.getByRole('button', { name: 'Last' }).press('Enter');
  await page.getByRole('link', { name: 'topic/10000' }).waitFor();
});

test('the page shows each lane and its alerts, pages a long log, and outlives a restart', async () => {
  const site = daemonSite();
  const configure = (listen: string) => {
    const gate = { command: 'seq 100000', sandbox: 'none' };
    const lanes = { app: { repo: site.origin.path, gate }, gone: { repo: join(site.dir, 'gone.git'), gate } };
    writeFileSync(site.configFile, JSON.stringify({ min_free_disk: '1MiB', dashboard: { listen }, lanes }));
  };
  configure('0');
  const head_sha = site.origin.branch('feature');
  const first = await site.start();
  const url = addressIn(first.stderr, 'dashboard');
  for (const lane of ['app', 'gone'])
    await first.call('lane.batch', { lane, rows: [{ pr: 'feature', head_sha }] });
  await first.event('merged');

  const page = await visit(`${url}#lane=nowhere`);
  await page.getByText('No such lane').waitFor();
  await page.getByRole('link', { name: /gone.*1 alert/ }).click();
  await page.getByText('The lane is blocked (remote)').waitFor();
  await until(async () => (await page.title()) === 'Alert · gone · merge-lane');
  await expectReadable(page, 'alert');

  await page.goto(`${url}#lane=app&pr=feature`);
  const output = page.getByRole('group', { name: 'Output' });
  await output.getByText(/99999\s100000/).waitFor();
  expect((await output.textContent()).length).toBeLessThan(70_000);
  await page.getByRole('button', { name: 'Start' }).click();
  await output.getByText(/^1\s2\s3\s/).waitFor();

  await page.goto(`${url}#lane=app`);
  await card(page, 'Recent landings').getByText('feature').waitFor();
  await first.kill();
  await page.getByText('What you see may be out of date').waitFor();
  configure(new URL(url).port);
  await (await site.start()).call('lane.pause', { lane: 'app', reason: 'after the restart' });
  await page.getByText('after the restart').waitFor();
  expect(await page.getByText('out of date').count()).toBe(0);
  expect(await card(page, 'Recent landings').textContent()).toContain('feature');
});

test('a stalled lane shows on the page and in the metrics', async () => {
  const world = await createWorld({
    gate() {
      world.branch('main', [`pushed/${world.runs.length}`]);
      return { durationMs: 1000, tests: [] };
    },
  });
  world.branch('feature');
  await world.clock.finish(world.queue('feature'));
  await world.clock.runUntil(() => world.eventsOf('stalled').length > 0);
  const { url } = await serveDashboard(world.engine, systemClock);

  const page = await visit(url);
  await page.getByText('Nothing is landing').waitFor();
  await page.getByText('main keeps moving').waitFor();
  expect((await ask(`${url}metrics`)).body).toContain('merge_lane_alerts{lane="app",type="stalled"} 1');
});

test("the inspector's page hands events to a stand-in for Stately's", async () => {
  const site = daemonSite();
  site.origin.branch('feature');
  const daemon = site.command(['serve', '--inspect', '0']);
  await daemon.says('Listening on');
  const standIn = `<p></p><script>
    addEventListener('message', ({ data }) => document.querySelector('p').append(data.snapshot?.value ?? '', ' '));
  </script>`;
  const url = addressIn(daemon.stderr, 'inspector');
  const page = await visit(url, {}, { 'https://stately.ai/inspect': standIn });
  await Promise.all([
    page.waitForResponse(`${url}events`),
    page
      .frameLocator('iframe')
      .locator('p')
      .evaluate(() => parent.postMessage({ type: '@statelyai.connected' }, '*')),
  ]);
  await (await site.client()).call('lane.batch', { rows: [{ pr: 'feature' }] });
  const heard = page.frameLocator('iframe').getByText('settled');
  expect(await heard.textContent()).toMatch(/gate.*land.*verify/);
});

test('on a terminal, the demo waits for its viewer, and stays until Ctrl-C', async () => {
  const command = `exec "${process.execPath}" "${cliPath}" demo --dashboard`;
  const demo = startProcess('script', ['-qec', command, '/dev/null'], {
    env: { TMPDIR: scratchDir(), SHELL: '/bin/sh' },
  });
  await demo.says('begins when you open it');
  const page = await visit(addressIn(demo.stdout, 'dashboard'));
  await page.locator('[aria-current=step]', { hasText: 'gate' }).waitFor();
  await demo.says('The outcome is right');
  await demo.says('until you press Ctrl-C');

  await page.reload();
  await page.getByText('faster-totals broke the gate').waitFor();
  await card(page, 'Flaky tests').getByText('the price cache answers in time').waitFor();
  await card(page, 'Flaky tests').getByText('came in with').waitFor();
  await expectReadable(page, 'demo');
  await page.getByRole('link', { name: 'a probe: red' }).first().click();
  await page.getByText('Probe of').waitFor();
  demo.child.stdin.write('\x03');
  expect(await demo.exited).toBe(0);
});
