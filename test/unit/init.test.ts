import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { askForMethod, chooseMethod } from '../../src/cli/init/merge-method.ts';
import { guessTestCommand } from '../../src/cli/init/test-command.ts';
import { renderService } from '../../src/cli/init/units.ts';
import { settingsFrom } from '../../src/cli/run/options.ts';
import { projectRoot } from '../support/basics.ts';

const tested = '{"scripts":{"test":"vitest"}}';

test.each([
  [{ 'package.json': tested, 'package-lock.json': '' }, 'npm ci && npm test'],
  [{ 'package.json': `\uFEFF${tested}` }, 'npm install && npm test'],
  [{ 'package.json': tested, 'pnpm-lock.yaml': '' }, 'pnpm install --frozen-lockfile && pnpm test'],
  [{ 'package.json': '{"scripts":{"test":"echo no test specified"}}', 'go.mod': '' }, 'go test ./...'],
  [{ 'package.json': '{ broken', Makefile: 'all:\ncheck: all\n' }, 'make check'],
  [{ Makefile: 'test := 1\n' }, null],
])('the test command for %j', (files: Record<string, string>, command) => {
  expect(guessTestCommand((name) => files[name] ?? null)).toBe(command);
});

const unit = readFileSync(join(projectRoot, 'systemd/merge-lane.service'), 'utf8');
const added = (text: string) =>
  text.split('\n').filter((line) => !unit.includes(line) && !line.startsWith('#'));

test('a system-wide installation changes only the start of the service', () => {
  expect(
    added(renderService(unit, { node: '/usr/bin/node', packageDir: '/opt/lane', config: '/etc/lane.yaml' })),
  ).toEqual(['ExecStart=/usr/bin/node /opt/lane/dist/src/cli/main.js serve --config /etc/lane.yaml']);
});

test('an installation under a home is shown to the service, with its odd characters quoted', () => {
  const installation = {
    node: '/home/op/node/bin/node',
    packageDir: '/home/op/node_modules/merge-lane',
    config: '/home/op/my 100% $lane.yaml',
  };
  expect(added(renderService(unit, installation))).toEqual([
    'ExecStart=/home/op/node/bin/node /home/op/node_modules/merge-lane/dist/src/cli/main.js serve --config "/home/op/my 100%% $$lane.yaml"',
    expect.stringMatching(/^Environment=PATH=\/home\/op\/node\/bin:/),
    'ProtectHome=tmpfs',
    'BindReadOnlyPaths=/home/op/node /home/op/node_modules "/home/op/my 100%% $lane.yaml"',
  ]);
});

const off = { reason: 'it is turned off', remedy: 'Turn it on.' };

test.each([
  [{}, null, null],
  [{ squash: off }, null, null],
  [{ merge: off }, 'squash', expect.stringContaining('It is turned off.')],
  [{ merge: off, squash: off }, null, expect.stringContaining('neither')],
])('the merge method for a branch that forbids %j', (forbidden, method, note) => {
  expect(chooseMethod(forbidden)).toEqual({ method, note });
});

test('a silent forge is given up on at the deadline', async () => {
  const deadline = new AbortController();
  const server = createServer(() => deadline.abort()).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const repo = `http://127.0.0.1:${(server.address() as AddressInfo).port}/acme/app`;
  const [lane] = settingsFrom(
    { repo, forge: 'gitea', base: 'main', gate: 'true' },
    { dir: '/', env: {} },
  ).lanes;
  expect(
    await askForMethod(lane, { PATH: process.env.PATH, GITEA_TOKEN: 'a-token' }, deadline.signal),
  ).toEqual({
    method: null,
    note: expect.stringMatching(/did not answer in time.*\n.*doctor/),
  });
});
