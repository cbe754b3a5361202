import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { projectRoot, scratchDir, until } from '../support/basics.ts';
import { daemonSite, startProcess } from '../support/daemon.ts';

const SCRIPT = join(projectRoot, 'examples/notify-chat.mjs');

/** Answers with these statuses in turn, and then with 200. */
async function startChat(...statuses: number[]) {
  const messages: string[] = [];
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      messages.push((body as { text: string }).text);
      response.writeHead(statuses.shift() ?? 200).end();
    });
  }).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const urlFile = join(scratchDir(), 'chat-url');
  writeFileSync(urlFile, `\uFEFFhttp://127.0.0.1:${(server.address() as AddressInfo).port}/private-part\r\n`);
  function notify(event: object) {
    const script = startProcess(process.execPath, [SCRIPT, urlFile]);
    script.child.stdin.end(JSON.stringify({ lane: 'app', ...event }));
    return script.result();
  }
  return { messages, urlFile, notify };
}

const failed = {
  type: 'failed',
  pr: 12,
  reason: 'A test failed',
  tests: ['adds'],
  tests_total: 3,
  paths: [],
};

test('a failure on a real lane reaches the chat, and nothing else does', async () => {
  const { messages, urlFile } = await startChat();
  const site = daemonSite({ config: { on_event: `node ${SCRIPT} ${urlFile}` } });
  site.origin.branch('broken', { BROKEN: '' });
  await (await site.start()).enqueue('broken');
  expect(await until(() => messages[0])).toMatch(/^Lane `app`: `broken`.* did not land\./);
});

test('what an author wrote cannot mention, link or format', async () => {
  const { messages, notify } = await startChat();
  const text = '` <!channel> @here\n*b* <https://a.example|x> &lt;';
  const url = 'https://forge.example/pulls/12';
  await notify({ ...failed, pr_title: text, pr_author: text, pr_url: url, reason: text, tests: [text] });
  const safe = "`' &lt;!channel&gt; @\u200bhere *b* &lt;https:\u200b//a.example|x&gt; &amp;lt;`";
  expect(messages).toEqual([
    `Lane \`app\`: <${url}|#12> ${safe} by ${safe} did not land.\n${safe}\n• ${safe}\nand 2 more`,
  ]);
});

test.each([
  [{ ...failed, pr_title: null, pr_url: 'https://a.example/><!here' }, 'Lane `app`: #12 did not land.'],
  [{ type: 'blocked', reason: 'no token', remedy: 'Set one.' }, 'is blocked: `no token`\nRemedy: `Set one.`'],
  [{ type: 'stalled', reason: 'refused', remedy: 'Look.' }, 'is stalled: `refused`'],
  [{ type: 'develop_red', tests: ['adds'], tests_total: 1 }, 'fails the gate.\n• `adds`'],
  [{ type: 'tree_mismatch', expected: 'aa', actual: 'bb' }, 'the tree `bb`, not `aa`'],
])('%j is posted', async (event, says) => {
  const { messages, notify } = await startChat();
  expect((await notify(event)).code).toBe(0);
  expect(messages).toEqual([expect.stringContaining(says)]);
});

test.each([
  [[429], 2, 0],
  [[404], 1, 1],
  [[500, 502, 503], 3, 1],
])('after the answers %j it has tried %i times, and exits %i', async (statuses, tries, exit) => {
  const { messages, notify } = await startChat(...statuses);
  const { code, stderr } = await notify(failed);
  expect([messages.length, code]).toEqual([tries, exit]);
  expect(stderr).toMatch(exit === 0 ? /^$/ : /^The chat /);
  expect(stderr).not.toContain('private-part');
});
