import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import PQueue from 'p-queue';
import type { CommitSha, TreeHash } from '../../domain/ids.ts';
import type { Checkouts } from '../../ports/repository.ts';
import type { Resolved, ResolveRequest, Resolver, RunResolver } from '../../ports/resolver.ts';
import { writeScratchCommit } from '../commits.ts';
import { asDiskFault } from '../faults.ts';
import { readCommit } from '../history.ts';
import { type Entry, mergeTrees } from '../merges.ts';
import { findSaved, save } from '../saved.ts';
import type { Store } from '../store.ts';
import { failed, unionOf, type Workspace, withEntries, withFilesFrom } from './trees.ts';

interface Setup {
  readonly store: Store;
  /** The resolver's own, apart from the gates'. */
  readonly checkouts: Checkouts;
  /** A folder that it may empty. */
  readonly scratch: string;
  /** Null if no rule has a command. */
  readonly run: RunResolver | null;
}

interface Job extends ResolveRequest {
  readonly workspace: Workspace;
  readonly signal: AbortSignal;
}

export function createResolver({ store, checkouts, scratch, run }: Setup): Resolver {
  const { git } = store;
  const inTurn = new PQueue({ concurrency: 1 });
  rmSync(scratch, { recursive: true, force: true });

  /** There is one checkout. An abort ends the wait for it at once, but work that has begun is left to end itself. */
  function withCheckout(signal: AbortSignal, work: () => Promise<Resolved>): Promise<Resolved> {
    signal.throwIfAborted();
    const waiting = new AbortController();
    const giveUp = (): void => waiting.abort();
    signal.addEventListener('abort', giveUp);
    const begin = (): Promise<Resolved> => {
      signal.removeEventListener('abort', giveUp);
      return work().catch(async (error: unknown) => {
        // The command may be what filled the disk.
        await checkouts.discard(() => false);
        throw error;
      });
    };
    return inTurn.add(begin, { signal: waiting.signal });
  }

  async function runRule(
    job: Job,
    tree: TreeHash,
    command: string,
    paths: readonly string[],
  ): Promise<Resolved> {
    assert(run, 'a rule with a command has a runner');
    const { into, incoming, base, workspace, signal } = job;
    const asMerge = (of: TreeHash): Promise<CommitSha> => writeScratchCommit(git, of, [into, incoming.head]);
    // Keyed by the tree, so that it serves again when a forge has landed the rows ahead as other commits.
    const inputs = [tree, incoming.head, command, paths];
    const reuse = async (): Promise<Resolved | null> => {
      const saved = await findSaved(store, inputs);
      return saved && { kind: 'resolved', tree: (await readCommit(git, saved)).tree };
    };
    const runAfresh = async (): Promise<Resolved> => {
      const commit = await asMerge(tree);
      await store.keep([commit]);
      const checkout = await checkouts.prepare({ slot: 0, commit, base }, signal);
      const failure = await run({ command, checkout, paths }, signal);
      const result = failure
        ? failed(paths, failure.reason, failure.output)
        : await withFilesFrom(workspace, tree, { root: checkout.path, paths });
      if (result.kind === 'failed')
        return { ...result, reason: `the resolver \`${command}\` ${result.reason}` };
      await save(store, inputs, await asMerge(result.tree));
      return result;
    };
    // Another batch may resolve the same conflict while this one waits its turn.
    return (await reuse()) ?? withCheckout(signal, async () => (await reuse()) ?? runAfresh());
  }

  async function resolve(job: Job): Promise<Resolved> {
    const { resolutions, workspace } = job;
    const merged = await mergeTrees(git, job.into, job.incoming);
    assert(merged.tree, 'unrelated histories have no paths to resolve');
    const unions = new Set(
      resolutions.flatMap((resolution) => ('with' in resolution ? resolution.paths : [])),
    );
    const entries = new Map<string, Entry | undefined>();
    const binary: string[] = [];
    for (const { path, ...sides } of merged.conflicts) {
      const entry = unions.has(path) ? await unionOf(workspace, sides) : sides.ours;
      if (entry === null) binary.push(path);
      else entries.set(path, entry);
    }
    if (binary.length > 0) return failed(binary, 'a union is only for text files');

    let result: Resolved = { kind: 'resolved', tree: await withEntries(workspace, merged.tree, entries) };
    for (const resolution of resolutions) {
      if (result.kind === 'resolved' && 'run' in resolution)
        result = await runRule(job, result.tree, resolution.run, resolution.paths);
    }
    return result;
  }

  return {
    async resolve(request, signal) {
      try {
        await mkdir(scratch, { recursive: true });
        const dir = await mkdtemp(join(scratch, 'merge-'));
        return await store.lock
          .use(() => resolve({ ...request, workspace: { git, dir }, signal }))
          .finally(() => rm(dir, { recursive: true, force: true }));
      } catch (error) {
        if (signal.aborted) return failed([], 'the resolver was stopped');
        throw asDiskFault(error);
      }
    },
  };
}
