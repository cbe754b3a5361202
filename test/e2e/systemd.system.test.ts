import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { cliPath, projectRoot, scratchDir, until } from '../support/basics.ts';
import { daemonSite, startProcess } from '../support/daemon.ts';

const shipped = (name: string) => join(projectRoot, 'systemd', name);

/** `verify` wants the program to exist. */
function installUnits(edit = (text: string) => text) {
  const dir = scratchDir();
  return ['merge-lane.service', 'merge-lane.socket'].map((name) => {
    const text = readFileSync(shipped(name), 'utf8').replaceAll(
      '/usr/local/bin/merge-lane',
      process.execPath,
    );
    writeFileSync(join(dir, name), edit(text));
    return join(dir, name);
  });
}

const analyze = (...args: string[]) => startProcess('systemd-analyze', args).result();

test('systemd finds nothing wrong with the units, and would', async () => {
  expect(await analyze('verify', '--recursive-errors=no', ...installUnits())).toEqual({
    code: 0,
    stdout: '',
    stderr: '',
  });
  const misspelt = installUnits((text) => text.replace('KillMode', 'KilMode'));
  expect((await analyze('verify', '--recursive-errors=no', ...misspelt)).code).toBe(1);
});

test('the service has an exposure of 4.0 or less', async () => {
  const { stdout } = await analyze('security', '--offline=true', installUnits()[0]);
  expect(Number(/Overall exposure level.*: ([\d.]+)/.exec(stdout)?.[1])).toBeLessThanOrEqual(4);
});

test('the sample configuration fits the units', () => {
  const settings = loadConfig(shipped('merge-lane.yaml'), {
    STATE_DIRECTORY: '/state',
    CREDENTIALS_DIRECTORY: '/credentials',
  });
  expect(settings).toMatchObject({
    stateDir: '/state',
    lanes: [{ access: { tokenFile: '/credentials/token' } }],
  });
  expect(readFileSync(shipped('merge-lane.socket'), 'utf8')).toContain(`ListenStream=${settings.socket}\n`);
});

test('the first call starts the daemon, which reports to systemd and hands nothing of it to a gate', async () => {
  const dir = scratchDir();
  const site = daemonSite({ dir, gate: { command: '! env | grep -E "^(LISTEN_|NOTIFY_|WATCHDOG_)"' } });
  site.origin.branch('a');
  const [socket, notify] = [join(dir, 'activated.sock'), join(dir, 'notify')];
  const receiver = `import socket, sys
s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
s.bind(sys.argv[1])
print("bound", flush=True)
while True: print(s.recv(999).decode(), flush=True)`;
  const manager = startProcess('python3', ['-c', receiver, notify]);
  await manager.says('bound');
  const variables = ['-E', `NOTIFY_SOCKET=${notify}`, '-E', 'WATCHDOG_USEC=2000000'];
  const serve = [process.execPath, cliPath, 'serve', '--config', site.configFile];
  const daemon = startProcess('systemd-socket-activate', ['-l', socket, ...variables, ...serve]);
  await daemon.says('Listening on');
  expect(manager.stdout).toBe('bound\n');

  expect(await site.cli('enqueue', 'a', '--wait', '--socket', socket)).toMatchObject({ code: 0 });
  await until(() => /READY=1[^]*WATCHDOG=1[^]*WATCHDOG=1/.test(manager.stdout));
  expect(await daemon.kill()).toBe(0);
  expect(daemon.stderr).not.toContain('Cannot notify');
  expect([existsSync(socket), existsSync(site.socket)]).toEqual([true, false]);
});
