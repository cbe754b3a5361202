// Turns what a gate may and may not see into bubblewrap's mounts, which must be given from the top down.
import { readlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { entriesOf, isWithin, lstatOrNull, trace } from './host-paths.ts';

const KERNEL_CONTROLS = ['/proc/sys', '/proc/sysrq-trigger'];

export interface Shown {
  readonly path: string;
  readonly writable: boolean;
}

export interface View {
  /** The host's paths, each at its own place. Missing ones are passed over. */
  readonly shown: readonly Shown[];
  /** Like `shown`, even inside what is hidden: the checkout and its git data. */
  readonly own: readonly Shown[];
  /** Never seen, whatever is shown. */
  readonly hidden: readonly string[];
  /** Real paths that stay out of sight when a folder above them is shown, unless they are shown by name. */
  readonly masked: readonly string[];
  /** The run's own files, in place of the host's. Showing the same path as writable overrules one. */
  readonly substitutes: readonly (Shown & { readonly source: string })[];
  readonly links: readonly { readonly path: string; readonly target: string }[];
}

type Mount =
  | { readonly kind: 'host'; readonly writable: boolean }
  | { readonly kind: 'substitute'; readonly writable: boolean; readonly source: string }
  | { readonly kind: 'link'; readonly target: string }
  | { readonly kind: 'empty' | 'unreadable' | 'proc' | 'dev' };
type Mounts = Map<string, Mount>;

/** The mount that decides what is at this path. */
function mountOver(mounts: Mounts, path: string): { path: string; mount: Mount } | null {
  const mount = mounts.get(path);
  if (mount !== undefined) return { path, mount };
  return path === '/' ? null : mountOver(mounts, dirname(path));
}

function coverFor(path: string): Mount {
  return { kind: lstatOrNull(path)?.isDirectory() ? 'empty' : 'unreadable' };
}

function outermostFirst(a: string, b: string): number {
  return a.length - b.length;
}

/** A mount point cannot be renamed, so a gate cannot move a secret to where the next run would not hide it. */
function coverInWritable(mounts: Mounts, secret: string, root: string): void {
  const info = lstatOrNull(secret);
  if (info === null || info.isSymbolicLink()) return;
  for (let at = dirname(secret); at !== root; at = dirname(at))
    mounts.set(at, { kind: 'host', writable: true });
  mounts.set(secret, coverFor(secret));
}

/**
 * A mount over a file is lost when the file is replaced, as a rotated token is, and a socket may not exist yet.
 * So the folder is rebuilt from its other entries.
 */
function rebuildWithout(mounts: Mounts, folder: string, secrets: ReadonlySet<string>): void {
  mounts.set(folder, { kind: 'empty' });
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name);
    if (secrets.has(path) || mounts.has(path)) continue;
    if (entry.isSymbolicLink()) mounts.set(path, { kind: 'link', target: readlinkSync(path) });
    else mounts.set(path, { kind: 'host', writable: false });
  }
}

function hide(mounts: Mounts, secrets: ReadonlySet<string>): void {
  for (const secret of [...secrets].sort(outermostFirst)) {
    const over = mountOver(mounts, secret);
    if (over?.mount.kind !== 'host') continue;
    if (over.mount.writable) coverInWritable(mounts, secret, over.path);
    else if (lstatOrNull(secret)?.isDirectory()) mounts.set(secret, { kind: 'empty' });
    else rebuildWithout(mounts, dirname(secret), secrets);
  }
}

/** A hidden path's target, and the path itself, in case it is a link that is later pointed elsewhere. */
function placesOf(hidden: string): string[] {
  const folder = trace(dirname(hidden));
  return folder.exists ? [trace(hidden).real, join(folder.real, basename(hidden))] : [folder.real];
}

function mountsOf(view: View): Mounts {
  const mounts: Mounts = new Map([
    ['/proc', { kind: 'proc' }],
    ['/dev', { kind: 'dev' }],
  ]);
  const secrets = new Set(view.hidden.flatMap(placesOf));
  const isSecret = (path: string): boolean => [...secrets].some((secret) => isWithin(path, secret));
  const traced = (list: readonly Shown[]) =>
    list.map(({ path, writable }) => ({ ...trace(path), writable })).filter(({ exists }) => exists);
  const shown = traced(view.shown).filter(({ real }) => !isSecret(real));
  const own = traced(view.own);

  for (const { path, ...rest } of view.substitutes) mounts.set(path, { kind: 'substitute', ...rest });
  const masks = view.masked.filter((path) => !isSecret(path)).map((real) => ({ real, writable: null }));
  const steps = [...masks, ...shown];
  for (const { real, writable } of steps.sort((a, b) => outermostFirst(a.real, b.real))) {
    const over = mountOver(mounts, real)?.mount;
    if (!writable && mounts.get(real)?.kind === 'substitute') continue;
    if (writable === null) {
      if (over?.kind === 'host') mounts.set(real, coverFor(real));
    } else if (over?.kind !== 'host' || over.writable !== writable)
      mounts.set(real, { kind: 'host', writable });
  }
  hide(mounts, secrets);
  for (const { real, writable } of own) mounts.set(real, { kind: 'host', writable });
  for (const { path, target } of [...[...shown, ...own].flatMap(({ links }) => links), ...view.links]) {
    const kind = mountOver(mounts, path)?.mount.kind;
    if (!mounts.has(path) && kind !== 'host' && kind !== 'link') mounts.set(path, { kind: 'link', target });
  }
  return mounts;
}

function argumentsOf(path: string, mount: Mount): string[] {
  switch (mount.kind) {
    case 'host':
      if (mount.writable) return [isWithin(path, '/dev') ? '--dev-bind' : '--bind', path, path];
      return ['--ro-bind-try', path, path];
    case 'substitute':
      return [mount.writable ? '--bind' : '--ro-bind', mount.source, path];
    case 'link':
      return ['--symlink', mount.target, path];
    case 'empty':
      return ['--tmpfs', path];
    case 'unreadable':
      return ['--ro-bind', '/dev/null', path];
    case 'proc':
      // Root needs no capability to write a kernel setting, and bubblewrap does not always cover them.
      return ['--proc', path, ...KERNEL_CONTROLS.flatMap((file) => ['--ro-bind-try', file, file])];
    case 'dev':
      return ['--dev', path];
  }
}

export function mountArguments(view: View): string[] {
  const mounts = [...mountsOf(view)].sort(([a], [b]) => outermostFirst(a, b));
  const emptyFolders = ['/', ...mounts.filter(([, mount]) => mount.kind === 'empty').map(([path]) => path)];
  return [
    ...mounts.flatMap(([path, mount]) => argumentsOf(path, mount)),
    ...emptyFolders.flatMap((path) => ['--remount-ro', path]),
  ];
}
