import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { LaneFault } from '../domain/errors.ts';
import type { CommitSha } from '../domain/ids.ts';
import type { GateName, InputRules } from '../domain/inputs.ts';
import { secretsOf } from '../domain/repo-address.ts';
import { type AccessSettings, type CommitSettings, DEFAULT_COMMIT } from '../domain/settings.ts';
import type { Clock } from '../ports/clock.ts';
import type { Logger } from '../ports/logger.ts';
import type { Checkouts, Inputs, Remote, Repository } from '../ports/repository.ts';
import type { Resolver, RunResolver } from '../ports/resolver.ts';
import type { GitLogin, Secrets } from '../ports/secrets.ts';
import type { ExportTree } from '../ports/transfer.ts';
import { resolveAddress } from './address.ts';
import { createCheckouts } from './checkout/checkouts.ts';
import { createCommitter } from './committer.ts';
import { transportEnv } from './environment.ts';
import { asDiskFault } from './faults.ts';
import { readCommit } from './history.ts';
import { createInputTrees } from './input-trees.ts';
import { createLauncher } from './launcher.ts';
import { createRemote } from './remote.ts';
import { createRepository } from './repository.ts';
import { createResolver } from './resolve/resolver.ts';
import { openStores, type Stores, type StoresOptions } from './stores.ts';
import { createTags } from './tags.ts';
import { createTidy } from './tidy.ts';
import { createTransport, DEFAULT_TIMEOUTS, type Timeouts } from './transport.ts';

export interface MirrorOptions extends Pick<StoresOptions, 'dir' | 'database'> {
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

/** How a gate gets its tree: on this machine, or on another. */
export interface TreeSources {
  readonly checkouts: Checkouts;
  readonly exportTree: ExportTree;
}

export interface Mirror extends TreeSources {
  readonly repository: Repository;
  readonly remote: Remote;
  /** `sourcesFor` gives only that gate's inputs, with no `.git`. Its checkouts use the same folders. */
  inputs(rules: InputRules): Inputs & { sourcesFor(gate: GateName): TreeSources };
  /** `run` is null if no rule has a command. */
  resolver(run: RunResolver | null): Resolver;
  /**
   * Bounds what is on disk. It may be called at any time, and no other call or running gate waits for it or is
   * disturbed by it. It never throws, and starts no process when nothing is due.
   */
  tidy(): Promise<void>;
  /** The same repositories under other settings. It changes nothing, and `close` is then for both. */
  reopen(options: MirrorOptions): Mirror;
  /** Stops `tidy`, and cuts the calls of `remote`. Checkouts still work. */
  disconnect(): Promise<void>;
  /** Stops `tidy` and every git that is running, and waits for them. */
  close(): Promise<void>;
}

/** Opens the lane's copy of the repository, making or repairing it as needed. It uses no network. */
export async function openMirror(options: MirrorOptions): Promise<Mirror> {
  const { deadlineMs } = { ...DEFAULT_TIMEOUTS, ...options.timeouts };
  try {
    return wire(openStores({ env: process.env, ...options, deadlineMs }), options);
  } catch (error) {
    throw asDiskFault(error);
  }
}

function wire(stores: Stores, options: MirrorOptions): Mirror {
  const { ssh, login, secrets, clock, logger, env = process.env } = options;
  const { dir, store, modules, processes } = stores;
  const { lock } = store;
  const address = resolveAddress(options.repo);
  for (const secret of secretsOf(address)) secrets.learn(secret);
  const transport = createTransport({
    home: address,
    ssh,
    login,
    env: transportEnv(env),
    launch: createLauncher(dir, stores.ensureFolder),
    processes,
    timeouts: { ...DEFAULT_TIMEOUTS, ...options.timeouts },
    secrets,
    logger,
  });
  const link = { store, address, transport };
  const tags = createTags();
  const disconnected = new AbortController();
  setMaxListeners(0, disconnected.signal);
  let fetchedBranch: string | null = null;
  const remote = createRemote({ ...link, signal: disconnected.signal }, (branch) => {
    fetchedBranch = branch;
    tags.expire();
  });
  const checkoutSetup = { link, modules, tags, branch: () => fetchedBranch, clock };
  const checkouts = createCheckouts({ ...checkoutSetup, dir: join(dir, 'slots') });
  const forResolver = createCheckouts({ ...checkoutSetup, dir: join(dir, 'resolver', 'slots') });

  function sources(partOf: (commit: CommitSha) => Promise<CommitSha | undefined>): TreeSources {
    return {
      checkouts: {
        prepare: (request, signal) =>
          lock.use(async () => checkouts.prepare({ ...request, part: await partOf(request.commit) }, signal)),
        discard: (isInUse) => checkouts.discard(isInUse),
      },
      exportTree: (request, signal) =>
        lock.use(async () => {
          const { exportTree } = await import('./transfer/export.ts');
          return exportTree(
            { ...checkoutSetup, dir },
            { ...request, part: await partOf(request.commit) },
            signal,
          );
        }),
    };
  }

  return {
    repository: createRepository(store, createCommitter(store, options.commit ?? DEFAULT_COMMIT, clock)),
    remote,
    ...sources(async () => undefined),
    inputs(rules) {
      const trees = createInputTrees(store.git, rules);
      const sourcesFor = (gate: GateName): TreeSources =>
        sources(async (commit) => trees.commit((await readCommit(store.git, commit)).tree, gate));
      return { ...trees, sourcesFor };
    },
    resolver: (run) =>
      createResolver({ store, checkouts: forResolver, scratch: join(dir, 'resolver', 'scratch'), run }),
    tidy: createTidy({ store, modules, checkouts: [checkouts, forResolver], clock, logger }),
    reopen: (others) => wire(stores, others),
    disconnect() {
      disconnected.abort(new LaneFault('remote', 'The lane is being reloaded.', 'Try again.'));
      return lock.stop();
    },
    close: stores.close,
  };
}
