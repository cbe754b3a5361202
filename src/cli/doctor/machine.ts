import { accessSync, constants, existsSync, lstatSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { execa } from 'execa';
import type { DaemonSettings } from '../../domain/settings.ts';
import { lowDiskFault } from '../../gate/executors/local/disk.ts';
import { checkSocketPath, dial, errnoOf } from '../../rpc/socket-path.ts';
import { loadSqlite } from '../../store/binding.ts';
import { attempt, type Finding, failed, failedWith, ok, warning } from './finding.ts';
import { examineWebhooks } from './webhooks.ts';

/** `merge-tree --write-tree` came with 2.38. */
export function judgeGit(versionLine: string): Finding {
  const [version, major = 0, minor = 0] = /(\d+)\.(\d+)\S*/.exec(versionLine) ?? [];
  if (Number(major) * 1000 + Number(minor) >= 2038) return ok('git', `version ${version}`);
  return failed(
    'git',
    version ? `Version ${version} is too old.` : 'git is not on PATH.',
    'Install git 2.38 or later.',
  );
}

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

/** Why that folder could not be written to or created, if it could not. */
export function whyUnwritable(dir: string): string | null {
  const found = nearestExisting(dir);
  if (!statSync(found).isDirectory()) return `${found} is not a folder.`;
  try {
    accessSync(found, constants.W_OK | constants.X_OK);
    return null;
  } catch {
    return `This user may not write to ${found}.`;
  }
}

async function checkDisk({ stateDir, minFreeDiskBytes }: DaemonSettings): Promise<Finding> {
  const why = whyUnwritable(stateDir);
  if (why !== null) return failed('disk', why, "Run this as the daemon's user, or set another `state_dir`.");
  const fault = await lowDiskFault(nearestExisting(stateDir), minFreeDiskBytes);
  return fault ? failedWith('disk', fault) : ok('disk', `${stateDir} can be written, and has room`);
}

/** Null if something listens there. */
async function dialError(path: string): Promise<string | null> {
  checkSocketPath(path);
  try {
    (await dial(path)).destroy();
    return null;
  } catch (error) {
    return errnoOf(error) ?? 'unknown';
  }
}

async function checkSocket(socket: string): Promise<Finding> {
  const error = await dialError(socket);
  if (error === null) return ok('socket', `a daemon is listening on ${socket}`);
  if (error === 'EACCES') {
    return failed(
      'socket',
      `This user may not open ${socket}.`,
      "Run this as the daemon's user, or join the socket's group.",
    );
  }
  const why = whyUnwritable(dirname(socket));
  if (why !== null) return failed('socket', why, 'Set `socket` to another path, or start the socket unit.');
  if (lstatSync(socket, { throwIfNoEntry: false })?.isSocket() === false) {
    return failed(
      'socket',
      `${socket} exists and is not a socket.`,
      'Move it away, or set `socket` to another path.',
    );
  }
  return ok('socket', `${socket} is free; no daemon is running`);
}

async function checkGroup(group: string): Promise<Finding> {
  const entry = await execa('getent', ['group', '--', group], { reject: false });
  if (entry.code === 'ENOENT')
    return warning('socket group', 'Not checked: this system has no getent.', null);
  if (entry.failed)
    return failed('socket group', `There is no group "${group}".`, 'Create it, or correct `socket_group`.');
  const member =
    process.getuid?.() === 0 || process.getgroups?.().includes(Number(entry.stdout.split(':')[2]));
  if (member) return ok('socket group', `the socket can be given to ${group}`);
  return failed('socket group', `This user is not in "${group}".`, "Add the daemon's user to that group.");
}

async function checkControlPlane(path: string): Promise<Finding> {
  const error = await dialError(path);
  if (error === null) return ok('control plane', `it is listening on ${path}`);
  return warning(
    'control plane',
    `No answer on ${path} (${error}).`,
    'Start it. The lane works without it, and keeps its events until then.',
  );
}

export async function examineMachine(settings: DaemonSettings): Promise<Finding[]> {
  const { socket, socketGroup, controlPlaneSocket, webhooks } = settings;
  const git = await execa('git', ['--version'], { reject: false });
  const findings = [
    judgeGit(git.failed ? '' : git.stdout),
    await attempt('SQLite', async () => ok('SQLite', `version ${loadSqlite()}`)),
    await attempt('disk', () => checkDisk(settings)),
    await attempt('socket', () => checkSocket(socket)),
  ];
  if (socketGroup !== null) findings.push(await checkGroup(socketGroup));
  if (controlPlaneSocket !== null)
    findings.push(await attempt('control plane', () => checkControlPlane(controlPlaneSocket)));
  if (webhooks !== null) {
    const daemonRuns = (await dialError(socket).catch(() => 'unusable')) === null;
    findings.push(...(await examineWebhooks(webhooks, daemonRuns)));
  }
  return findings;
}
