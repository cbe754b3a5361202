import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../../src/daemon/system-clock.ts';
import { startWebhookListener } from '../../../src/webhooks/listener.ts';
import { recordingLogger, until } from '../../support/basics.ts';

const SECRET = 'a:secret-é';
const MiB = 1024 * 1024;
const FORGES = ['gitea', 'github', 'gitlab', 'azure'] as const;

function proof(
  forge: (typeof FORGES)[number],
  body: string | Buffer,
  secret = SECRET,
): Record<string, string> {
  const hex = createHmac('sha256', secret).update(body).digest('hex');
  return {
    gitea: { 'X-Gitea-Signature': hex },
    github: { 'X-Hub-Signature-256': `sha256=${hex}` },
    gitlab: { 'X-Gitlab-Token': Buffer.from(secret).toString('latin1') },
    azure: { Authorization: `Basic ${Buffer.from(`anyone:${secret}`).toString('base64')}` },
  }[forge];
}

async function start({ open = true, requestTimeoutMs = 60_000, port = 0 } = {}) {
  const hints: object[] = [];
  const logger = recordingLogger();
  const time = { nowMs: 0 };
  const lanes = [...FORGES, 'git'].map((forge) => ({ name: forge, strategy: 'adaptive', access: { forge } }));
  const listener = await startWebhookListener({
    address: { host: '127.0.0.1', port },
    secret: SECRET,
    lanes: () => [...lanes, { name: 'aside', strategy: 'direct', access: { forge: 'gitea' } }] as never,
    engine: { lane: (lane) => ({ hint: (hint) => void hints.push({ lane, ...hint }) }) },
    clock: { ...systemClock, nowMs: () => time.nowMs },
    logger,
    requestTimeoutMs,
  });
  onTestFinished(listener.close);
  if (open) listener.open();

  /** Sends the headers, and leaves the body to the caller. */
  function begin(lane: string, headers = {}, method = 'POST') {
    const outgoing = request(`${listener.url}hooks/${lane}`, {
      method,
      headers: { Connection: 'keep-alive', ...headers },
      agent: false,
    });
    const status = once(outgoing, 'response').then(([response]) => response.resume().statusCode);
    onTestFinished(() => void outgoing.on('error', () => {}).destroy());
    return { outgoing, status };
  }
  function post(lane: string, headers = {}, body: string | Buffer = '{}') {
    const { outgoing, status } = begin(lane, headers);
    outgoing.end(Buffer.from(body));
    return status;
  }
  return { listener, hints, logger, time, begin, post, port: Number(new URL(listener.url).port) };
}

test.each(FORGES)('a lane on %s takes its own proof, and no other', async (forge) => {
  const { post, hints } = await start();
  const others = FORGES.filter((each) => each !== forge).map((each) => proof(each, '{}'));
  const [header = ''] = Object.keys(proof(forge, ''));
  for (const headers of [{}, { [header]: 'x' }, proof(forge, '{}', 'another'), ...others])
    expect(await post(forge, headers)).toBe(401);
  expect(hints).toEqual([]);

  expect(await post(forge, proof(forge, '{}'))).toBe(202);
  expect(hints).toEqual([{ lane: forge, about: 'pulls', pr: null }]);
});

test('a signature covers the whole body, of which only a small one is read', async () => {
  const { post, hints } = await start();
  const body = (bytes: number) => '{"pull_request":{"number":7}}'.padEnd(bytes);
  for (const each of [body(100_000), body(25 * MiB)]) {
    expect(await post('gitea', proof('gitea', each), `${each.slice(0, -1)}\n`)).toBe(401);
    expect(await post('gitea', proof('gitea', each), each)).toBe(202);
  }
  expect(hints).toMatchObject([{ pr: 7 }, { pr: null }]);
});

test('of a form, GitHub signs the body and Gitea the payload', async () => {
  const { post, hints } = await start();
  const payload = '{"a": "é +"}';
  const form = new URLSearchParams({ payload }).toString();
  expect(await post('gitea', proof('gitea', payload, 'another'), form)).toBe(401);
  expect(await post('gitea', proof('gitea', payload), form)).toBe(202);
  expect(await post('github', proof('github', form), form)).toBe(202);
  expect(hints).toMatchObject([{ about: 'pulls' }, { about: 'pulls' }]);
});

