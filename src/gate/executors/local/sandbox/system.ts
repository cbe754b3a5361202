import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { entriesOf, lstatOrNull } from './host-paths.ts';

export const GATE_HOME = '/gate-home';

// A read-only mount does not stop a connection to a socket, so /run and most of /var are left out.
export const SYSTEM_PATHS = [
  ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/etc', '/opt'],
  ['/nix/store', '/gnu/store'],
  ['/var/lib/dpkg', '/var/lib/gems', '/var/lib/ghc', '/var/lib/texmf', '/var/cache/fontconfig'],
  // From these, runtimes learn how many cores and how much memory they have.
  ['/sys/devices/system', '/sys/fs/cgroup', '/sys/kernel/mm'],
  // Often links that lead out of /etc.
  ['/etc/resolv.conf', '/etc/hosts', '/etc/ssl/certs', '/etc/ssl/ca-bundle.pem'],
].flat();

/** What other users cannot read. The gate has our user id, and as root would read /etc/shadow. */
export function privateEntries(folder: string): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    const info = entry.isSymbolicLink() ? null : lstatOrNull(path);
    if (info === null) return [];
    if ((info.mode & 0o004) === 0 || info.isSocket()) return [path];
    return info.isDirectory() ? privateEntries(path) : [];
  });
}

/** Java and ssh take the home folder from here, not from HOME. Our user may also be missing from the file. */
export function passwdWithGateHome(user: string): string {
  const [uid, gid] = [String(process.getuid?.()), String(process.getgid?.())];
  const lines = readFileSync('/etc/passwd', 'utf8').split('\n');
  const own = lines.find((line) => line.split(':')[2] === uid);
  const name = own?.split(':')[0] ?? user;
  return [`${name}:x:${uid}:${gid}::${GATE_HOME}:/bin/sh`, ...lines.filter((line) => line !== own)].join(
    '\n',
  );
}
