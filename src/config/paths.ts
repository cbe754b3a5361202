import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { UsageError } from '../domain/errors.ts';

export type Env = Readonly<Record<string, string | undefined>>;

/** Where a configuration is read: relative paths start at `dir`. */
export interface Surroundings {
  readonly dir: string;
  readonly env: Env;
}

function variable(name: string, env: Env): string {
  // systemd joins several directories with colons.
  const value = name.endsWith('_DIRECTORY') ? env[name]?.split(':')[0] : env[name];
  if (value) return value;
  if (name === 'HOME') return homedir();
  throw new UsageError(
    `$${name} is not set.`,
    name === 'CREDENTIALS_DIRECTORY'
      ? 'systemd sets it for a unit with LoadCredential=. Elsewhere, set it to the folder that holds the file.'
      : 'Set it, or write the path in full.',
  );
}

/** Where the state lies if `state_dir` is left out. */
export function defaultStatePath(env: Env): string {
  return env.STATE_DIRECTORY ? '$STATE_DIRECTORY' : './state';
}

/** Makes a path absolute. It may start with `~`, `$NAME` or `${NAME}`. */
export function resolvePath(path: string, { dir, env }: Surroundings): string {
  const expanded = path.replace(
    /^(?:~|\$(\w+)|\$\{(\w+)\})(?=\/|$)/,
    (_all, bare?: string, braced?: string) => variable(bare ?? braced ?? 'HOME', env),
  );
  return resolve(dir, expanded);
}
