import { CommitSha, TreeHash } from '../domain/ids.ts';
import type { Plumbing } from './plumbing.ts';

const NAME = 'merge-lane';
export const EMAIL = 'merge-lane@localhost';
const IDENTITY = {
  GIT_AUTHOR_NAME: NAME,
  GIT_AUTHOR_EMAIL: EMAIL,
  GIT_COMMITTER_NAME: NAME,
  GIT_COMMITTER_EMAIL: EMAIL,
};
// The end of 2099. A parent's date is its author's to choose, and git refuses to write an absurd one.
const LATEST_SECONDS = 4_102_444_799;

// Starting a process costs Node more than a merge costs git, so one shell starts them all. Values reach it
// only as arguments.
const MERGE_ALL = `tip=$1; shift
while [ $# -gt 0 ]; do
  tree=$(git merge-tree --write-tree --no-messages "$tip" "$1") || exit 0
  tip=$(GIT_AUTHOR_DATE=$2 GIT_COMMITTER_DATE=$2 git commit-tree "$tree" -p "$tip" -p "$1" -m "$3") || exit 0
  echo "$tree $tip"
  shift 3
done`;

export interface PlannedMerge {
  readonly head: CommitSha;
  readonly seconds: number;
  readonly message: string;
}

export async function writeCommit(
  git: Plumbing,
  commit: { tree: string; parents: readonly CommitSha[]; seconds: number; message: string },
): Promise<CommitSha> {
  const date = dateOf(commit.seconds);
  const env = { ...IDENTITY, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
  const parents = commit.parents.flatMap((parent) => ['-p', parent]);
  const [id] = await git.lines(['commit-tree', commit.tree, ...parents, '-m', commit.message], { env });
  return CommitSha.parse(id);
}

/** Makes each merge on top of the last, and stops before the first that is not clean, for whatever reason. */
export async function mergeWhileClean(
  git: Plumbing,
  tip: CommitSha,
  merges: readonly PlannedMerge[],
): Promise<{ tree: TreeHash; commit: CommitSha }[]> {
  const operands = merges.flatMap(({ head, seconds, message }) => [head, dateOf(seconds), message]);
  const lines = await git.lines(['-c', MERGE_ALL, 'merge', tip, ...operands], {
    program: '/bin/sh',
    env: IDENTITY,
  });
  return lines.map((line) => {
    const [tree, commit] = line.split(' ');
    return { tree: TreeHash.parse(tree), commit: CommitSha.parse(commit) };
  });
}

function dateOf(seconds: number): string {
  return `@${Math.min(Math.max(seconds, 0), LATEST_SECONDS)} +0000`;
}
