import { randomBytes } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { TreeHash } from '../../src/domain/ids.ts';
import type { CommandGateSettings } from '../../src/domain/settings.ts';
import { digestOf } from '../../src/gate/executors/local/digest.ts';
import { secretValues } from '../../src/gate/executors/local/environment.ts';
import { createKept } from '../../src/gate/executors/local/kept.ts';
import { recordingLogger, scratchDir } from '../support/basics.ts';
import { gateSettings, plainCheckout } from '../support/command-gate.ts';

const digest = (changes: Partial<CommandGateSettings>, sandboxed = true) =>
  digestOf(gateSettings('/etc', { env: { A: '1', B: '2' }, ...changes }), sandboxed);

test('the digest changes with each setting that decides a verdict', () => {
  const changes: Partial<CommandGateSettings>[] = [
    {},
    { command: 'true' },
    { env: { A: '2' } },
    { passEnv: ['A'] },
    { setup: 'true' },
    { keep: ['a'] },
    { network: false },
    { mounts: [{ path: '/a', writable: true }] },
    { mounts: [{ path: '/a', writable: false }] },
  ];
  expect(new Set([...changes.map((change) => digest(change)), digest({}, false)]).size).toBe(
    changes.length + 1,
  );
});

test('and with no other', () => {
  const changes = { timeout: 1, junit: ['a'], teardown: 'true', env: { B: '2', A: '1' } };
  expect(digest({ ...changes, sandbox: 'auto' })).toBe(digest({ sandbox: 'bwrap' }));
});

test.each([
  ['NPM_TOKEN', 'plum-orchard-71', ['plum-orchard-71']],
  ['DATABASE_URL', 'postgres://app:plum-orchard@db/app', ['plum-orchard']],
  ['LICENCE', 'q7Rk2mXw9ZpL4vTn8bYc3HdF', ['q7Rk2mXw9ZpL4vTn8bYc3HdF']],
  ['PGPASSWORD', 'postgres', []],
  ['TOKEN_FILE', '/etc/app/token', []],
  ['USE_AUTH', 'true', []],
  ['NPM_CONFIG_CACHE', '/var/cache/npm', []],
])('of %s=%s, the secret is %j', (name, value, secrets) => {
  expect(secretValues({ [name]: value }, { env: {}, passEnv: [name] })).toEqual(secrets);
});

test('kept files that outgrow their limit are dropped', async () => {
  const dir = scratchDir();
  const logger = recordingLogger();
  const limits = { waitingSets: 1, setBytes: 100_000 };
  const kept = createKept({
    dir: join(dir, 'kept'),
    paths: ['deps'],
    sandboxed: false,
    inTurn: (work) => work(),
    logger,
    limits,
  });
  const carried = [];
  for (const bytes of [10, 200_000, 10]) {
    const run = { dir: scratchDir(), slot: 0, checkout: plainCheckout(scratchDir()) };
    const restored = await kept.restore(run, new AbortController().signal);
    carried.push(existsSync(join(run.checkout.path, 'deps')));
    writeFileSync(join(run.checkout.path, 'deps'), randomBytes(bytes));
    await restored.setAside('tree' as TreeHash);
    await kept.landed(['tree' as TreeHash]);
  }
  expect(carried).toEqual([false, true, false]);
  expect(logger.lines).toMatchObject([{ level: 'warn' }]);
});
