import type { Commit } from '../domain/commits.ts';
import { CommitSha, TreeHash } from '../domain/ids.ts';
import { asLines, failure, type Plumbing } from './plumbing.ts';

// Keeps a command line far below the system's limit.
const IDS_PER_CALL = 500;
const FIELDS = ['%H', '%T', '%P', '%ct', '%an', '%ae', '%s', '%B'];

export interface DatedCommit extends Commit {
  readonly seconds: number;
}

export function inChunks<T>(items: readonly T[], size = IDS_PER_CALL): T[][] {
  const count = Math.ceil(items.length / size);
  return Array.from({ length: count }, (_, at) => items.slice(at * size, (at + 1) * size));
}

/** Runs `git rev-list` with these options on these revisions. */
export async function listCommits(
  git: Plumbing,
  options: readonly string[],
  revisions: readonly string[],
): Promise<DatedCommit[]> {
  const args = [
    'rev-list',
    '--no-commit-header',
    `--format=${FIELDS.join('%x00')}%x00`,
    ...options,
    '--stdin',
  ];
  const fields = (await git.bytes(args, { input: asLines(revisions) })).toString().split('\0');
  return inChunks(fields.slice(0, -1), FIELDS.length).map(
    ([commit = '', tree, parents = '', seconds, name = '', email = '', subject = '', message = '']) => ({
      commit: CommitSha.parse(commit.trim()),
      tree: TreeHash.parse(tree),
      parents: parents === '' ? [] : parents.split(' ').map((parent) => CommitSha.parse(parent)),
      seconds: Number(seconds) || 0,
      author: { name, email },
      subject,
      message,
    }),
  );
}

export async function readCommit(git: Plumbing, revision: string): Promise<DatedCommit> {
  const [commit] = await listCommits(git, ['--no-walk'], [revision]);
  if (!commit) throw new Error(`${revision} is not a commit.`);
  return commit;
}

/** Those of the ids that are commits in this repository. */
export async function commitsAmong(git: Plumbing, ids: readonly string[]): Promise<CommitSha[]> {
  if (ids.length === 0) return [];
  const asked = new Set(ids);
  const found = await git.lines(['cat-file', '--batch-check=%(objecttype) %(objectname)', '--buffer'], {
    input: asLines([...asked]),
  });
  return found
    .flatMap((line) => (line.startsWith('commit ') ? [CommitSha.parse(line.slice('commit '.length))] : []))
    .filter((commit) => asked.has(commit));
}

/** Every commit that the heads have and the tip has not. */
export type CommitsBeyond = (
  tip: CommitSha,
  heads: readonly CommitSha[],
) => Promise<ReadonlyMap<CommitSha, DatedCommit>>;

/** A batch asks this again and again with the same arguments, and the answer cannot change. */
export function createCommitsBeyond(git: Plumbing): CommitsBeyond {
  let recent: { key: string; commits: Map<CommitSha, DatedCommit> }[] = [];
  return async (tip, heads) => {
    const key = [tip, ...heads].join();
    const known = recent.find((answer) => answer.key === key);
    if (known) return known.commits;
    const commits = await commitsBeyond(git, tip, heads);
    recent = [{ key, commits }, ...recent.slice(0, 2)];
    return commits;
  };
}

async function commitsBeyond(
  git: Plumbing,
  tip: CommitSha,
  heads: readonly CommitSha[],
): Promise<Map<CommitSha, DatedCommit>> {
  // rev-list trusts dates, and gives up on the tip's history early if a head is dated ahead of it. merge-base
  // does not, so its answers are excluded as well.
  const shared: string[] = [tip];
  for (const chunk of inChunks(heads)) {
    const args = ['merge-base', '--all', tip, ...chunk];
    const result = await git.attempt(args);
    if (result.exitCode > 1) throw failure(args, result);
    shared.push(...result.stdout.toString().split('\n').filter(Boolean));
  }
  const commits = await listCommits(git, [], [...heads, ...shared.map((commit) => `^${commit}`)]);
  return new Map(commits.map((commit) => [commit.commit, commit]));
}

export async function isAncestor(git: Plumbing, ancestor: CommitSha, commit: CommitSha): Promise<boolean> {
  const args = ['merge-base', '--is-ancestor', ancestor, commit];
  const result = await git.attempt(args);
  if (result.exitCode > 1) throw failure(args, result);
  return result.exitCode === 0;
}
