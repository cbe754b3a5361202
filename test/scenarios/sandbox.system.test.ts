import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { type AddressInfo, createServer, type ListenOptions } from 'node:net';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { privateEntries } from '../../src/gate/executors/local/sandbox/system.ts';
import { scratchDir, until } from '../support/basics.ts';
import { openGate } from '../support/command-gate.ts';

const sandbox = 'bwrap';
const PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;
const AWAIT_GO = 'touch started; until [ -e go ]; do sleep 0.01; done';

/** A file that starts with `#!` is a program, and `-> target` makes a link. */
function plant(dir: string, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    const path = join(dir, name);
    mkdirSync(dirname(path), { recursive: true });
    if (text.startsWith('-> ')) symlinkSync(text.slice(3), path);
    else writeFileSync(path, `${text}\n`, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
}

async function listen(options: ListenOptions) {
  const server = createServer((client) => client.end()).listen(options);
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return server;
}

const connect = (to: object) =>
  `node -e 'net.connect(${JSON.stringify(to)}).on("connect", () => console.log("reached")).on("error", () => console.log("cut off"))'`;

describe('what a gate cannot reach', () => {
  test.each([
    ['with no sandbox, all of it', 'none', null],
    ['in the sandbox, none of it', sandbox, null],
    ['under a read-only mount, none of it', sandbox, false],
    ['under a writable mount, none of it', sandbox, true],
  ] as const)('token, configuration, state and socket: %s', async (_, mode, writable) => {
    const dir = scratchDir();
    plant(dir, {
      'etc/real': 'planted',
      'etc/token': '-> real',
      config: 'planted',
      'state/db': 'planted',
      open: 'open',
    });
    await listen({ path: join(dir, 'lane.sock') });
    const hidden = ['etc/token', 'config', 'state', 'lane.sock'].map((name) => join(dir, name));
    const mounts = writable === null ? [] : [{ path: dir, writable }];
    const { run } = await openGate(dir, { sandbox: mode, mounts }, { hidden });
    const { log } =
      await run(`for f in etc/token etc/real config state/db open; do cat ${dir}/$f 2>/dev/null; done
      ${connect({ path: join(dir, 'lane.sock') })}`);
    if (mode === 'none') expect(log).toBe(`${'planted\n'.repeat(4)}open\nreached\n`);
    else expect(log).toBe(`${writable === null ? '' : 'open\n'}cut off\n`);
  });

  test('a token replaced mid-gate, or a socket made mid-gate, in a folder that it sees', async () => {
    const dir = scratchDir();
    const shared = join(dir, 'shared');
    plant(shared, { token: 'old', open: 'open' });
    const hidden = [join(shared, 'token'), join(shared, 'lane.sock')];
    const gate = await openGate(dir, { sandbox, mounts: [{ path: shared, writable: false }] }, { hidden });
    const running = gate.run(`${AWAIT_GO}; ls ${shared}`);
    await until(() => gate.has('started'));
    plant(shared, { next: 'new' });
    renameSync(join(shared, 'next'), join(shared, 'token'));
    await listen({ path: join(shared, 'lane.sock') });
    plant(gate.checkoutOf(), { go: '' });
    expect((await running).log).toBe('open\n');
  });

  test('a hidden file right in /etc, the rest of which still works', async () => {
    const { run } = await openGate(scratchDir(), { sandbox }, { hidden: ['/etc/group'] });
    const { log } = await run('test -e /etc/group || grep -c gate-home /etc/passwd; awk "BEGIN { print 2 }"');
    expect([existsSync('/etc/group'), log]).toEqual([true, '1\n2\n']);
  });

  test('a token that it tries to move, within a writable mount', async () => {
    const dir = scratchDir();
    const path = join(dir, 'cache');
    plant(path, { 'a/b/token': 'planted' });
    const hidden = [join(path, 'a/b/token')];
    const { run } = await openGate(dir, { sandbox, mounts: [{ path, writable: true }] }, { hidden });
    await run(`cd ${path}; mv a/b/token t; mv a/b b; mv a c; touch made`);
    expect([existsSync(join(path, 'a/b/token')), existsSync(join(path, 'made'))]).toEqual([true, true]);
  });

  test("the daemon's environment, or any variable that was not passed", async () => {
    const env = { PATH, LANG: 'C', MERGE_LANE_TOKEN: 'x', UNRELATED: 'x', WANTED: 'x' };
    const { run } = await openGate(scratchDir(), { sandbox, passEnv: ['WANTED', 'UNSET'] }, { env });
    const { log } = await run(
      "cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n' | cut -d= -f1 | sort -u",
    );
    const names = log
      .split('\n')
      .filter((name) => !/^(MERGE_LANE_(TREE|BASE|BATCH|SLOT|MARK_.*)|PWD|SHLVL|_|)$/.test(name));
    expect(names).toEqual(['CI', 'HOME', 'LANG', 'PATH', 'WANTED']);
  });

  test('any place to write but its checkout and its private folders', async () => {
    const dir = scratchDir();
    plant(dir, { 'shown/file': 'before' });
    const { run, has } = await openGate(dir, {
      sandbox,
      mounts: [{ path: join(dir, 'shown'), writable: false }],
    });
    const { log } = await run(`{ touch here ${dir}/outside; echo after > ${dir}/shown/file; } 2>/dev/null
      for place in / /usr /etc /var /tmp /var/tmp /dev/shm $HOME; do [ -w $place ] && echo $place; done
      grep CapEff /proc/self/status; grep -c ' /proc/sys ro' /proc/self/mountinfo`);
    expect(log).toMatch(/^\/tmp\n\/var\/tmp\n\/dev\/shm\n\/gate-home\nCapEff:\s+0+\n[1-9]\n$/);
    expect([has('here'), existsSync(join(dir, 'outside'))]).toEqual([true, false]);
    expect(readFileSync(join(dir, 'shown/file'), 'utf8')).toBe('before\n');
  });

  test.each([
    [true, 'reached\n'],
    [false, 'cut off\n'],
  ])('a port on loopback, with network: %s', async (network, said) => {
    const { port } = (await listen({ host: '127.0.0.1', port: 0 })).address() as AddressInfo;
    const { run } = await openGate(scratchDir(), { sandbox, network });
    expect((await run(connect({ host: '127.0.0.1', port }))).log).toBe(said);
  });

  test('entries of a system folder that other users cannot read', () => {
    const dir = scratchDir();
    plant(dir, { open: '', 'app/key': '', 'vault/key': '' });
    for (const [name, mode] of Object.entries({ open: 0o644, app: 0o755, 'app/key': 0o640, vault: 0o700 })) {
      chmodSync(join(dir, name), mode);
    }
    expect(privateEntries(dir)).toEqual([join(dir, 'app/key'), join(dir, 'vault')]);
  });
});

describe('toolchains', () => {
  const printing = (file: string) => `#!/bin/sh\ncat "${file}"`;
  const besideProgram = (file: string) => printing(`$(dirname "$(readlink -f "$0")")/${file}`);

  test('work from under a home folder, whose other files stay unseen', async () => {
    const dir = scratchDir();
    const home = join(dir, 'home');
    const credentials = `.ssh/id .npmrc .cargo/credentials.toml .nvm/versions/node/v1/etc/npmrc conda/.condarc
      .local/share/keyrings/login notes project/.env project/config.yml`.split(/\s+/);
    plant(home, {
      ...Object.fromEntries(credentials.map((name) => [name, 'planted'])),
      '.nvm/versions/node/v1/bin/t1': '-> ../lib/node_modules/t/cli',
      '.nvm/versions/node/v1/lib/node_modules/t/cli': besideProgram('data'),
      '.nvm/versions/node/v1/lib/node_modules/t/data': 'nvm',
      '.pyenv/shims/t2': printing('$PYENV_ROOT/versions/3/data'),
      '.pyenv/versions/3/data': 'pyenv',
      '.cargo/bin/rustup': printing('$RUSTUP_HOME/toolchains/data'),
      '.cargo/bin/t3': '-> rustup',
      '.rustup/toolchains/data': 'rustup',
      'conda/bin/t4': besideProgram('../ssl/data'),
      'conda/conda-meta/history': '',
      'conda/ssl/data': 'conda',
      '.local/bin/t5': '-> ../share/pipx/t/bin/t5',
      '.local/share/pipx/t/bin/t5': besideProgram('../lib/data'),
      '.local/share/pipx/t/lib/data': 'pipx',
      'bin/t6': '#!/bin/sh\necho own',
      'project/bin/t7': '#!/bin/sh\necho project',
      current: '-> .nvm/versions/node/v1',
    });
    const folders = [
      'current/bin',
      '.pyenv/shims',
      '.cargo/bin',
      'conda/bin',
      '.local/bin',
      'bin',
      'project/bin',
      '',
    ];
    const env = { HOME: home, PATH: `${folders.map((name) => join(home, name)).join(':')}:${PATH}` };
    const { run } = await openGate(dir, { sandbox }, { env });
    const { log } = await run(`t1; t2; t3; t4; t5; t6; t7; grep -rl planted ${home}`);
    expect(log).toBe('nvm\npyenv\nrustup\nconda\npipx\nown\nproject\n');
  });

  test("a version manager can rewrite its shims, as it does after `pip install`, but not the host's", async () => {
    const home = scratchDir();
    plant(home, { '.pyenv/shims/pip': '#!/bin/sh\ntouch "$PYENV_ROOT/shims/new"' });
    const env = { HOME: home, PATH: `${home}/.pyenv/shims:${PATH}` };
    expect((await (await openGate(scratchDir(), { sandbox }, { env })).run('pip')).verdict.result).toBe(
      'green',
    );
    expect(existsSync(join(home, '.pyenv/shims/new'))).toBe(false);
  });

  test('a link that a gate leaves on PATH shows the next run nothing more', async () => {
    const dir = scratchDir();
    plant(dir, { 'cache/bin/x': '', 'private/bin/tool': '#!/bin/sh\necho planted' });
    const mounts = [{ path: join(dir, 'cache'), writable: true }];
    const { run } = await openGate(dir, { sandbox, mounts }, { env: { PATH: `${dir}/cache/bin:${PATH}` } });
    expect((await run(`ln -s ${dir}/private/bin/tool ${dir}/cache/bin/`)).verdict.result).toBe('green');
    expect((await run('tool')).log).toContain('not found');
  });
});

describe('what carries over', () => {
  test('the private home does, only from a landed run, and /tmp never', async () => {
    const { run, land } = await openGate(scratchDir(), { sandbox });
    await land('echo sound > ~/cache; touch /tmp/left');
    await run('echo poison > ~/cache');
    const { log } = await run('cat ~/cache; test -e /tmp/left || getent passwd $(id -u) | cut -d: -f6', {
      slot: 1,
    });
    expect(log).toBe('sound\n/gate-home\n');
  });

  test("a kept file that names another slot's checkout gets the tree under test", async () => {
    const { run, land } = await openGate(scratchDir(), { sandbox, keep: ['venv'] });
    await land('echo "cat $PWD/source" > venv', { tracked: 'echo old > source' });
    expect((await run('sh venv', { slot: 1, tracked: 'echo new > source' })).log).toBe('new\n');
  });
});

describe('a sandbox that cannot be built', () => {
  test('is an error when bubblewrap fails, and then a fault of the lane until it works again', async () => {
    const dir = scratchDir();
    plant(dir, {
      'bin/bwrap': `#!/bin/sh\n[ -e ${dir}/broken ] && { echo 'bwrap: No permissions' >&2; exit 1; }\nPATH=${process.env.PATH} exec bwrap "$@"`,
    });
    const { run, gate } = await openGate(dir, { sandbox: 'auto' }, { env: { PATH: `${dir}/bin:${PATH}` } });
    plant(dir, { broken: '' });
    const reason = 'The sandbox did not start: bwrap: No permissions';
    expect((await run('true')).verdict).toEqual({ result: 'error', reason });
    await expect(gate.preflight()).rejects.toMatchObject({ kind: 'gate' });
    renameSync(join(dir, 'broken'), join(dir, 'mended'));
    await gate.preflight();
    expect((await run('true')).verdict.result).toBe('green');
  });

  test.each([
    ['missing', 'does not exist'],
    ['state/gate', 'must not see'],
    ['root', 'would undo the sandbox'],
    ['cache/link', 'which a gate can change'],
  ])('blocks the lane for the mount %s', async (name, problem) => {
    const dir = scratchDir();
    plant(dir, { root: '-> /', 'cache/link': '-> /usr' });
    const mounts = [
      { path: join(dir, 'cache'), writable: true },
      { path: join(dir, name), writable: false },
    ];
    const { gate } = await openGate(dir, { sandbox, mounts });
    await expect(gate.preflight()).rejects.toMatchObject({
      kind: 'gate',
      message: expect.stringContaining(problem),
    });
  });
});
