import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { UsageError } from '../../../src/domain/errors.ts';
import { MAX_STREAMS } from '../../../src/web/http/event-stream.ts';
import { UPDATE_MS } from '../../../src/web/live.ts';
import { projectRoot, until } from '../../support/basics.ts';
import { createWorld } from '../../support/sim/world.ts';
import { ask, listen, serveDashboard } from '../../support/web.ts';

const MINUTE = 60_000;
const NODE_CLASSES = { Request, Response };

async function start() {
  const world = await createWorld({
    policy: { strategy: 'bisect' },
    gate: ({ holds }) => ({ durationMs: MINUTE, tests: holds('bad') ? ['totals'] : [] }),
  });
  const queue = (...prs: string[]) => {
    for (const pr of prs) world.branch(pr);
    return world.queue(...prs);
  };
  return { world, queue, ...(await serveDashboard(world.engine, world.clock)) };
}

test('every path refuses a foreign Host, a foreign Origin and a write', async () => {
  const { url } = await start();
  for (const path of ['', 'metrics', 'live', 'log?run=run-1', 'page/main.js']) {
    expect(await ask(url + path, { headers: { host: 'example.com' } })).toMatchObject({
      status: 403,
      body: expect.stringContaining('dashboard.hosts'),
    });
    expect(await ask(url + path, { headers: { origin: 'https://example.com' } })).toMatchObject({
      status: 403,
    });
    expect(await ask(url + path, { method: 'POST' })).toMatchObject({ status: 405 });
  }
});

test('it serves its own files under a strict policy, and no others', async () => {
  const { url } = await start();
  const { status, headers } = await ask(url);
  expect(status).toBe(200);
  expect(headers['content-security-policy']).toMatch(/^default-src 'none';.*trusted-types 'none'/);
  expect(headers['content-security-policy']).not.toMatch(/unsafe|https?:|\*/);
  expect(await ask(`${url}live`, { method: 'HEAD' })).toMatchObject({ status: 200, body: '' });
  for (const path of ['/page/../dashboard.js', '/assets/%2e%2e/wire.ts', '//', '/%']) {
    expect(await ask(url, { path }), path).toMatchObject({ status: 404 });
  }
});

test('a Host that makes no URL is refused like any other, under the same policy', async () => {
  const { url } = await start();
  expect(await ask(url, { headers: { host: 'not a host' } })).toMatchObject({
    status: 403,
    headers: { 'content-security-policy': expect.stringContaining("default-src 'none'") },
  });
});

test('HEAD gives the headers of GET, and a stream has the same policy as a page', async () => {
  const { url } = await start();
  const { date: _, ...headers } = (await ask(`${url}page/main.js`)).headers;
  expect(await ask(`${url}page/main.js`, { method: 'HEAD' })).toMatchObject({ headers, body: '' });
  expect((await listen(`${url}live`)).response.headers).toMatchObject({
    'content-security-policy': headers['content-security-policy'],
    'cache-control': 'no-store',
  });
});

test('the global Request and Response, which the forge clients use, are left alone', async () => {
  const { url } = await start();
  expect(await fetch(url, { method: 'HEAD' })).toBeInstanceOf(Response);
  expect({ Request, Response }).toEqual(NODE_CLASSES);
});

