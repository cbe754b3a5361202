import { createHmac } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchDir, until } from '../support/basics.ts';
import { daemonSite } from '../support/daemon.ts';
import { createGitHubWorld } from '../support/forges/github.ts';

const SECRET = 'planted-hook-secret';

test('a webhook has a label read long before the next poll, and its secret is hidden from the gate', async () => {
  const world = await createGitHubWorld();
  const shown = join(scratchDir(), 'shown');
  mkdirSync(shown);
  writeFileSync(join(shown, 'secret'), `\uFEFF${SECRET}\r\n`);
  writeFileSync(join(shown, 'copy'), `copy: ${SECRET}\n`);
  const site = daemonSite({
    config: { webhooks: { listen: 0, secret_file: join(shown, 'secret') } },
    lane: { repo: world.access.repo, forge: 'github', label: 'lane' },
    gate: {
      command: `test -f topic-2 || exit 0; ls ${shown}; cat ${shown}/*; false`,
      sandbox: 'bwrap',
      mounts: shown,
    },
  });
  const first = await world.open();
  await world.label(first.pr, 'lane');
  const daemon = await site.start(world.env);
  await daemon.event('outcome');
  const url = `${/http:\S+\/hooks\//.exec(daemon.stderr)?.[0]}app`;

  const { pr } = await world.open();
  await world.label(pr, 'lane');
  const body = JSON.stringify({ action: 'labeled', pull_request: { number: pr } });
  const send = async (secret: string) => {
    const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
    const headers = { 'X-GitHub-Event': 'pull_request', 'X-Hub-Signature-256': signature };
    return (await fetch(url, { method: 'POST', headers, body })).status;
  };
  expect([await send('another'), await send(SECRET)]).toEqual([401, 202]);

  expect((await daemon.event('failed', pr)).excerpt).toBe('copy\ncopy: [redacted]');
  await until(() => daemon.stderr.includes('X-Hub-Signature-256 header is wrong'));
  expect(await daemon.kill()).toBe(0);
});
