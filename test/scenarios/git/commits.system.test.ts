import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { DEFAULT_COMMIT } from '../../../src/domain/settings.ts';
import { scratchDir, until } from '../../support/basics.ts';
import { git } from '../../support/origin.ts';
import { start } from './start.ts';

const BOT = { name: 'Release Bot', email: 'bot@example.invalid' };

/** ECDSA, because each of its signatures is another. */
function newKey() {
  const file = join(scratchDir(), 'key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ecdsa', '-N', '', '-f', file]);
  const signers = join(dirname(file), 'signers');
  writeFileSync(signers, `* ${readFileSync(`${file}.pub`, 'utf8')}`);
  return { file, verify: `git -c gpg.ssh.allowedSignersFile=${signers} verify-commit $commit 2>/dev/null` };
}

const onEachCommit = (check: string, complaint: string) =>
  `read old new ref; for commit in $(git rev-list --first-parent $old..$new); do ${check} || { echo "${complaint}"; exit 1; }; done`;

const DEMANDS = {
  'commit.sign_off': () => ({
    hook: onEachCommit(
      "git log -1 --format='%(trailers:key=Signed-off-by)' $commit | grep -q .",
      'no Signed-off-by',
    ),
    commit: { signOff: true },
  }),
  'commit.email': () => ({
    hook: onEachCommit(`test $(git log -1 --format=%ce $commit) = ${BOT.email}`, 'unknown committer'),
    commit: { committer: BOT },
  }),
  'commit.message': () => ({
    hook: onEachCommit(
      "git log -1 --format=%s $commit | grep -q '^chore: land [ab] on main$'",
      'bad subject',
    ),
    commit: { message: 'chore: land {pr} on {branch}' },
  }),
  'commit.signing_key_file': (key = newKey()) => ({
    hook: onEachCommit(key.verify, 'the commit is not signed'),
    commit: { signingKeyFile: key.file },
  }),
};

test.for(Object.entries(DEMANDS))(
  'a hook that needs %s blocks the lane, which names that key; with it, all lands',
  async ([key, demand]) => {
    const { hook: script, commit } = demand();
    const { lane, branches, hook } = await start();
    hook('pre-receive', script);
    await lane.land(...branches('a', 'b'));
    const { remedy } = lane.eventsOf('blocked').at(-1);
    expect(Object.keys(DEMANDS).filter((other) => remedy.includes(other))).toEqual([key]);
    const runs = lane.runs().length;

    await lane.restart({ commit: { ...DEFAULT_COMMIT, ...commit } });
    await until(() => lane.merged().length === 2);
    expect([lane.failed(), lane.runs().length]).toEqual([[], runs]);
  },
);

test('a signed candidate is the same commit after a restart, and another with a new key', async () => {
  const key = newKey();
  const { lane, branches } = await start({
    mergeMethod: 'squash',
    commit: { ...DEFAULT_COMMIT, signingKeyFile: key.file },
  });
  const rows = branches('a', 'b').map((pr) => ({ pr }));
  const planned = async () => (await lane.control.plan(rows)).candidate.commit;
  const first = await planned();
  await lane.restart();
  expect(await planned()).toBe(first);
  cpSync(dirname(newKey().file), dirname(key.file), { recursive: true });
  expect(await planned()).not.toBe(first);
});

test('a key that goes missing blocks the lane, and fails nobody', async () => {
  const key = newKey();
  const { lane, branches } = await start({ commit: { ...DEFAULT_COMMIT, signingKeyFile: key.file } });
  const saved = readFileSync(key.file);
  rmSync(key.file);
  await lane.land(...branches('a'));
  expect(lane.eventsOf('blocked')).toMatchObject([
    { remedy: expect.stringContaining('commit.signing_key_file') },
  ]);

  writeFileSync(key.file, saved, { mode: 0o600 });
  lane.control.wake();
  await until(() => lane.merged().length === 1);
  expect(lane.alerts()).toEqual([]);
});

test('the gate cannot read the key, even in a folder that it is shown', async () => {
  const key = newKey();
  const gate = {
    sandbox: 'bwrap',
    mounts: [{ path: dirname(key.file), writable: false }],
    command: `test -r ${key.file}.pub && ! cat ${key.file}`,
  } as const;
  const { lane, branches } = await start({ gate, commit: { ...DEFAULT_COMMIT, signingKeyFile: key.file } });
  await lane.land(...branches('a'));
  expect(lane.runs()).toEqual(['green']);
});

test.for(['merge', 'squash'] as const)(
  'a branch from 2090 gives its date to no %s, and nor does a base from then',
  async (mergeMethod) => {
    const future = { seconds: Date.UTC(2090, 0) / 1000 };
    const { origin, lane, branches } = await start({ mergeMethod });
    const earliest = Number(git(origin.path, 'log', '-1', '--format=%ct', 'main'));
    origin.branch('future', { future: '' }, 'main', future);
    await lane.land('future', ...branches('b'));
    origin.push('main', { outside: '' }, future);
    const rows = branches('c').map((pr) => ({ pr }));
    const elsewhere = (await start({ mergeMethod }, undefined, origin)).lane;
    const { candidate } = await elsewhere.control.plan(rows);
    await lane.land('c');

    const isSane = (seconds: string) => Number(seconds) >= earliest && Number(seconds) <= Date.now() / 1000;
    expect(origin.log('%at %ct').map((dates) => dates.split(' ').every(isSane))).toEqual([
      true,
      true,
      false,
      true,
    ]);
    expect(origin.tip()).toBe(candidate.commit);
  },
);
