import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadConfig } from '../../src/config/load.ts';
import { UsageError } from '../../src/domain/errors.ts';
import { LANE_IDENTITY } from '../../src/domain/people.ts';
import { projectRoot, scratchDir } from '../support/basics.ts';

function write(content: string | Buffer) {
  const dir = scratchDir();
  const file = join(dir, 'lane.yaml');
  writeFileSync(file, content);
  return { dir, file };
}

function load(content: string | Buffer, env = {}) {
  const { dir, file } = write(content);
  const settings = loadConfig(file, env);
  return { dir, settings, lane: settings.lanes[0]! };
}

function complaint(content: string | Buffer) {
  try {
    load(content);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return `${error.message}\n${error.remedy}`.replaceAll(/\S*lane\.yaml/g, 'lane.yaml');
  }
  throw new Error('the configuration was accepted');
}

/** The lane's extra keys start on line 5. */
function lane(extra = '', { repo = '/srv/app.git', gate = 'npm test' } = {}) {
  return `lanes:\n  app:\n    repo: ${repo}\n    gate: ${gate}\n${extra.replace(/^(?=.)/gm, '    ')}\n`;
}

const github = 'https://github.com/acme/app';
const MINUTE = 60_000;
const GiB = 2 ** 30;

const FULL = `socket: run/lane.sock
socket_group: agents
state_dir: ~/state
k: 3
min_free_disk: 500 MB
retention: { logs: 2 weeks, max_log_bytes: 1.5GiB }
control_plane: { socket: /run/cp.sock }
dashboard: { listen: 0.0.0.0:80, allow_remote: true, hosts: Lane.Example.com }
on_event: ./notify.sh
lanes:
  app:
    repo: https://git.example/acme/app
    forge: gitea
    api_url: https://git.example/api/v1/
    token_file: $CREDENTIALS_DIRECTORY/token
    integration_branch: develop
    strategy: bisect
    batch_size: 4
    landing: batch_pr
    landing_timeout: 1h30m
    merge_method: squash
    commit: { message: "chore: land #{pr}", name: Release Bot, email: bot@example.com, sign_off: true }
    resolve:
      - { paths: CHANGELOG.md, with: union }
      - { paths: ["*.lock", "!vendor/*.lock"], run: make lock }
    label: lane
    hold_label: wait
    poll_interval: 5s
    on_conflict: stop
    on_failure: pause
    post_status: true
    flake_issues: true
    gate:
      command: make test
      timeout: 90s
      sandbox: bwrap
      network: false
      env: { PORT: 8080, DEBUG: true }
      pass_env: [CACHE]
      mounts: [{ path: cache, writable: true }, /opt/sdk]
      setup: ./db up
      teardown: ./db down
      keep: [./node_modules/]
      junit: reports/*.xml
      candidate_prefix: try/
      candidate_refs: 1d
  web:
    repo: git@github.com:acme/web.git
    github_app: { app_id: 7, private_key_file: app.pem }
    ssh: { key_file: id, known_hosts_file: hosts }
    gate: { checks: required, ignore_checks: [cla], allow_skipped: docs, start_timeout: 1m, trust_forks: true }
`;

