import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { LaneFault } from '../domain/errors.ts';
import type { GateName, InputRules } from '../domain/inputs.ts';
import { secretsOf } from '../domain/repo-address.ts';
import { type AccessSettings, type CommitSettings, DEFAULT_COMMIT } from '../domain/settings.ts';
import type { Clock } from '../ports/clock.ts';
import type { Logger } from '../ports/logger.ts';
import type { Checkouts, Inputs, Remote, Repository } from '../ports/repository.ts';
import type { Resolver, RunResolver } from '../ports/resolver.ts';
import type { GitLogin, Secrets } from '../ports/secrets.ts';
import { resolveAddress } from './address.ts';
import { createCheckouts } from './checkout/checkouts.ts';
import { createCommitter } from './committer.ts';
import { sealedEnv, transportEnv } from './environment.ts';
import { asDiskFault } from './faults.ts';
import { readCommit } from './history.ts';
import { createInputTrees } from './input-trees.ts';
import { createLauncher } from './launcher.ts';
import { createMaintenanceLock } from './maintenance-lock.ts';
import { createModules } from './modules.ts';
import { createProcesses } from './processes.ts';
import { createRemote } from './remote.ts';
import { createRepository } from './repository.ts';
import { createResolver } from './resolve/resolver.ts';
import { openStore } from './store.ts';
import { dropTagRefs } from './tag-list.ts';
import { createTags } from './tags.ts';
import { createTidy } from './tidy.ts';
import { createTransport, DEFAULT_TIMEOUTS, type Timeouts } from './transport.ts';

export interface MirrorOptions {
  /** The lane's own folder. No other process may use it. */
  readonly dir: string;
  /** The lane's database. If `dir` is removed, it is made again only while this file is still there. */
  readonly database?: string | undefined;
  readonly repo: string;
  readonly ssh: AccessSettings['ssh'];
  readonly login: GitLogin | null;
  readonly commit?: CommitSettings | undefined;
  readonly secrets: Secrets;
  readonly clock: Clock;
  readonly logger: Logger;
  /** Default: this process's. */
  readonly env?: NodeJS.ProcessEnv;
  readonly timeouts?: Partial<Timeouts>;
}

export interface Mirror {
  readonly repository: Repository;
  readonly remote: Remote;
  readonly checkouts: Checkouts;
  /** `checkoutsFor` uses the same folders, and puts only that gate's inputs in them, with no `.git`. */
  inputs(rules: InputRules): Inputs & { checkoutsFor(gate: GateName): Checkouts };
  /** `run` is null if no rule has a command. */
  resolver(run: RunResolver | null): Resolver;
  /**
   * Bounds what is on disk. It may be called at any time, and no other call or running gate waits for it or is
   * disturbed by it. It never throws, and starts no process when nothing is due.
   */
  tidy(): Promise<void>;
  /** Stops `tidy` and every git that is running, and waits for them. */
  close(): Promise<void>;
}

/** Opens the lane's copy of the repository, making or repairing it as needed. It uses no network. */
export async function openMirror(options: MirrorOptions): Promise<Mirror> {
  try {
    return wire(options);
  } catch (error) {
    throw asDiskFault(error);
  }
}

function wire(options: MirrorOptions): Mirror {
  const { ssh, login, secrets, clock, logger, env = process.env } = options;
  const address = resolveAddress(options.repo);
  for (const secret of secretsOf(address)) secrets.learn(secret);
  mkdirSync(options.dir, { recursive: true });
  const dir = realpathSync(options.dir);

  function ensureFolder(): void {
    if (existsSync(dir)) return;
    if (options.database !== undefined && !existsSync(options.database)) {
      throw new LaneFault(
        'disk',
        `${options.database} was removed while in use, so nothing that the lane records would last.`,
        'Restart merge-lane, which makes the state directory again.',
      );
    }
    mkdirSync(dir, { recursive: true, mode: 0o700 });
  }

  const timeouts = { ...DEFAULT_TIMEOUTS, ...options.timeouts };
  const processes = createProcesses(clock);
  const lock = createMaintenanceLock();
  const storeSetup = {
    env: sealedEnv(env),
    processes,
    lock,
    deadlineMs: timeouts.deadlineMs,
    clock,
    ensureFolder,
  };
  const store = openStore(join(dir, 'mirror.git'), 'sha1', storeSetup);
  dropTagRefs(store.git.gitDir);
  const modules = createModules(join(dir, 'modules'), storeSetup);
  const transport = createTransport({
    home: address,
    ssh,
    login,
    env: transportEnv(env),
    launch: createLauncher(dir, ensureFolder),
    processes,
    timeouts,
    secrets,
    logger,
  });
  const link = { store, address, transport };
  const tags = createTags();
  let fetchedBranch: string | null = null;
  const remote = createRemote(link, (branch) => {
    fetchedBranch = branch;
    tags.expire();
  });
  const checkoutSetup = { link, modules, tags, branch: () => fetchedBranch, clock };
  const checkouts = createCheckouts({ ...checkoutSetup, dir: join(dir, 'slots') });
  const forResolver = createCheckouts({ ...checkoutSetup, dir: join(dir, 'resolver', 'slots') });

  return {
    repository: createRepository(store, createCommitter(store, options.commit ?? DEFAULT_COMMIT, clock)),
    remote,
    checkouts: {
      prepare: (request, signal) => lock.use(() => checkouts.prepare(request, signal)),
      discard: (isInUse) => checkouts.discard(isInUse),
    },
    inputs(rules) {
      const trees = createInputTrees(store.git, rules);
      const checkoutsFor = (gate: GateName): Checkouts => ({
        prepare: (request, signal) =>
          lock.use(async () => {
            const { tree } = await readCommit(store.git, request.commit);
            return checkouts.prepare({ ...request, part: await trees.commit(tree, gate) }, signal);
          }),
        discard: (isInUse) => checkouts.discard(isInUse),
      });
      return { ...trees, checkoutsFor };
    },
    resolver: (run) =>
      createResolver({ store, checkouts: forResolver, scratch: join(dir, 'resolver', 'scratch'), run }),
    tidy: createTidy({ store, modules, checkouts: [checkouts, forResolver], clock, logger }),
    async close() {
      await Promise.all([lock.stop(), processes.close()]);
    },
  };
}
