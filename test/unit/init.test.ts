import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { askForge } from '../../src/cli/init/ask-forge.ts';
import { chooseMethod, whyNotFollow } from '../../src/cli/init/choices.ts';
import { renderConfig } from '../../src/cli/init/config-text.ts';
import { foregroundSteps, systemdSteps } from '../../src/cli/init/next-steps.ts';
import { guessTestCommand } from '../../src/cli/init/test-command.ts';
import { renderService } from '../../src/cli/init/units.ts';
import { settingsFrom } from '../../src/cli/run/options.ts';
import { loadConfig } from '../../src/config/load.ts';
import { projectRoot, scratchDir } from '../support/basics.ts';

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

test('a system-wide installation changes only the commands of the service', () => {
  expect(
    added(renderService(unit, { node: '/usr/bin/node', packageDir: '/opt/lane', config: '/etc/lane.yaml' })),
  ).toEqual([
    'ExecStart=/usr/bin/node /opt/lane/dist/src/cli/main.js serve --config /etc/lane.yaml',
    'ExecReload=/usr/bin/node /opt/lane/dist/src/cli/main.js reload --socket /run/merge-lane/lane.sock',
  ]);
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
    expect.stringMatching(/^ExecReload=\/home\/op\/node\/bin\/node \S+main.js reload /),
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
  expect(await askForge(lane, { PATH: process.env.PATH, GITEA_TOKEN: 'a-token' }, deadline.signal)).toEqual({
    method: null,
    approvals: null,
    note: expect.stringMatching(/did not answer in time.*\n.*doctor/),
  });
});

const project = (changes = {}) => ({
  repo: 'https://github.com/acme/app',
  forge: 'github' as const,
  branch: 'main',
  command: 'make\nmake test',
  mergeMethod: null,
  whyNotFollow: whyNotFollow(null),
  ...changes,
});

function loadText(text: string) {
  const dir = scratchDir();
  const secrets = join(dir, '.config/merge-lane');
  mkdirSync(secrets, { recursive: true });
  writeFileSync(join(secrets, 'webhook-secret'), 'a-secret\n');
  writeFileSync(join(dir, 'lane.yaml'), text);
  return loadConfig(join(dir, 'lane.yaml'), { HOME: dir, CREDENTIALS_DIRECTORY: secrets });
}

test.each(['/state', null])(
  'on a forge, with the state in %s, what needs no facts is on, and the rest works once uncommented',
  (stateDir) => {
    const text = renderConfig(project(), stateDir);
    expect(loadText(text)).toMatchObject({
      webhooks: null,
      dashboard: null,
      lanes: [
        {
          label: 'lane',
          urgentLabel: 'hotfix',
          statusComment: true,
          commentCommands: true,
          postStatus: true,
          followHead: false,
          trustedBots: [],
        },
      ],
    });
    expect(loadText(text.replace(/# (?=[a-z_]+: )/g, ''))).toMatchObject({
      webhooks: { port: 7338 },
      lanes: [
        {
          followHead: true,
          priorityLabels: { p1: 10 },
          trustedBots: ['renovate[bot]'],
          dashboardUrl: 'https://lane.example.com/',
        },
      ],
    });
  },
);

test.each([
  [true, false, true, /^ +follow_head: true/m],
  [true, true, false, /still counts after a push.*"Dismiss"/],
  [false, false, false, /requires no approval/],
  [true, null, false, /cannot read/],
  [null, false, false, /cannot read/],
])(
  'with approvals required: %s, surviving a push: %s, follow_head is %s',
  (required, survivesPush, on, says) => {
    const why = whyNotFollow({ required, survivesPush, setting: 'Dismiss' });
    const text = renderConfig(project({ whyNotFollow: why }), '/state');
    expect(text).toMatch(says);
    expect(loadText(text).lanes[0]!.followHead).toBe(on);
  },
);

test('the steps say how to add a webhook, and the unit hands over the secret that they make', () => {
  expect(foregroundSteps(project(), 'merge-lane.yaml').join('\n')).toMatch(
    /openssl rand[^]*7338\/hooks\/app/,
  );
  const made = /openssl rand -hex 32 > ([\w/-]+)/.exec(systemdSteps(project(), '.').join('\n'))?.[1];
  expect(unit).toContain(`\nLoadCredential=webhook-secret:${made}\n`);
});

test('plain git is told nothing of PRs or webhooks', () => {
  const plain = project({ repo: '/srv/app.git', forge: 'git' });
  const said = [
    renderConfig(plain, '/state'),
    ...foregroundSteps(plain, 'a.yaml'),
    ...systemdSteps(plain, '.'),
  ];
  expect(said.join('\n')).not.toMatch(/webhook|label|comment/);
});