test('a ping is accepted, and has the lane read nothing', async () => {
  const { post, hints } = await start();
  expect(await post('github/', { ...proof('github', '{}'), 'X-GitHub-Event': 'ping' })).toBe(202);
  expect(hints).toEqual([]);
});

test.each([
  ['nowhere', {}, 404],
  ['git', {}, 404],
  ['aside', proof('gitea', ''), 404],
  ['gitea', {}, 401],
  ['gitlab', proof('gitlab', '', 'another'), 401],
  ['gitea', { ...proof('gitea', ''), 'Content-Length': 25 * MiB + 1 }, 413],
])('%s with %j is refused before any of the body is sent or asked for', async (lane, headers, expected) => {
  const { outgoing, status } = (await start()).begin(lane, { Expect: '100-continue', ...headers });
  let asked = false;
  outgoing.on('continue', () => (asked = true)).flushHeaders();
  expect([await status, asked]).toEqual([expected, false]);
});

test('a sender that waits to be asked for its body is asked, and may send it in chunks', async () => {
  const { begin, hints } = await start();
  const parts = ['{"pull_request":', '{"number":7}}'];
  const { outgoing, status } = begin('gitea', { Expect: '100-continue', ...proof('gitea', parts.join('')) });
  await once(outgoing, 'continue');
  outgoing.write(parts[0]);
  outgoing.end(parts[1]);
  expect(await status).toBe(202);
  expect(hints).toMatchObject([{ pr: 7 }]);
});

test('a chunked body is refused once it passes the limit', async () => {
  const { begin, hints } = await start();
  const { outgoing, status } = begin('gitlab', proof('gitlab', ''));
  outgoing.write(Buffer.alloc(25 * MiB + 1));
  expect([await status, hints]).toEqual([413, []]);
});

test('only POST is taken', async () => {
  const { outgoing, status } = (await start()).begin('gitlab', proof('gitlab', ''), 'GET');
  outgoing.end();
  expect(await status).toBe(405);
});

test.each([
  '',
  'POST /hooks/gitlab HTTP/1.1\r\n',
  `POST /hooks/gitea HTTP/1.1\r\nHost: a\r\nX-Gitea-Signature: ${'0'.repeat(64)}\r\nContent-Length: 9\r\n\r\n{`,
])('a client that stops after %j is cut off', async (sent) => {
  const { port, hints, logger } = await start({ requestTimeoutMs: 100 });
  const socket = connect(port, '127.0.0.1');
  socket.write(sent);
  expect(await text(socket)).toMatch(/^(HTTP\/1.1 408 |$)/);
  expect([hints, logger.lines]).toEqual([[], []]);
});

test('many refusals make few lines in the log, and the first wrong signature has its remedy', async () => {
  const { post, logger, time } = await start();
  const wrong = () => post('gitea', proof('gitea', '{}', 'another'));
  for (let n = 0; n < 20; n += 1) await Promise.all([post(`lane-${n}`), post('gitea'), wrong()]);
  expect(logger.lines).toHaveLength(3);
  expect(logger.lines.find(({ message }) => message.includes('is wrong'))).toMatchObject({
    fields: { lane: 'gitea', remedy: expect.stringContaining('webhooks.secret_file') },
  });

  time.nowMs += 10 * 60_000;
  await wrong();
  expect(logger.lines.slice(3)).toMatchObject([{ fields: { unlogged: 19 } }]);
});

test('a hint that comes before the engine has started is passed on afterwards', async () => {
  const { post, hints, listener } = await start({ open: false });
  expect([await post('azure', proof('azure', '')), hints]).toEqual([202, []]);
  listener.open();
  expect(await until(() => hints[0])).toMatchObject({ lane: 'azure' });
});

test('a port that is taken is an error with a remedy', async () => {
  await expect(start({ port: (await start()).port })).rejects.toMatchObject({
    message: expect.stringContaining('the port is in use'),
    remedy: expect.stringContaining('webhooks.listen'),
  });
});