test('a port in use is named, with the remedy', async () => {
  const { url, world } = await start();
  const port = Number(new URL(url).port);
  const error = await serveDashboard(world.engine, world.clock, { port }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toBe(`The dashboard cannot listen on 127.0.0.1:${port}: the port is in use.`);
  expect(error.remedy).toContain('dashboard.listen');
});

test('a burst of changes is one update, of only the sections that changed', async () => {
  const { url, world, queue } = await start();
  world.lane.pause();
  const stream = await listen(`${url}live`);
  await stream.latest('queue');
  const before = stream.events.length;
  for (let count = 0; count < 30; count++) await queue(`pr-${count}`);
  await world.clock.advance(10 * UPDATE_MS);
  await stream.latest('queue', ({ matches }) => matches === 30);
  expect(stream.events.slice(before).map(({ name }) => name)).toEqual(['overview', 'queue']);
});

test('the queue is paged and searched, and an ended row is found by its name', async () => {
  const { url, world, queue } = await start();
  await queue('bad');
  await world.settle();
  world.lane.pause();
  await queue(...Array.from({ length: 45 }, (_, index) => `topic-${45 - index}`));
  const page = async (query: string) => (await listen(`${url}live?${query}`)).latest('queue');
  const places = ({ rows }) => rows.map(({ position }) => position);

  expect(await page('')).toMatchObject({ matches: 45, pages: 5, rows: { length: 10 } });
  expect(places(await page('page=5'))).toEqual([41, 42, 43, 44, 45]);
  expect([(await page('page=99')).page, (await page('page=-1')).page, (await page('page=x')).page]).toEqual([
    5, 1, 1,
  ]);
  expect(places(await page('q=topic-4'))).toEqual([42, 1, 2, 3, 4, 5, 6]);
  expect(places(await page('q=TOPIC+45'))).toEqual([1]);
  expect(await page('q=bad')).toMatchObject({ rows: [], ended: [{ state: 'failed' }] });
  expect(await page('q=%5B*%00')).toMatchObject({ rows: [], ended: [] });
  expect(await (await listen(`${url}live?lane=other`)).latest('lane')).toBeNull();
  expect(await (await listen(`${url}live?pr=other`)).latest('row')).toBeNull();
});

test("neither a secret nor a row's meta reaches the page", async () => {
  const { url, world, secrets } = await start();
  secrets.learn('correct-horse-battery');
  world.lane.pause('rotating correct-horse-battery');
  await world.queue({ pr: 'a', head_sha: world.branch('a'), meta: { owner: 'private-note' } });
  const stream = await listen(`${url}live?pr=a`);
  expect(await stream.latest('row')).toMatchObject({
    reason: expect.stringContaining('rotating'),
    events: [{ type: 'queued' }],
  });
  expect(JSON.stringify(stream.events)).not.toMatch(/correct-horse|private-note/);
});

test('the past is read back from the log after a restart', async () => {
  const { url, world, queue } = await start();
  await queue('a', 'bad');
  await world.settle();
  const before = await (await listen(`${url}live`)).latest('history');
  await world.restart();
  const again = await serveDashboard(world.engine, world.clock);
  expect(before).toMatchObject({ searches: { length: 1 }, landings: { length: 1 } });
  expect(await (await listen(`${again.url}live`)).latest('history')).toEqual(before);
  const { events } = world.engine;
  expect(events.read({ after: events.beforeLast(3, 'app'), limit: 10, lane: 'app' })).toEqual(
    world.events.slice(-3),
  );
});

test('past the limit a page is refused, metrics still answer, and a closed page makes room', async () => {
  const { url } = await start();
  const streams = await Promise.all(
    Array.from({ length: MAX_STREAMS }, () => listen(`${url}live?lane=none`)),
  );
  expect(await ask(`${url}live`)).toMatchObject({ status: 503, body: expect.stringContaining('200 pages') });
  expect(await ask(`${url}metrics`)).toMatchObject({ status: 200 });
  streams[0].response.destroy();
  await until(async () => (await ask(`${url}live`, { method: 'HEAD' })).status === 200);
});

test('a fault in a view ends that stream, is logged, and disturbs nothing else', async () => {
  const { url, world, logger, queue } = await start();
  const stream = await listen(`${url}live?pr=a`);
  await stream.latest('row');
  world.lane.row = () => {
    throw new Error('unreadable');
  };
  await queue('a');
  await world.settle();
  await until(() => stream.response.destroyed);
  expect(logger.lines).toMatchObject([{ level: 'error', fields: { reason: 'unreadable' } }]);
  expect(world.eventsOf('merged')).toHaveLength(1);
});

test('metrics follow the lane, and the manual lists each of them', async () => {
  const { url, world, queue } = await start();
  await queue('a', 'bad');
  await world.settle();
  await queue('b', 'c');
  await world.clock.advance(MINUTE / 2);
  const { body, headers } = await ask(`${url}metrics`);
  const runs = (result: string) => world.runs.filter((run) => run.result === result).length;
  const waitedMs = Date.parse(world.eventsOf('merged')[0].at) - Date.parse(world.events[0].at);

  expect(headers['content-type']).toContain('version=0.0.4');
  expect(body.split('\n')).toEqual(
    expect.arrayContaining(
      [
        'queue_depth{lane="app",state="testing"} 2',
        'queue_depth{lane="app",state="waiting"} 0',
        'oldest_row_seconds{lane="app"} 30',
        'slots 1',
        'slots_in_use{lane="app"} 1',
        'alerts{lane="app",type="blocked"} 0',
        'rows_ended_total{lane="app",state="merged"} 1',
        'failures_total{lane="app",kind="tests"} 1',
        `gate_runs_total{lane="app",result="red"} ${runs('red')}`,
        `gate_runs_total{lane="app",result="green"} ${runs('green')}`,
        `gate_duration_seconds_sum{lane="app"} ${60 * world.runs.length}`,
        `wait_seconds_sum{lane="app"} ${waitedMs / 1000}`,
        'flakes_total{lane="app"} 0',
      ].map((line) => `merge_lane_${line}`),
    ),
  );
  const names = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, name]) => name).sort();
  const manual = readFileSync(join(projectRoot, 'docs/dashboard.md'), 'utf8');
  expect(names(manual, /^\| `(merge_lane_\w+)`/gm)).toEqual(names(body, /^# TYPE (\S+)/gm));
});
