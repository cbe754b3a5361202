import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { proxyFor } from '../../../src/forges/shared/proxy-choice.ts';
import { connectTo, MERGE_COMMIT } from '../../support/forges/connect-world.ts';
import { installApp } from '../../support/forges/github/app.ts';
import { createGitHubWorld } from '../../support/forges/github.ts';

const PROXY = 'http://proxy:3128/';

test.for([
  ['https://forge.test', {}, null],
  ['https://forge.test', { HTTPS_PROXY: 'proxy:3128' }, PROXY],
  ['https://forge.test', { HTTPS_PROXY: 'proxy' }, 'http://proxy:1080/'],
  ['https://forge.test', { HTTPS_PROXY: 'http://proxy:80/' }, 'http://proxy/'],
  ['https://forge.test', { HTTPS_PROXY: 'other:1', https_proxy: PROXY }, PROXY],
  ['https://forge.test', { HTTPS_PROXY: PROXY, https_proxy: '' }, null],
  ['https://forge.test', { http_proxy: PROXY }, null],
  ['https://forge.test', { ALL_PROXY: 'socks5h://proxy:9' }, 'socks5://proxy:9'],
  ['http://forge.test', { HTTP_PROXY: PROXY, HTTPS_PROXY: 'other:1' }, PROXY],
] as const)('%s with %j goes through %s', ([url, env, proxy]) => {
  expect(proxyFor(new URL(url), env)?.href ?? null).toBe(proxy);
});

test.for([
  ['api.forge.test', 'other, .Forge.test', true],
  ['forge.test', 'forge.test', true],
  ['myforge.test', 'forge.test', false],
  ['forge.test', '*', true],
  ['10.1.2.3', '10.0.0.0/8', true],
  ['11.1.2.3', '10.0.0.0/8,2.3,11.0.0.0/99,::/0', false],
  ['[::1]', '::1', true],
] as const)('%s with NO_PROXY=%s is reached directly: %s', ([host, list, direct]) => {
  expect(proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: PROXY, NO_PROXY: list }) === null).toBe(direct);
});

test('a proxy that cannot be used is named by its variable, and its password is not shown', () => {
  const choose = () => proxyFor(new URL('https://forge.test'), { HTTPS_PROXY: 'socks4://me:hunter2@proxy' });
  expect(choose).toThrow(/^HTTPS_PROXY (?!.*hunter2)/);
});

/** Passes plain requests on to `target` alone, and refuses every tunnel. */
async function startProxy(target: string) {
  const seen: string[] = [];
  const server = createServer((incoming, response) => {
    const { url, method, headers } = incoming;
    seen.push(`${url} ${headers['proxy-authorization']}`);
    const onward = request(target + url.replace(/^http:\/\/[^/]+/, ''), { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(onward);
  });
  server.on('connect', ({ url }, socket) => {
    seen.push(`CONNECT ${url}`);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, seen };
}

test("every call goes through the proxy, an App's login too, unless NO_PROXY names the forge", async () => {
  const world = await createGitHubWorld();
  const { pr, head } = await world.open();
  const { host, seen } = await startProxy(world.api.url);
  const [access, env] = [installApp(world), { http_proxy: `me:p%40ssword@${host}` }];

  await (await connectTo({ access, env: { ...env, NO_PROXY: '127.0.0.1' } })).read(pr);
  expect(seen).toEqual([]);

  world.api.calls.length = 0;
  const lane = await connectTo({ access, env });
  expect(await lane.pulls.listOpen()).toEqual(await lane.pulls.listOpen());
  expect((await lane.merges.merge(pr, head, MERGE_COMMIT)).kind).toBe('merged');
  expect(seen).toEqual(world.api.calls.map(() => expect.stringContaining(btoa('me:p@ssword'))));
  expect(lane.secrets.redact('p@ssword')).toBe('[redacted]');
});

test('a tunnel that the proxy refuses is a fault that names it, and leaves no merge in doubt', async () => {
  const world = await createGitHubWorld();
  const { host, seen } = await startProxy(world.api.url);
  const access = { ...world.access, apiUrl: world.api.url.replace('http:', 'https:') };
  const lane = await connectTo({ access, env: { HTTPS_PROXY: host } });
  await expect(lane.merges.merge(1, null, MERGE_COMMIT)).rejects.toMatchObject({
    message: expect.stringContaining('403'),
    remedy: expect.stringContaining(host),
  });
  expect(seen).toEqual([`CONNECT ${new URL(world.api.url).host}`]);
});
