import { writeFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { LaneFault } from '../../src/domain/errors.ts';
import type { CreateWorld } from './forge-contract.ts';
import { MERGE_COMMIT } from '../support/forges/connect-world.ts';
import { start } from './start.ts';

const faultOf = (work: Promise<unknown>) =>
  work.then(
    (value) => expect.unreachable(`resolved with ${inspect(value)}`),
    (error) => (expect(error).toBeInstanceOf(LaneFault), error as LaneFault),
  );

export function faultContract(createWorld: CreateWorld) {
  test('an expired token is a fault of the lane until its file is replaced', async () => {
    const { world, lane, readiness } = await start(createWorld);
    const { pr, head } = await world.open();
    await readiness(pr);
    const fresh = await world.expireToken();
    expect((await faultOf(lane.read(pr))).kind).toBe('auth');
    expect((await faultOf(lane.merges.merge(pr, head, MERGE_COMMIT))).kind).toBe('auth');
    writeFileSync(world.access.tokenFile, `${fresh}\r\n`);
    expect((await lane.read(pr)).head).toBe(head);
    expect(lane.secrets.redact(fresh)).not.toContain(fresh);
  });

  test('reads ride out a hiccup, but not an outage', async () => {
    const { world, lane } = await start(createWorld);
    const { pr, head } = await world.open();
    world.api.fail('read', { status: 503 });
    world.api.fail('read', 'cut');
    expect((await lane.read(pr)).head).toBe(head);
    world.api.fail('read', { status: 500 }, Infinity);
    expect((await faultOf(lane.read(pr))).kind).toBe('remote');
  });

  test('makes no call before a long rate limit has passed', async () => {
    const { world, lane } = await start(createWorld);
    const { pr, head } = await world.open();
    world.api.fail('read', {
      status: 403,
      headers: { 'retry-after': '900' },
      body: { message: 'Slow down' },
    });
    expect((await faultOf(lane.pulls.listOpen())).retryAfterMs).toBeGreaterThan(800_000);
    const calls = world.api.calls.length;
    await faultOf(lane.read(pr));
    await faultOf(lane.merges.merge(pr, head, MERGE_COMMIT));
    expect(world.api.calls).toHaveLength(calls);
    await lane.clock.sleep(900_000);
    expect((await lane.read(pr)).head).toBe(head);
  });

  test('no failed or garbled read makes an unready PR ready', async () => {
    const { world, lane, readiness } = await start(createWorld);
    await world.protect({ checks: ['build'] });
    const { pr, head } = await world.open();
    await world.postCheck(head, 'build', 'failed');
    await readiness(pr);
    world.api.calls.length = 0;
    await lane.read(pr);
    for (const path of new Set(world.api.calls.map((call) => call.path))) {
      for (const reply of [{ status: 500 }, { status: 403 }, { status: 404 }, { status: 200, body: {} }]) {
        const mend = world.api.fail((call) => call.path === path, reply, Infinity);
        const seen = await lane.read(pr).catch((error) => {
          expect(error).toBeInstanceOf(LaneFault);
        });
        expect(seen?.readiness.kind, `${reply.status} at ${path}`).not.toBe('ready');
        mend();
      }
    }
  });

  test('a repository that cannot be seen is a fault, not a PR that is gone', async () => {
    const { world, lane } = await start(createWorld);
    const { pr } = await world.open();
    world.api.fail('any', { status: 404, body: { message: 'Not Found' } }, Infinity);
    await faultOf(lane.read(pr));
  });

  test('a token that the forge echoes goes no further', async () => {
    const { world, lane, readiness } = await start(createWorld);
    const { pr, head } = await world.open();
    await readiness(pr);
    await world.postCheck(head, 'build', 'failed', `Used ${world.token}`);
    const body = { message: `\u001b[31mBad ${world.token} ${'padding '.repeat(2000)}` };
    const said: unknown[] = [await lane.checks.read(head)];
    for (const status of [401, 403, 405, 422, 500]) {
      const mend = world.api.fail('any', { status, body }, Infinity);
      const fault = await faultOf(lane.read(pr));
      expect(fault.message.length).toBeLessThan(1000);
      expect(fault.message).not.toContain('\u001b');
      said.push(fault, await faultOf(lane.notices.ensureComment({ pr, topic: 'failure', body: 'Failed' })));
      mend();
      world.api.fail('merge', { status, body });
      said.push(await lane.merges.merge(pr, head, MERGE_COMMIT).catch((error) => error));
    }
    expect(inspect([said, lane.logger.lines], { depth: 9, maxArrayLength: null })).not.toContain(world.token);
  });
}
