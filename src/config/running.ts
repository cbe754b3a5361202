import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { DaemonSettings } from '../domain/settings.ts';
import { openConfig } from './load.ts';
import type { Env } from './paths.ts';
import { isKeys } from './problems.ts';
import { Config } from './schema.ts';
import { toSettings } from './to-settings.ts';

/** The daemon reads these only as it starts. */
const RESTART_KEYS = [
  'socket',
  'socket_group',
  'state_dir',
  'control_plane',
  'dashboard',
  'webhooks',
  'workers',
  'on_event',
] as const;

type Key = readonly string[];

export interface Reread {
  /** With the old values of the keys that need a restart. */
  readonly settings: DaemonSettings;
  /** The keys that differ in those settings. A lane that was added or removed is one key. */
  readonly changed: readonly Key[];
  readonly needsRestart: readonly Key[];
  /** Call it once the settings are in force. */
  commit(): void;
}

/** The configuration that a daemon runs under, beside its file. */
export interface RunningConfig {
  readonly current: DaemonSettings;
  /** Throws one `UsageError` that lists all that is wrong with the file. */
  reread(): Reread;
}

function differences(before: unknown, after: unknown, key: Key = []): Key[] {
  if (isDeepStrictEqual(before, after)) return [];
  if (!isKeys(before) || !isKeys(after) || key.at(-1) === 'listen') return [key];
  const names = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...names].flatMap((name) => differences(before[name], after[name], [...key, name]));
}

/** As plain data, so that a URL is compared by its text. */
function changedKeys(before: Config, after: Config): Key[] {
  const plain = (config: Config): unknown => JSON.parse(JSON.stringify({ ...config, $schema: undefined }));
  return differences(plain(before), plain(after));
}

export function openRunningConfig(path: string, env: Env): RunningConfig {
  const opened = openConfig(path, env);
  let current = opened.settings();
  let running = Config.parse(opened.data);

  function reread(): Reread {
    const file = openConfig(resolve(path), env);
    file.settings();
    const written = Config.parse(file.data);
    const applied: Config = {
      ...written,
      ...Object.fromEntries(RESTART_KEYS.map((key) => [key, running[key]])),
    };
    const { settings } = toSettings(applied, file.where);
    return {
      settings,
      changed: changedKeys(running, applied),
      needsRestart: changedKeys(applied, written),
      commit: () => void ([running, current] = [applied, settings]),
    };
  }

  return {
    get current() {
      return current;
    },
    reread,
  };
}