describe('a valid configuration', () => {
  test('needs only a repository and a gate', () => {
    const { dir, settings } = load(lane('', { repo: 'repos/app' }));
    expect(settings).toMatchObject({
      socket: `${dir}/lane.sock`,
      stateDir: `${dir}/state`,
      k: 1,
      minFreeDiskBytes: 2 * GiB,
      retention: { logsMs: 14 * 24 * 60 * MINUTE, maxLogBytes: 2 * GiB },
      dashboard: null,
      onEvent: null,
    });
    expect(settings.lanes).toMatchObject([
      {
        name: 'app',
        branch: null,
        strategy: 'adaptive',
        batchSize: 32,
        landing: 'auto',
        landingTimeoutMs: 120 * MINUTE,
        mergeMethod: 'merge',
        commit: { message: null, committer: LANE_IDENTITY, signOff: false, signingKeyFile: null },
        resolve: [],
        label: null,
        holdLabel: 'hold',
        pollIntervalMs: 30_000,
        onConflict: 'skip',
        onFailure: 'continue',
        postStatus: false,
        flakeIssues: false,
        access: { repo: `${dir}/repos/app`, forge: 'git' },
        gates: [{ settings: { command: 'npm test', timeout: 120 * MINUTE, sandbox: 'auto', network: true } }],
        candidateRefs: { prefix: 'lane/', keepMs: 0 },
      },
    ]);
  });

  test('carries every key into the settings', () => {
    const { dir, settings } = load(FULL, { HOME: '/home/op', CREDENTIALS_DIRECTORY: '/run/creds' });
    expect(settings).toMatchObject({
      socket: `${dir}/run/lane.sock`,
      socketGroup: 'agents',
      stateDir: '/home/op/state',
      k: 3,
      minFreeDiskBytes: 500 * 2 ** 20,
      retention: { logsMs: 14 * 24 * 60 * MINUTE, maxLogBytes: 1.5 * GiB },
      controlPlaneSocket: '/run/cp.sock',
      dashboard: { host: '0.0.0.0', port: 80, allowRemote: true, hosts: ['lane.example.com'] },
      onEvent: { command: './notify.sh', cwd: dir },
    });
    expect(settings.lanes).toMatchObject([
      {
        branch: 'develop',
        strategy: 'bisect',
        batchSize: 4,
        landing: 'batch_pr',
        landingTimeoutMs: 90 * MINUTE,
        mergeMethod: 'squash',
        commit: {
          message: 'chore: land #{pr}',
          committer: { name: 'Release Bot', email: 'bot@example.com' },
          signOff: true,
        },
        resolve: [
          { paths: ['CHANGELOG.md'], kind: 'union' },
          { paths: ['*.lock', '!vendor/*.lock'], kind: 'run', command: 'make lock' },
        ],
        resolverSandbox: { sandbox: 'bwrap', network: false, passEnv: ['CACHE'] },
        label: 'lane',
        holdLabel: 'wait',
        pollIntervalMs: 5000,
        onConflict: 'stop',
        onFailure: 'pause',
        postStatus: true,
        flakeIssues: true,
        candidateRefs: { prefix: 'try/', keepMs: 24 * 60 * MINUTE },
        access: { forge: 'gitea', apiUrl: 'https://git.example/api/v1', tokenFile: '/run/creds/token' },
        gates: [
          {
            settings: {
              command: 'make test',
              timeout: 90_000,
              sandbox: 'bwrap',
              network: false,
              env: { PORT: '8080', DEBUG: 'true' },
              passEnv: ['CACHE'],
              mounts: [
                { path: `${dir}/cache`, writable: true },
                { path: '/opt/sdk', writable: false },
              ],
              setup: './db up',
              teardown: './db down',
              operatorDir: dir,
              keep: ['node_modules'],
              junit: ['reports/*.xml'],
            },
          },
        ],
      },
      {
        access: {
          forge: 'github',
          githubApp: { appId: 7, privateKeyFile: `${dir}/app.pem` },
          ssh: { keyFile: `${dir}/id`, knownHostsFile: `${dir}/hosts` },
        },
        gates: [
          {
            settings: {
              checks: 'required',
              ignoreChecks: ['cla'],
              allowSkipped: ['docs'],
              startTimeoutMs: MINUTE,
              trustForks: true,
            },
          },
        ],
      },
    ]);
  });

  test("takes systemd's state directory unless it names its own", () => {
    const env = { STATE_DIRECTORY: '/var/lib/a:/var/lib/b' };
    expect(load(lane(), env).settings.stateDir).toBe('/var/lib/a');
    expect(load(`state_dir: /own\n${lane()}`, env).settings.stateDir).toBe('/own');
  });

  test('keeps text as it was typed', () => {
    const read = load(lane('integration_branch: 1.10\npost_status: no', { gate: 'true' })).lane;
    expect(read).toMatchObject({
      branch: '1.10',
      postStatus: false,
      gates: [{ settings: { command: 'true' } }],
    });
  });

  const windows = lane('', { gate: '|\n      make\n      make tëst' }).replaceAll('\n', '\r\n');
  test.each([
    ['CRLF', Buffer.from(windows)],
    ['a byte-order mark', Buffer.from(`\uFEFF${windows}`)],
    ['UTF-16', Buffer.from(`\uFEFF${windows}`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\uFEFF${windows}`, 'utf16le').swap16()],
  ])('may come with %s', (_form, bytes) => {
    expect(load(bytes).lane.gates[0].settings).toMatchObject({ command: 'make\nmake tëst\n' });
  });

  test('may share keys through anchors', () => {
    const { settings } = load(
      'lanes:\n  a: &a { repo: /a, gate: make, batch_size: 2 }\n  b: { <<: *a, repo: /b }\n',
    );
    expect(settings.lanes[1]).toMatchObject({ batchSize: 2, access: { repo: '/b' } });
  });

  test('needs no gate for a direct lane', () => {
    expect(load('lanes: { app: { repo: /a, strategy: direct } }').lane.strategy).toBe('direct');
  });

  test('fits the JSON Schema, which refuses an unknown key', () => {
    const schema = JSON.parse(readFileSync(join(projectRoot, 'merge-lane.schema.json'), 'utf8'));
    const fits = new Ajv({ allowUnionTypes: true, validateFormats: false }).compile(schema);
    expect(
      [FULL, lane(), lane('lable: x'), lane('batch_size: many')].map((text) => fits(parse(text))),
    ).toEqual([true, true, false, false]);
  });
});

describe('a wrong configuration', () => {
  test('has all its errors listed at once, in order, each with its line and remedy', () => {
    expect(
      complaint(`${lane('batchsize: 3\nlabel: lane\nlanding_timeout: 30')}k: two\nk: 2\n`),
    ).toMatchInlineSnapshot(`
      "The configuration has 4 errors.
      lane.yaml:5: lanes.app.batchsize: Unknown key.
        The nearest known key is \`batch_size\`.
      lane.yaml:6: lanes.app.label: Plain git has no labels.
        Remove it, and queue with \`merge-lane enqueue\`. If the host is a forge, name it with \`forge\`.
      lane.yaml:7: lanes.app.landing_timeout: "30" has no unit.
        Write a number and a unit (ms, s, m, h, d, w), such as 90s, 30m or 1h30m.
      lane.yaml:9: Duplicate key \`k\`; it is also on line 8.
        Keep one of the two.
      Correct them, then check the result with \`merge-lane doctor\`."
    `);
  });

  test.each([
    [lane('branch: develop'), /:5: .*Unknown key.*\n.*`integration_branch`/],
    [lane('timeout: 5m'), /:5: .*\n.*under `lanes.<name>.gate`/],
    [lane('', { gate: '{ comand: make }' }), /^lane.yaml:4: .*\n.*`command`\.$/],
    [lane('strategy: fast'), /:5: .*\nChoose from adaptive, bisect/],
    [lane('batch_size: 0'), /:5: .*too small/],
    [lane('batch_size: 2.5'), /:5: .*not a whole number/],
    [lane('poll_interval: 1x30m'), /:5: .*not a duration/],
    [lane('poll_interval: 1,5h'), /:5: .*not a duration/],
    [lane('poll_interval: -5m'), /:5: .*not a duration/],
    [lane('poll_interval: 0s'), /:5: .*no time at all/],
    [`min_free_disk: 2000\n${lane()}`, /:1: .*has no unit/],
    [`min_free_disk: 2 gigs\n${lane()}`, /:1: .*not a size/],
    [lane('token_file: $CREDENTIALS_DIRECTORY/token'), /:5: .*\$CREDENTIALS_DIRECTORY is not set/],
    [lane('integration_branch: a..b'), /:5: .*not a valid branch name/],
    [lane('', { gate: '"  "' }), /:4: .*is empty/],
    [lane('', { gate: '' }), /:4: .*no gate/],
    [lane('', { gate: '! grep -r TODO' }), /:4: YAML reads a leading !/],
    [lane('', { gate: '{ command: make, checks: [ci] }', repo: github }), /:4: .*has both/],
    [lane('', { gate: '{ checks: [] }', repo: github }), /:4: .*No check is named/],
    [
      lane('', { gate: '{ checks: [ci], keep: [a] }', repo: github }),
      /keep: This applies only to a gate with `command`/,
    ],
    [lane('', { gate: '{ command: make, sandbox: none, network: false }' }), /Only the sandbox can cut/],
    [lane('', { gate: '{ checks: [ci] }' }), /:4: .*Plain git has no checks/],
    [lane('landing: per_pr'), /:5: .*Plain git has no PRs/],
    [lane('landing: batch_pr'), /:5: .*Plain git has no PRs/],
    [lane('label: hold', { repo: github }), /:5: .*also the hold label/],
    [lane('', { repo: 'https://git.example/a/b' }), /:3: .*does not say which forge/],
    [lane('', { repo: 'git@bitbucket.org:a/b.git' }), /:3: .*Bitbucket is not supported.*pinned/],
    [`dashboard: { listen: 0.0.0.0:7337 }\n${lane()}`, /:1: .*beyond loopback.*\n.*allow_remote/],
    [`dashboard: { listen: 127.example:7337 }\n${lane()}`, /beyond loopback/],
    [`dashboard: { listen: localhost }\n${lane()}`, /not an address/],
    [
      `${lane('', { repo: github })}  two: { repo: "git@github.com:Acme/app.git", gate: make }`,
      /:6: .*"app" has the same repository/,
    ],
    [lane().replace('app:', '../up:'), /:2: .*cannot name a lane/],
    [lane().replace('app:', 'a.lock:'), /:2: .*cannot name a lane/],
    [lane('', { gate: 'make\u00A0test' }), /:4: .*no-break/],
    [lane().replace('    repo', '\trepo'), /:3: Not valid YAML.*\nIndent with spaces/],
    [lane('', { gate: '{ command: make, junit: *.xml }' }), /:4: Not valid YAML.*\n.*quotes/],
    [`${lane()}---\nk: 2`, /more than one document/],
    ['lanes:\n  - repo: /a\n', /:1: lanes: A list is not a set of keys/],
    ['lanes:\n  app: { gate: make }\n', /:2: lanes.app.repo: A value is missing/],
    ['lanes: {}', /no lane/],
    ['', /:1: lanes: A value is missing.*\n.*repo/],
    ['just words', /:1: .*not a set of keys/],
  ])('%j is refused', (text, expected) => {
    expect(complaint(text)).toMatch(expected);
  });

  test.each(['/etc', '../up', 'a/../..', '.git/hooks', 'a/.GIT', '.', '~/x'])('cannot keep %s', (path) => {
    expect(complaint(lane('', { gate: `{ command: make, keep: ["${path}"] }` }))).toContain(
      'not a path inside the checkout',
    );
  });

  test('never has the password in its URL repeated', () => {
    const text = complaint(lane('', { repo: 'https://me:hunter2@github.com/acme/app' }));
    expect(text).toContain('token_file');
    expect(text).not.toContain('hunter2');
  });

  test('in UTF-16 with no byte-order mark is refused, with the cause', () => {
    expect(complaint(Buffer.from(lane(''), 'utf16le'))).toMatch(/byte-order mark\.\nSave the file as UTF-8/);
  });

  test('in a legacy encoding is refused, not misread', () => {
    expect(complaint(Buffer.from(lane('', { repo: '/srv/café' }), 'latin1'))).toMatch(
      /:3: .*\nSave the file as UTF-8/,
    );
  });
});

describe('`commit`', () => {
  /** The key is on line 6. */
  const commit = (key: string, options = {}) => lane(`commit:\n  ${key}`, options);

  test("takes the lane's own name where only an address is given", () => {
    const email = '7+lane[bot]@users.noreply.github.com';
    expect(load(commit(`email: ${email}`)).lane.commit.committer).toEqual({ name: 'merge-lane', email });
  });

  test.each([
    ['Land {pr} into {branch}', 'Land {pr} into {branch}'],
    ['Land {title} (#{pr})', 'Land {title} (#{pr})'],
    ['"Land #{pr}" # a comment', 'Land #{pr}'],
    ['Land {pr}\n  # a comment', 'Land {pr}'],
    ['|\n    {title} #{pr}\n\n    {body}', '{title} #{pr}\n\n{body}\n'],
    ['"{title} [skip ci]"', '{title} [skip ci]'],
  ])('takes the message %j', (written, message) => {
    expect(load(commit(`message: ${written}`)).lane.commit.message).toBe(message);
  });

  test.each([
    '{title} (#{pr})',
    '{title}',
    '{title} #{pr}',
    '{pr}: {title}',
    'chore: land {pr}',
    'Land #{pr}',
    '#{pr} {title}',
    '[lane] {title}',
  ])('asks for quotes around the message %s', (written) => {
    expect(complaint(commit(`message: ${written}`))).toMatch(
      /^lane.yaml:6: .*\nPut the whole message in quotes/,
    );
  });

  test.each([
    ['message: "{titel}"', /placeholder \{titel\}\.\nDid you mean \{title\}\?/],
    ['message: "{pr_number} {sha}"', /Did you mean \{pr\}, \{head\}\?/],
    ['message: "{{title}}"', /Did you mean \{title\}\?/],
    ['message: " "', /is empty/],
    ['name: Bot <bot@example.com>', /holds < or >/],
    ['name: Acme Inc.', /git would drop/],
    ['name: "Bot\\nAcked-by: me"', /line break/],
    ['email: bot', /not an email address/],
    ['email: <bot@example.com>', /holds < or >/],
    ['signing_key_file: ./gone', /no file .*gone/],
    ['signing_key_file: .', /not a key file/],
    ['signing_key_file: $CREDENTIALS_DIRECTORY/key', /\$CREDENTIALS_DIRECTORY is not set/],
  ])('refuses %s', (key, expected) => {
    expect(complaint(commit(key))).toMatch(/^lane.yaml:6: /);
    expect(complaint(commit(key))).toMatch(expected);
  });

  test('refuses a marker that skips CI where the lane waits for CI', () => {
    const message = 'message: "{title} [skip ci]"';
    expect(complaint(commit(message, { repo: github, gate: '{ checks: ci }' }))).toMatch(
      /:6: .*\[skip ci\].*the gate/,
    );
    expect(complaint(commit(`${message}\nlanding: batch_pr`, { repo: github }))).toMatch(/:6: .*a batch PR/);
  });
});

describe('`resolve`', () => {
  /** The rule starts on line 7. */
  const rule = (text: string, options = {}) =>
    lane(`resolve:\n  - { paths: a, with: union }\n  - ${text}`, options);
  const confined = { repo: github, gate: '{ checks: ci, network: false, pass_env: CACHE }' };

  test.each([
    ['{ paths: b }', /neither `with` nor `run`/],
    ['{ paths: b, with: union, run: make }', /both `with` and `run`/],
    ['{ paths: b, with: ours }', /Choose from union/],
    ['{ with: union }', /paths: A value is missing/],
    ['{ paths: [], with: union }', /no paths/],
    ['{ paths: "!b", with: union }', /Every pattern is an exception/],
    ['{ paths: ./b, with: union }', /can match no path/],
    ['paths: a.md, b.md\n    with: union', /as a list/],
    ['{ paths: [*.lock], run: make }', /in quotes: '\*\.lock'/],
    ['paths: **/go.sum\n    run: make', /in quotes: '\*\*\/go\.sum'/],
    ['{ paths: [b, !x], run: make }', /!x.*\n.*in quotes/],
    ['{ paths: [b, !docs/*.md, c], run: make }', /!docs.*\n.*in quotes/],
  ])('refuses the rule %j', (text, expected) => {
    expect(complaint(rule(text))).toMatch(/^lane.yaml:7: /);
    expect(complaint(rule(text))).toMatch(expected);
  });

  test('takes 64 rules and no more', () => {
    const rules = (count: number) => lane(`resolve:\n${'  - { paths: a, with: union }\n'.repeat(count)}`);
    expect(load(rules(64)).lane.resolve).toHaveLength(64);
    expect(complaint(rules(65))).toMatch(/:5: .*the most is 64/);
  });

  test("lets a checks gate carry the sandbox's keys only for a `run` rule", () => {
    expect(load(rule('{ paths: b, run: make }', confined)).lane.resolverSandbox).toMatchObject({
      sandbox: 'auto',
      network: false,
      passEnv: ['CACHE'],
    });
    expect(complaint(rule('{ paths: b, with: union }', confined))).toMatch(/:4: .*network: .*a `run` rule/);
  });

  test("does not blame the sandbox's keys for a slip in the `run` rule", () => {
    expect(complaint(rule('{ paths: b, rn: make }', confined))).toMatch(/^lane.yaml:7: .*\n.*`run`\.$/);
  });
});
