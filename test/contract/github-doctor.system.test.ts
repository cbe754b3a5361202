import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { examineLane } from '../../src/cli/doctor/lane.ts';
import { settingsFrom } from '../../src/cli/run/options.ts';
import { createSecrets } from '../../src/domain/redaction.ts';
import { recordingLogger, scratchDir } from '../support/basics.ts';
import { serveApi } from '../support/forges/api.ts';
import { skippingClock } from '../support/forges/connect-world.ts';
import { installApp } from '../support/forges/github/app.ts';
import { createGitHubWorld } from '../support/forges/github.ts';
import { serveGit } from '../support/forges/hosted-repo.ts';

const gateOf = (options: object) =>
  settingsFrom({ repo: 'git@github.com:a/b', ...options }, { dir: '/', env: {} }).lanes[0];
const COMMAND_LANE = gateOf({ gate: 'true', sandbox: 'none' });
const checksGate = (checks: string) => ({ gates: gateOf({ checks }).gates });

/** The same repository, on a server that lets this token fetch and no more. */
async function readOnly(world) {
  const { url } = await serveApi(
    () => null,
    (request) =>
      request.query.get('service') === 'git-receive-pack'
        ? { status: 403, body: 'Write access to repository not granted.' }
        : serveGit(world.path, request.path.replace('/acme/app', ''), request),
  );
  return { repo: `${url}/acme/app`, apiUrl: `${world.api.url}/api/v3` };
}

/** Each finding that is not ok, as one line. */
async function examine({ traits = {}, rules = null, lane = {}, access = async (_world) => ({}) }) {
  const world = await createGitHubWorld(traits);
  if (rules) await world.protect(rules);
  const settings = { ...COMMAND_LANE, ...lane, access: { ...world.access, ...(await access(world)) } };
  const env = { PATH: process.env.PATH };
  const tools = { env, secrets: createSecrets(), clock: skippingClock(), logger: recordingLogger() };
  const findings = await examineLane(settings, null, tools, new AbortController().signal);
  expect(world.api.writes()).toEqual([]);
  return findings
    .filter(({ check, result }) => result !== 'ok' && check !== 'sandbox')
    .map(({ result, check, detail, remedy }) => `${result} ${check}: ${detail} ${remedy}`)
    .join('\n');
}

const restricted = (bypass?: string, ...more: string[]) => ({
  rulesets: [{ types: ['update', ...more], bypass }],
});
const SIGNED = { rulesets: [{ types: ['required_signatures'], bypass: 'never' }] };
const everywhere = (type: string, bypass: string) => ({ rulesets: [{ types: [type], bypass, prefix: '' }] });
const NO_RUNS = { readsCheckRuns: false };
const BUILD = { checks: ['build'] };
const BATCH_PR = { landing: 'batch_pr' };
const app = (permissions: object) => (world) => installApp(world, permissions);
function fineGrained(world) {
  world.state.token = `github_pat_${world.token}`;
  writeFileSync(world.access.tokenFile, world.state.token);
}
const hidePulls = (world) =>
  void world.api.fail((call) => call.path.endsWith('/pulls'), { status: 403, body: 'Not accessible' });

