import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { LaneFault } from '../domain/errors.ts';
import type { Clock } from '../ports/clock.ts';
import { sealedEnv } from './environment.ts';
import { createMaintenanceLock } from './maintenance-lock.ts';
import { createModules, type Modules } from './modules.ts';
import { createProcesses, type Processes } from './processes.ts';
import { openStore, type Store } from './store.ts';
import { dropTagRefs } from './tag-list.ts';

export interface StoresOptions {
  /** No other process may write there meanwhile. */
  readonly dir: string;
  /** The lane's database. If `dir` is removed, it is made again only while this file is still there. */
  readonly database?: string | undefined;
  readonly deadlineMs: number;
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
}

/** The bare repositories in one folder: the top one and its submodules. They know no address and no login. */
export interface Stores {
  readonly dir: string;
  readonly store: Store;
  readonly modules: Modules;
  readonly processes: Processes;
  readonly ensureFolder: () => void;
  /** Stops the maintenance and every git that is running, and waits for them. */
  readonly close: () => Promise<void>;
}

export function openStores({ database, deadlineMs, env, clock, ...options }: StoresOptions): Stores {
  mkdirSync(options.dir, { recursive: true });
  const dir = realpathSync(options.dir);

  function ensureFolder(): void {
    if (existsSync(dir)) return;
    if (database !== undefined && !existsSync(database)) {
      throw new LaneFault(
        'disk',
        `${database} was removed while in use, so nothing that the lane records would last.`,
        'Restart merge-lane, which makes the state directory again.',
      );
    }
    mkdirSync(dir, { recursive: true, mode: 0o700 });
  }

  const processes = createProcesses(clock);
  const lock = createMaintenanceLock();
  const setup = { env: sealedEnv(env), processes, lock, deadlineMs, clock, ensureFolder };
  const store = openStore(join(dir, 'mirror.git'), 'sha1', setup);
  dropTagRefs(store.git.gitDir);
  const modules = createModules(join(dir, 'modules'), setup);
  async function close(): Promise<void> {
    await Promise.all([lock.stop(), processes.close()]);
  }
  return { dir, store, modules, processes, ensureFolder, close };
}
