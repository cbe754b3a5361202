import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { readWebhookSecret } from '../../src/config/webhook-secret.ts';
import { UsageError } from '../../src/domain/errors.ts';
import { foreignPart } from '../../src/web/http/guard.ts';
import { scratchDir } from '../support/basics.ts';

const HOOKS = 'webhooks: { listen: 7338, secret_file: secret }';

/** `lane` starts on line 5, and `top` follows it. */
function load({
  lane = '',
  top = '',
  repo = 'https://github.com/acme/app',
  secret = 's3cret\n' as string | Buffer,
}) {
  const dir = scratchDir();
  const text = `lanes:\n  app:\n    repo: ${repo}\n    gate: make\n${lane.replace(/^(?=.)/gm, '    ')}\n${top}\n`;
  writeFileSync(join(dir, 'lane.yaml'), text);
  writeFileSync(join(dir, 'secret'), secret);
  return loadConfig(join(dir, 'lane.yaml'), {});
}

function complaint(file: Parameters<typeof load>[0]) {
  try {
    load(file);
  } catch (error) {
    if (error instanceof UsageError) return `${error.message}\n${error.remedy}`;
    throw error;
  }
  throw new Error('the configuration was accepted');
}

test('nothing is steered from a PR unless it is asked for', () => {
  expect(load({})).toMatchObject({
    webhooks: null,
    lanes: [
      {
        urgentLabel: null,
        trustedBots: [],
        followHead: false,
        commentCommands: false,
        statusComment: false,
        dashboardUrl: null,
      },
    ],
  });
});

test('each key reaches the settings', () => {
  const lane = `label: lane\nurgent_label: hotfix\npriority_labels: { p1: 10, later: -1 }
trusted_bots: ["renovate[bot]", "@release"]\nfollow_head: yes\ncomment_commands: true\nstatus_comment: true`;
  expect(load({ lane, top: HOOKS })).toMatchObject({
    webhooks: { host: '127.0.0.1', port: 7338, allowRemote: false },
    lanes: [
      {
        urgentLabel: 'hotfix',
        priorityLabels: { p1: 10, later: -1 },
        trustedBots: ['renovate[bot]', 'release'],
        followHead: true,
        commentCommands: true,
        statusComment: true,
      },
    ],
  });
});

test('webhooks make polls rare, but not on plain git or where the interval is given', () => {
  const top = `  plain: { repo: /srv/a, gate: make }\n  given: { repo: "https://github.com/a/b", gate: make, poll_interval: 30s }\n${HOOKS}`;
  expect(load({ top }).lanes.map((lane) => lane.pollIntervalMs)).toEqual([300_000, 30_000, 30_000]);
});

test.each([
  ['https://Lane.Example.com', 'https://lane.example.com/', 'lane.example.com'],
  ['http://ci.example.com:8080/lane', 'http://ci.example.com:8080/lane/', 'ci.example.com:8080'],
  ['"http://[fd00::1]/a/#"', 'http://[fd00::1]/a/', '[fd00::1]'],
])('the dashboard at %s is linked as %s, and answers to that name', (url, link, host) => {
  const { lanes, dashboard } = load({ top: `dashboard: { listen: 7337, url: ${url} }` });
  expect(lanes[0]!.dashboardUrl).toBe(link);
  expect(foreignPart({ host }, dashboard!)).toBeNull();
});

test.each([
  ['CRLF', ' s3cret\r\n'],
  ['a byte-order mark', '\uFEFFs3cret'],
  ['UTF-16', Buffer.from('\uFEFFs3cret\r\n', 'utf16le')],
])('a secret may be saved with %s', (_, secret) => {
  expect(readWebhookSecret(load({ top: HOOKS, secret }).webhooks!.secretFile)).toBe('s3cret');
});

test.each([
  'status_comment: true',
  'comment_commands: true',
  'urgent_label: hotfix',
  'priority_labels: { p1: 1 }',
  'trusted_bots: bot',
  'follow_head: true',
])('plain git takes no %s', (lane) => {
  expect(complaint({ lane, repo: '/srv/app' })).toMatch(
    /^\S+:5: lanes.app.\w+: Plain git has no .*\nRemove it/,
  );
});

test.each([
  [{ lane: 'follow_head: true' }, /:5: .*no `label`.\nAdd one/],
  [{ lane: 'urgent_label: Hold' }, /:5: .*also the hold label/],
  [{ lane: 'label: lane\nurgent_label: LANE' }, /:6: .*also the label that queues/],
  [{ lane: 'urgent_label: p1\npriority_labels:\n  P1: 1' }, /:7: .*also the urgent label/],
  [{ lane: 'priority_labels:\n  p1: 1\n  P1: 2' }, /:7: .*also the priority label "p1"/],
  [{ lane: 'priority_labels: { p1: high }' }, /:5: .*"high" is not a whole number.\n.*p1: 10/],
  [{ lane: 'priority_labels: [p1]' }, /:5: .*\n.*p1: 10/],
  [{ lane: 'trusted_bots: a, b' }, /:5: .*not one login/],
  [{ lane: 'trusted_bots: [renovate[bot]]' }, /:5: [^]*quotes/],
  [{ top: 'dashboard: { listen: 1, url: lane.example.com }' }, /:6: dashboard.url: .*not an http/],
  [{ top: 'dashboard: { listen: 1, url: "https://a.example/?b" }' }, /:6: dashboard.url: .*a query/],
  [
    { top: 'dashboard: { listen: 1, url: "https://me:pw@a.example" }' },
    /:6: dashboard.url: The URL holds a user/,
  ],
  [{ top: HOOKS, repo: '/srv/app' }, /:6: webhooks: Plain git sends no webhooks/],
  [{ top: 'webhooks: { listen: 7338 }' }, /:6: webhooks.secret_file: A value is missing/],
  [{ top: HOOKS.replace(': secret', ': gone') }, /:6: webhooks.secret_file: There is no file .*\n.*openssl/],
  [{ top: HOOKS.replace(': secret', ': .') }, /:6: webhooks.secret_file: .*not a small file/],
  [{ top: HOOKS, secret: ' \r\n' }, /:6: webhooks.secret_file: .*is empty/],
  [{ top: HOOKS, secret: 'one\ntwo' }, /:6: webhooks.secret_file: .*other than one line/],
  [
    { top: HOOKS.replace('7338', '0.0.0.0:7338') },
    /:6: webhooks.listen: .*beyond loopback.*\n.*allow_remote/,
  ],
  [
    { top: `${HOOKS}\ndashboard: { listen: localhost:7338 }` },
    /:6: webhooks.listen: The dashboard listens there/,
  ],
  [
    { top: `${HOOKS}\ndashboard: { listen: 0.0.0.0:7338, allow_remote: true }` },
    /The dashboard listens there/,
  ],
])('%j is refused', (file, says) => {
  expect(complaint(file)).toMatch(says);
});