test.for([
  ['a token that may only fetch', { access: readOnly }, /push: .*403/],
  [
    'the same on plain git',
    { access: async (it) => ({ ...(await readOnly(it)), forge: 'git' }) },
    /landing: /,
  ],
  ['a classic token without `repo`', { traits: { scopes: 'public_repo, gist' } }, /token: .*scope `repo`/],
  ['an App that may only read', { access: app({ contents: 'read' }) }, /token: .*Contents/],
  [
    'an App that cannot open a batch PR',
    { access: app({ pull_requests: 'read' }), lane: BATCH_PR },
    /token: .*Pull requests/,
  ],
  [
    'an App that cannot post the required status',
    { access: app({ statuses: 'read' }), rules: { checks: ['merge-lane'] }, lane: { postStatus: true } },
    /token: .*Commit statuses/,
  ],
  ['a token that cannot read PRs', { access: hidePulls }, /PRs: .*403/],
  [
    'a checks gate whose runs the token cannot read',
    { traits: NO_RUNS, lane: checksGate('build') },
    /checks: .*classic/,
  ],
  [
    "unreadable checks behind the lane's status",
    { traits: NO_RUNS, rules: { checks: ['build', 'merge-lane'] }, lane: { postStatus: true } },
    /checks: .*classic/,
  ],
  [
    'unreadable checks behind "Restrict updates"',
    { traits: { ...NO_RUNS, ...restricted('always') }, rules: BUILD },
    /checks: .*classic/,
  ],
  [
    "the lane's status required and never posted",
    { rules: { checks: ['merge-lane'] } },
    /checks: .*post_status/,
  ],
  [
    "`checks: required` with only the lane's status",
    { rules: { checks: ['merge-lane'] }, lane: { ...checksGate('required'), postStatus: true } },
    /checks: .*never be green/,
  ],
  [
    '"Restrict updates" with no bypass',
    { traits: restricted('never') },
    /branch rules: .*"rules 2".*bypass list/,
  ],
  ['"Restrict updates" with no word on bypass', { traits: restricted() }, /branch rules: .*does not say/],
  [
    '"Restrict updates" beside other rules',
    { traits: restricted('always', 'code_scanning') },
    /branch rules: .*of its own/,
  ],
  [
    '"Restrict updates" for an admin whom the classic rule exempts',
    { traits: { ...restricted('always'), rules: 'classic', admin: true }, rules: BUILD },
    /branch rules: .*no admin/,
  ],
  [
    'a locked branch',
    { traits: { rules: 'classic', admin: true, classic: { locked: true } }, rules: {} },
    /branch rules: .*Lock branch/,
  ],
  ['signed commits and batch_pr', { traits: SIGNED, lane: BATCH_PR }, /branch rules: .*signed.*per_pr/],
  [
    'classic signed commits and batch_pr',
    { traits: { rules: 'classic', classic: { signed: true } }, rules: {}, lane: BATCH_PR },
    /branch rules: .*signed.*per_pr/,
  ],
  [
    'signed commits and push',
    { traits: SIGNED, lane: { landing: 'push' } },
    /branch rules: .*signed.*per_pr/,
  ],
  [
    'signed commits on the branches of a checks gate',
    { traits: everywhere('required_signatures', 'never'), lane: checksGate('build') },
    /push: .*signed.*lane\//,
  ],
  [
    'no right to create the branch of a batch PR',
    { traits: everywhere('creation', 'pull_requests_only'), lane: BATCH_PR },
    /push: .*lane\//,
  ],
] as const)('doctor fails %s', async ([, setup, finding]) => {
  expect(await examine(setup)).toMatch(new RegExp(`^failed ${finding.source}`, 'm'));
});

test.for([
  ['required checks that the token cannot read', { traits: NO_RUNS, rules: BUILD }, /checks: .*classic/],
  [
    'signed commits where PRs must be up to date',
    { traits: SIGNED, rules: { ...BUILD, upToDate: true } },
    /branch rules: .*signed.*\nwarning commits: .*`commit.email`/,
  ],
  ['a fine-grained token, whose rights cannot be read', { access: fineGrained }, /token: .*does not say/],
  ['an App that cannot comment', { access: app({ pull_requests: 'read' }) }, /token: .*Pull requests/],
  [
    'a classic rule on who can push',
    { traits: { rules: 'classic', classic: { othersPush: true } }, rules: {} },
    /branch rules: .*Restrict who can push/,
  ],
] as const)('doctor only warns of %s', async ([, setup, finding]) => {
  expect(await examine(setup)).toMatch(new RegExp(`^warning ${finding.source}.*$`));
});

test.for([
  ['an App with a checks gate', { access: app({}), rules: BUILD, lane: checksGate('required') }],
  ['"Restrict updates" with a bypass', { traits: { ...restricted('exempt'), scopes: 'repo' }, rules: BUILD }],
  ['signed commits everywhere, and per_pr', { traits: everywhere('required_signatures', 'never') }],
  ['a bypass of the rule on new branches', { traits: everywhere('creation', 'always'), lane: BATCH_PR }],
  ['unreadable checks that nothing needs', { traits: NO_RUNS }],
] as const)('doctor finds nothing wrong with %s', async ([, setup]) => {
  expect(await examine(setup)).toBe('');
});

test('a lane with a signing key may push its candidates where commits must be signed', async () => {
  const signingKeyFile = join(scratchDir(), 'key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', signingKeyFile]);
  const lane = { ...checksGate('build'), commit: { ...COMMAND_LANE.commit, signingKeyFile } };
  expect(await examine({ traits: everywhere('required_signatures', 'never'), lane })).not.toMatch(/ push: /);
});
