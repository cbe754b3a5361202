import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { createUser, jsonLines } from '../support/command.ts';
import { plainGit } from '../support/lane.ts';
import { createOrigin, git } from '../support/origin.ts';
import { card, expectReadable, useChromium } from '../support/pages.ts';
import { watchLanes } from '../support/watched-lanes.ts';
import { sourceOf, workspaceFiles } from '../support/workspace.ts';

vi.setConfig({ testTimeout: 300_000 });

const visit = useChromium();

test('the gates that `init` writes for an npm workspace run only what each PR can break, in the sandbox', async () => {
  const origin = createOrigin(workspaceFiles());
  const user = createUser();
  git(user.home, 'clone', '-q', origin.path, 'shop');
  const cwd = join(user.home, 'shop');
  const lane = (...args: string[]) => user.run(args, { cwd });
  expect((await lane('init', '--gates')).exitCode).toBe(0);
  appendFileSync(join(cwd, 'merge-lane.yaml'), 'k: 2\nmin_free_disk: 1MiB\n');
  expect((await lane('doctor')).stdout).toMatch(
    /no gate claims .*: \.npmrc, package-lock\.json, package\.json$/m,
  );

  async function land(name: string, files: Parameters<typeof origin.branch>[1]) {
    origin.branch(name, files);
    const events = jsonLines(
      (await lane('run', '--config', 'merge-lane.yaml', '--sandbox', 'bwrap', '--json', name)).stdout,
    );
    const gates = new Set(events.filter(({ type }) => type === 'gate').map(({ gate }) => gate));
    return { gates: [...gates].map(String).sort(), end: events.find(({ final }) => final) };
  }
  expect((await land('first', { 'docs/first.md': '' })).gates).toHaveLength(6);
  expect(await land('docs', { 'README.md': 'new' })).toMatchObject({ gates: [], end: { type: 'merged' } });
  expect(await land('mail', sourceOf('mail', true, 'new'))).toMatchObject({
    gates: ['mail'],
    end: { type: 'merged' },
  });
  expect(await land('tax', sourceOf('tax', true, 'new'))).toMatchObject({
    gates: ['api', 'tax'],
    end: { type: 'merged' },
  });
  expect((await land('bad', sourceOf('search', false))).end).toMatchObject({
    type: 'failed',
    gate: 'search',
    tests: ['search works'],
  });
  const undeclared = { 'packages/search/index.js': "export { default } from '../mail/index.js';\n" };
  expect((await land('undeclared', undeclared)).end).toMatchObject({
    type: 'failed',
    missing_inputs: ['packages/mail/index.js'],
  });
});

test('the dashboard shows which gates ran, and which run vouches for the others', async () => {
  const origin = createOrigin({ 'api/a': '', 'web/w': '' });
  origin.branch('pr', { 'api/a': 'new' });
  const { url, land } = await watchLanes([
    { access: plainGit(origin.path), gates: { api: ['/api/'], web: ['/web/'] } },
  ]);
  await land(['pr']);

  for (const [route, title] of [
    ['', 'Recent landings'],
    ['#lane=app&pr=pr', 'Gates'],
  ]) {
    const page = await visit(url + route);
    await card(page, title).getByText('Earlier runs vouch for 1 gate').click();
    const lines = await card(page, title).locator('.gates li').allInnerTexts();
    expect(lines.map((line) => line.replace(/\s+/g, ' '))).toEqual([
      'api ran in run-1',
      'web not run same inputs as run-2',
    ]);
    await expectReadable(page, `gates-${title}`);
  }
});
