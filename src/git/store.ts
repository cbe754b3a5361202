import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import PQueue from 'p-queue';
import type { CommitSha } from '../domain/ids.ts';
import type { Clock } from '../ports/clock.ts';
import { ensureBare, type ObjectFormat } from './bare.ts';
import { type Config, type Env, withConfig } from './environment.ts';
import type { MaintenanceLock } from './maintenance-lock.ts';
import { asLines, createPlumbing, type Plumbing } from './plumbing.ts';
import type { Processes } from './processes.ts';

export const DAY_MS = 86_400_000;
const KEPT = 'refs/kept/';
const GC: Config = [
  // Otherwise git writes each unreachable object to a file of its own.
  ['gc.cruftPacks', 'true'],
  // A commit graph would go on listing commits that have been pruned.
  ['gc.writeCommitGraph', 'false'],
  ['repack.writeBitmaps', 'false'],
];

/**
 * One bare repository of the lane. Each commit in use has a ref, `refs/kept/<day>/<commit>`, which guards it
 * from pruning, says when it was last wanted, and proves that its whole history has arrived.
 */
export interface Store {
  readonly git: Plumbing;
  readonly lock: MaintenanceLock;
  format(): ObjectFormat;
  /** Runs after the earlier ones have ended. Fetches go through here. */
  exclusive<T>(work: () => Promise<T>): Promise<T>;
  /** The ref for a fetch to write. Call `fetched` once it has. */
  keptRef(commit: CommitSha): string;
  fetched(commits: readonly CommitSha[]): void;
  /** Those of the commits that are not kept. The others count as wanted today. */
  lacking(commits: readonly CommitSha[]): Promise<CommitSha[]>;
  keep(commits: readonly CommitSha[]): Promise<void>;
  /** Drops the refs that have not been wanted for this many days. */
  release(days: number): Promise<void>;
  /** Runs git's garbage collection with these settings. */
  collect(config: Config, signal: AbortSignal): Promise<void>;
  /** Changes whenever objects may have gone, so that what was remembered about them can be dropped. */
  epoch(): number;
  isDamaged(): boolean;
  /** Starts again, empty. */
  reset(format: ObjectFormat): Promise<void>;
}

export interface StoreSetup {
  readonly env: Env;
  readonly processes: Processes;
  readonly lock: MaintenanceLock;
  readonly deadlineMs: number;
  readonly clock: Clock;
}

export function openStore(path: string, formatIfNew: ObjectFormat, setup: StoreSetup): Store {
  let format = ensureBare(path, formatIfNew);
  let damaged = false;
  let epoch = 0;
  let lastWanted: Map<string, number> | null = null;
  const git = createPlumbing({ ...setup, gitDir: path, onDamage: () => (damaged = true) });
  const fetching = new PQueue({ concurrency: 1 });
  // A queue of its own, so that a stalled fetch does not hold up a merge.
  const writingRefs = new PQueue({ concurrency: 1 });
  const today = (): number => Math.floor(setup.clock.nowMs() / DAY_MS);
  const keptRef = (commit: CommitSha): string => `${KEPT}${today()}/${commit}`;

  async function listKept(): Promise<{ ref: string; day: number; commit: string }[]> {
    const refs = await git.lines(['for-each-ref', '--format=%(refname)', KEPT]);
    const kept = refs.map((ref) => {
      const [day, commit = ''] = ref.slice(KEPT.length).split('/');
      return { ref, day: Number(day), commit };
    });
    return kept.sort((a, b) => a.day - b.day);
  }

  function fetched(commits: readonly CommitSha[]): void {
    for (const commit of commits) lastWanted?.set(commit, today());
  }

  function keep(commits: readonly CommitSha[]): Promise<void> {
    return writingRefs.add(async () => {
      const due = [...new Set(commits)].filter((commit) => lastWanted?.get(commit) !== today());
      if (due.length === 0) return;
      const input = asLines(due.map((commit) => `update ${keptRef(commit)} ${commit}`));
      await git.bytes(['update-ref', '--stdin'], { input });
      fetched(due);
    });
  }

  async function lacking(commits: readonly CommitSha[]): Promise<CommitSha[]> {
    if (commits.length === 0) return [];
    const known = (lastWanted ??= new Map((await listKept()).map(({ commit, day }) => [commit, day])));
    await keep(commits.filter((commit) => known.has(commit)));
    return commits.filter((commit) => !known.has(commit));
  }

  function release(days: number): Promise<void> {
    return writingRefs.add(async () => {
      const kept = await listKept();
      const latest = new Map(kept.map(({ commit, day }) => [commit, day]));
      const old = kept.filter(({ commit, day }) => day < today() - days || day !== latest.get(commit));
      lastWanted = null;
      epoch += 1;
      await git.bytes(['update-ref', '--stdin'], { input: asLines(old.map(({ ref }) => `delete ${ref}`)) });
    });
  }

  async function collect(config: Config, signal: AbortSignal): Promise<void> {
    const env = withConfig(setup.env, [...GC, ...config]);
    await git.bytes(['maintenance', 'run', '--task=gc', '--quiet'], { env, signal });
  }

  async function reset(newFormat: ObjectFormat): Promise<void> {
    await setup.lock.stop();
    // Without its config, a half-removed repository is not taken for a whole one.
    await rm(join(path, 'config'), { force: true });
    await rm(path, { recursive: true, force: true });
    format = ensureBare(path, newFormat);
    lastWanted = null;
    damaged = false;
    epoch += 1;
  }

  return {
    git,
    lock: setup.lock,
    format: () => format,
    exclusive: (work) => fetching.add(work),
    keptRef,
    fetched,
    lacking,
    keep,
    release: (days) => fetching.add(() => release(days)),
    collect,
    epoch: () => epoch,
    isDamaged: () => damaged || !existsSync(join(path, 'objects')),
    reset,
  };
}
