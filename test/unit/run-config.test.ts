import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { settingsFromConfig } from '../../src/cli/run/from-config.ts';
import { UsageError } from '../../src/domain/errors.ts';
import { scratchDir } from '../support/basics.ts';

const FILE = `k: 3
state_dir: state
lanes:
  app:
    repo: https://github.com/acme/app
    token_file: app-token
    merge_method: squash
    resolve: [{ paths: a.lock, run: make lock }]
    gate: { command: make, timeout: 5m, network: false, keep: cache }
  web:
    repo: git@github.com:acme/web.git
    github_app: { app_id: 7, private_key_file: web.pem }
    gate: { checks: ci, trust_forks: true }
  mirror:
    repo: https://gitlab.com/acme/web
    token_file: $CREDENTIALS_DIRECTORY/token
    ssh: { key_file: id }
    commit: { signing_key_file: missing-key }
    gate: make
  idle: { repo: /idle, strategy: direct }
`;

function read(options: object, { prs = ['1'], text = FILE } = {}) {
  const dir = scratchDir();
  const config = join(dir, 'lane.yaml');
  writeFileSync(config, text);
  const request = { options: { config, ...options }, prs, tokenInUrl: false };
  const { settings, hidden } = settingsFromConfig(request, { dir: '/here', env: {} });
  return { dir, settings, hidden, lane: settings.lanes[0] };
}

function complaint(...args: Parameters<typeof read>) {
  try {
    read(...args);
  } catch (error) {
    if (error instanceof UsageError) return error.explanation;
    throw error;
  }
  throw new Error('the options were accepted');
}

test("takes one lane and the engine's settings, and needs no other lane's key or variable", () => {
  const { dir, settings } = read({ lane: 'app' });
  expect(settings).toMatchObject({
    k: 3,
    stateDir: `${dir}/state`,
    lanes: [{ name: 'app', mergeMethod: 'squash', access: { tokenFile: `${dir}/app-token` } }],
  });
});

test('flags override the file, and their paths start at the working directory', () => {
  const flags = { k: '1', stateDir: 's', tokenFile: 't', mergeMethod: 'merge', gate: 'make quick' };
  expect(read({ lane: 'app', ...flags }).settings).toMatchObject({
    k: 1,
    stateDir: '/here/s',
    lanes: [
      {
        mergeMethod: 'merge',
        access: { tokenFile: '/here/t' },
        gates: [{ settings: { command: 'make quick', timeout: 300_000, keep: ['cache'] } }],
      },
    ],
  });
  expect(read({ lane: 'idle', repo: 'r', strategy: 'bisect', gate: 'make' }).lane.access.repo).toBe(
    '/here/r',
  );
});

test('a flag replaces the other kind of gate, or of credential', () => {
  expect(read({ lane: 'app', checks: 'ci' }).lane).toMatchObject({
    gates: [{ settings: { kind: 'checks', timeout: 300_000 } }],
    resolverSandbox: { network: false },
  });
  expect(read({ lane: 'web', gate: 'make', tokenFile: 't' }).lane).toMatchObject({
    gates: [{ settings: { kind: 'command' } }],
    access: { githubApp: null },
  });
});

test('hides all that the daemon would, even what a flag replaces', () => {
  const { dir, hidden } = read({ lane: 'app', stateDir: 's', tokenFile: 't' });
  const names = ['lane.yaml', 'state', 'lane.sock', 'app-token', 'web.pem', 'id', 'missing-key'];
  expect(hidden).toEqual(names.map((name) => join(dir, name)));
});

test("needs no --lane for the only lane, or with a PR's URL", () => {
  expect(read({}, { text: 'lanes: { one: { repo: /a, gate: make } }' }).lane.name).toBe('one');
  expect(read({}, { prs: ['3', 'https://github.com/acme/web/pull/4'] }).lane.name).toBe('web');
});

test.each([
  [{}, {}, /4 lanes.*--lane: app, web, mirror, idle/],
  [{ lane: 'ap' }, {}, /no lane "ap".*app, web/],
  [{}, { prs: ['https://github.com/acme/other/pull/1'] }, /No one lane.*app, web/],
  [{ lane: 'app', batchSize: '0' }, {}, /^--batch-size: /],
  [{ lane: 'app', tokenFile: '$UNSET/t' }, {}, /^--token-file: \$UNSET/],
  [{ lane: 'app', gate: 'make', checks: 'ci' }, {}, /^--checks: .*has both/],
  [{ lane: 'web', junit: 'a.xml' }, {}, /^--junit: .*--gate/],
  [{ lane: 'app', sandbox: 'none' }, {}, /lane.yaml:9: .*network/],
  [{ lane: 'idle' }, {}, /lane.yaml:20: .*lands nothing/],
  [{ lane: 'app', k: 'x' }, { text: FILE.replace('5m', '5') }, /--k: [^]*lane.yaml:9: /],
  [{ lane: 'app' }, { text: FILE.replace('ssh:', 'shh:') }, /lane.yaml:17: .*Unknown key/],
  [{}, { text: 'k: 1' }, /lane.yaml:1: lanes: /],
  [{}, { text: 'lanes: { app: make }' }, /^\S*lane.yaml:1: lanes.app: .*not a set of keys/],
])('%j is refused by its flag or its line (%#)', (options, more, expected) => {
  expect(complaint(options, more)).toMatch(expected);
});

test('webhooks are left to the daemon: their secret is hidden but not needed, and polls stay frequent', () => {
  const text = `${FILE}webhooks: { listen: 7338, secret_file: not-there }\n`;
  const { dir, lane, hidden } = read({ lane: 'app' }, { text });
  expect(lane.pollIntervalMs).toBe(30_000);
  expect(hidden).toContain(join(dir, 'not-there'));
});
