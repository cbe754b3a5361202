import type { Commit } from '../domain/commits.ts';
import type { CommitSha } from '../domain/ids.ts';
import type { Incoming, Repository, TreeMerge } from '../ports/repository.ts';
import type { Committer } from './committer.ts';
import { commitsAmong, createCommitsBeyond, listCommits, readCommit } from './history.ts';
import { mergeTrees } from './merges.ts';
import { asLines, failure } from './plumbing.ts';
import type { Store } from './store.ts';

const LONGEST_WALK = 10_000;
const SHORT_WALK = 100;

export function createRepository(store: Store, committer: Committer): Repository {
  const { git } = store;
  const commitsBeyond = createCommitsBeyond(git);

  /** A commit that was never fetched is left out, but one that has a ref must be there. */
  async function present(ids: readonly string[]): Promise<CommitSha[]> {
    const found = await commitsAmong(git, ids);
    const there = new Set<string>(found);
    const lost = ids.find((id) => store.isKept(id) && !there.has(id));
    if (lost !== undefined) await store.health.check(`${lost} is missing`);
    return found;
  }

  /** An answer from a copy that was emptied meanwhile would be wrong, and would not look it. */
  function guarded<Args extends unknown[], T>(
    ask: (...args: Args) => Promise<T>,
  ): (...args: Args) => Promise<T> {
    return async (...args) => {
      const rebuilds = store.rebuilds();
      const answer = await ask(...args);
      store.expectSound(rebuilds);
      return answer;
    };
  }

  async function containedIn(tip: CommitSha, heads: readonly CommitSha[]): Promise<Set<CommitSha>> {
    if (heads.length === 0) return new Set();
    const found = new Set(await present([tip, ...heads]));
    // A mirror that was rebuilt and not filled yet would otherwise say that nothing has landed.
    if (!found.has(tip)) await readCommit(git, tip);
    const known = [...new Set(heads)].filter((head) => found.has(head));
    if (known.length === 0) return new Set();
    const unmerged = await commitsBeyond(tip, known);
    return new Set(known.filter((head) => !unmerged.has(head)));
  }

  async function beyond(
    tip: CommitSha,
    heads: readonly CommitSha[],
  ): Promise<ReadonlyMap<CommitSha, Commit>> {
    const known = await present(heads);
    return known.length === 0 ? new Map() : commitsBeyond(tip, known);
  }

  async function authorOf(commit: CommitSha): Promise<string> {
    const format = '--format=%an <%ae>%n%cn <%ce>';
    const [author = '', committer] = await git.lines([
      'rev-list',
      '--no-commit-header',
      '--no-walk',
      format,
      commit,
    ]);
    return author === committer ? author : `${author} (committed by ${committer})`;
  }

  async function builtOn(ancestor: CommitSha, heads: readonly CommitSha[]): Promise<Set<CommitSha>> {
    const known = await present([ancestor, ...heads]);
    if (!known.includes(ancestor)) return new Set();
    const input = asLines([...known, `^${ancestor}`]);
    const descendants = new Set(await git.lines(['rev-list', '--ancestry-path', '--stdin'], { input }));
    return new Set(heads.filter((head) => head === ancestor || descendants.has(head)));
  }

  async function firstParents(
    tip: CommitSha,
    range: { limit: number; since?: CommitSha },
  ): Promise<Commit[]> {
    // `since` ends the list only where it is on this line, which `^since` cannot express.
    let commits: Commit[] = [];
    for (const limit of range.since && range.limit > SHORT_WALK ? [SHORT_WALK, range.limit] : [range.limit]) {
      commits = await listCommits(git, ['--first-parent', `--max-count=${limit}`], [tip]);
      const end = commits.findIndex(({ commit }) => commit === range.since);
      if (end !== -1) return commits.slice(0, end);
    }
    return commits;
  }

  async function firstParentsAfter(tip: CommitSha, forks: readonly CommitSha[]): Promise<Commit[]> {
    if (forks.every((fork) => fork === tip)) return [];
    // It prints nothing for forks that share no history, and then the whole line is listed.
    const shared =
      forks.length > 1 ? (await git.attempt(['merge-base', '--octopus', ...forks])).stdout : forks[0];
    const excluded = String(shared)
      .split('\n')
      .filter(Boolean)
      .map((commit) => `^${commit}`);
    return listCommits(git, ['--first-parent', `--max-count=${LONGEST_WALK}`], [tip, ...excluded]);
  }

  async function merge(into: CommitSha, incoming: Incoming): Promise<TreeMerge> {
    const { tree, conflicts, isClean } = await store.lock.use(() => mergeTrees(git, into, incoming));
    if (tree && isClean) return { kind: 'clean', tree };
    return { kind: 'conflict', conflicts: conflicts.map(({ path, kind }) => ({ path, kind })) };
  }

  async function changedPaths(base: CommitSha, head: CommitSha): Promise<string[]> {
    const args = ['diff', '--name-only', '--no-renames', '-z', `${base}...${head}`, '--'];
    const result = await git.attempt(args);
    if (result.stderr.includes('no merge base')) return [];
    if (result.exitCode !== 0) throw failure(args, result);
    return result.stdout.toString().split('\0').filter(Boolean);
  }

  async function addedPaths(from: string, to: string): Promise<string[]> {
    const args = ['diff-tree', '-r', '--name-only', '--diff-filter=A', '-z', from, to, '--'];
    return (await git.bytes(args)).toString().split('\0').filter(Boolean);
  }

  async function resolve(prefix: string): Promise<CommitSha | null> {
    if (!/^[0-9a-f]{4,64}$/i.test(prefix)) return null;
    // Unlike a plain rev-parse, this cannot be fooled by a tag that is named like a SHA.
    const objects = await git.lines(['rev-parse', `--disambiguate=${prefix.toLowerCase()}`]);
    const [only = null, ...others] = await present(store.isKept(prefix) ? [prefix] : objects);
    return others.length === 0 ? only : null;
  }

  return {
    merge: guarded(merge),
    commit: guarded(committer.commit),
    commitWhileClean: guarded(committer.commitWhileClean),
    attempt: guarded(committer.attempt),
    describe: guarded((commit: CommitSha) => readCommit(git, commit)),
    containedIn: guarded(containedIn),
    beyond: guarded(beyond),
    authorOf: guarded(authorOf),
    builtOn: guarded(builtOn),
    firstParents: guarded(firstParents),
    firstParentsAfter: guarded(firstParentsAfter),
    changedPaths: guarded(changedPaths),
    addedPaths: guarded(addedPaths),
    resolve: guarded(resolve),
  };
}
