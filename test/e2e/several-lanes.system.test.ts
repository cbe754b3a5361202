import { writeFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { until } from '../support/basics.ts';
import { BROKEN_GATE, daemonSite } from '../support/daemon.ts';
import { createGitHubWorld } from '../support/forges/github.ts';

vi.setConfig({ testTimeout: 120_000 });

const SUITE = `seq 500; [ ! -e BROKEN ] || { echo 'not ok 1 - adds up'; echo '# expected 2, got 1'; seq 500; }; ${BROKEN_GATE}`;

/** Two lanes on one forge's repository, one on plain git, and one that stands aside. */
async function startLanes() {
  const [site, forge] = [daemonSite(), await createGitHubWorld()];
  const { repo, apiUrl, tokenFile } = forge.access;
  const gate = { command: SUITE, sandbox: 'none' };
  const onForge = { repo, forge: 'github', api_url: apiUrl, token_file: tokenFile, gate };
  const pulls = [await forge.open({ files: { BROKEN: '' } }), await forge.open(), await forge.open()];
  await forge.retarget(2, 'release');
  const lanes = {
    plain: { repo: site.origin.path, gate },
    main: onForge,
    release: { ...onForge, integration_branch: 'release' },
    aside: { repo: site.origin.path, integration_branch: 'other', strategy: 'direct' },
  };
  writeFileSync(site.configFile, JSON.stringify({ min_free_disk: '1MiB', lanes }));
  const daemon = await site.start();
  const page = `https://forge.example/${repo
    .split('/')
    .slice(-2)
    .join('/')
    .replace(/\.git$/, '')}/pull`;
  return { site, forge, daemon, urls: pulls.map(({ pr }) => `${page}/${pr}`) };
}

test("a PR's URL finds its lane, and every lane is paused and resumed at once", async () => {
  const { site, daemon, urls } = await startLanes();
  expect((await site.cli('pause', '--all', 'CI', 'is down')).stdout).toContain(
    'Paused plain, main, release.',
  );
  expect(await site.cli('pause', '--all', '--lane', 'main')).toMatchObject({ code: 64 });
  await expect(daemon.call('lane.resume', { all: true, lane: 'main' })).rejects.toMatchObject({
    code: 'invalid_params',
  });

  const queued = await site.cli('enqueue', ...urls, 'https://forge.example/some/other/pull/1', '--json');
  expect(JSON.parse(queued.stdout)).toMatchObject({
    accepted: [
      { pr: 1, lane: 'main' },
      { pr: 3, lane: 'main' },
      { pr: 2, lane: 'release' },
    ],
    ignored: [{ code: 'unknown_lane', reason: expect.stringContaining('add a lane for that repository') }],
  });
  expect((await site.cli('status')).stdout).toMatch(
    /POS +PR +AUTHOR .* ETA +WHY\n +1 +#1 +maintainer .*\n +2 +#3 /,
  );
  expect((await site.cli('status', urls[2])).stdout).toContain('by maintainer, position 2');
  expect((await site.cli('dequeue', urls[2])).stdout).toBe('Dequeued #3.\n');
  expect((await site.cli('status', '3')).stderr).toContain('Add --lane NAME');

  expect((await site.cli('resume', '--all')).stdout).toBe('Resumed plain, main, release.\n');
  expect(await daemon.event('merged', 2)).toMatchObject({ lane: 'release' });
});

test("the terminal and the PR show the failure, and the daemon's log tells the story", async () => {
  const { site, forge, daemon, urls } = await startLanes();
  const cause = '| not ok 1 - adds up\n| # expected 2, got 1\n';
  expect(await site.cli('enqueue', urls[0], '--wait')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(cause),
  });
  expect((await site.cli('status', urls[0])).stdout).toContain('  | # expected 2, got 1\n');
  expect((await site.cli('logs', urls[0], '--failure')).stdout).toMatch(
    /^498\n499\n500\nnot ok 1 - adds up\n[^]*BROKEN\n$/,
  );
  const failed = await daemon.event('failed', 1);
  expect([failed.excerpt, failed.failure_excerpt].map((text) => text?.includes('not ok'))).toEqual([
    false,
    true,
  ]);
  await until(async () =>
    (await forge.comments(1)).some((body) => /first failure[^]*# expected 2, got 1/.test(body)),
  );

  expect(await site.cli('enqueue', urls[2], '--wait')).toMatchObject({ code: 0 });
  const whole = await site.cli('logs', urls[2], '--failure');
  expect(whole).toMatchObject({
    stdout: expect.stringMatching(/^1\n/),
    stderr: expect.stringContaining('shows no failure'),
  });

  const { run_id: passed } = await daemon.event('merged', 3);
  await daemon.says('"landed"');
  const story = daemon.stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(story.filter(({ pr, prs = [] }) => pr === 3 || prs.includes(3))).toMatchObject([
    { level: 'info', lane: 'main', msg: 'queued' },
    { lane: 'main', msg: 'run started', run_id: passed },
    { lane: 'main', msg: 'verdict', run_id: passed, result: 'green' },
    { lane: 'main', msg: 'landed', run_id: passed },
  ]);
  expect(story.filter(({ msg }) => msg === 'failed')).toMatchObject([
    { lane: 'main', pr: 1, run_id: failed.run_id },
  ]);
});
