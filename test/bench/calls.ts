import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { start } from '../scenarios/forge/start.ts';
import { scratchDir, until } from '../support/basics.ts';
import { daemonSite } from '../support/daemon.ts';
import { createAzureWorld } from '../support/forges/azure.ts';
import { useGitea } from '../support/forges/gitea.ts';
import { createGitHubWorld } from '../support/forges/github.ts';
import { createGitLabWorld } from '../support/forges/gitlab.ts';

// What PRs that wait for review cost, with labels, commands, status comments and statuses on.

const POLL_MS = 5 * 60_000;
const POLLS_AN_HOUR = 12;
const WORLDS = {
  gitea: useGitea(),
  github: createGitHubWorld,
  gitlab: createGitLabWorld,
  azure: createAzureWorld,
};
const SETUP = {
  label: 'lane',
  commentCommands: true,
  statusComment: true,
  postStatus: true,
  pollIntervalMs: POLL_MS,
};

test.for(Object.keys(WORLDS).flatMap((name) => [20, 200].map((count) => [name, count] as const)))(
  '%s, %i PRs',
  async ([name, count]) => {
    const { world, lane, clock, open, outwaitCache } = await start(
      { name, createWorld: WORLDS[name] },
      { ...SETUP, rules: { reviews: 1 } },
    );
    await lane.engine.stop();
    const prs = await open(...Array.from({ length: count }, (_, n) => `pr-${n}`));
    await lane.restart();
    await lane.queue(...prs);
    async function callsOfAPoll() {
      const before = world.api.calls.length;
      outwaitCache();
      clock.skip(POLL_MS);
      await lane.settle();
      return world.api.calls.length - before;
    }
    // Each PR is read, gets its comment, and is read twice more for that change, 25 a poll.
    for (let polls = 0; polls < 6 + (4 * count) / 25; polls++) await callsOfAPoll();
    expect(lane.states(...prs)).toEqual(prs.map(() => 'not_ready'));

    const calls: number[] = [];
    while (calls.length < POLLS_AN_HOUR) calls.push(await callsOfAPoll());
    await world.approve(prs.at(-3));
    let polls = 0;
    for (; lane.state(prs.at(-3)) === 'not_ready'; polls++) await callsOfAPoll();
    const anHour = calls.reduce((sum, each) => sum + each);
    console.log(
      `${name}, ${count} PRs: at most ${Math.max(...calls)} calls a poll, ${anHour} an hour; an approval seen in ${polls}`,
    );
  },
);

test('from a label to `queued`, with webhooks from a real Gitea', async () => {
  const world = await WORLDS.gitea();
  await world.protect({ reviews: 1 });
  const secretFile = join(scratchDir(), 'secret');
  writeFileSync(secretFile, 'only-for-this-benchmark');
  const { repo, tokenFile } = world.access;
  const site = daemonSite({
    config: { webhooks: { listen: '127.0.0.1:0', secret_file: secretFile } },
    lane: {
      repo,
      forge: 'gitea',
      token_file: tokenFile,
      label: 'lane',
      comment_commands: true,
      status_comment: true,
    },
  });
  const daemon = await site.start();
  const [address] = /http:\/\/127\.0\.0\.1:\d+(?=\/hooks)/.exec(daemon.stdout + daemon.stderr);
  await world.addWebhook(`${address}/hooks/app`, 'only-for-this-benchmark');

  const delaysMs: number[] = [];
  while (delaysMs.length < 7) {
    const { pr } = await world.open();
    await world.label(pr, 'lane');
    const labelledAtMs = Date.now();
    delaysMs.push(Date.parse((await daemon.event('queued', pr)).at) - labelledAtMs);
    await until(async () => (await world.comments(pr)).length > 0);
  }
  console.log(`From a label to queued, in ms: ${delaysMs.toSorted((a, b) => a - b).join(', ')}`);
});
