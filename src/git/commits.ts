import { LaneFault } from '../domain/errors.ts';
import { CommitSha, TreeHash } from '../domain/ids.ts';
import { LANE_IDENTITY, type Person } from '../domain/people.ts';
import type { Change, Made } from '../ports/repository.ts';
import type { Env } from './environment.ts';
import { reasonIn } from './faults.ts';
import { failure, type Plumbing } from './plumbing.ts';

// Starting a process costs Node more than a merge costs git, so one shell starts them all. Values reach it
// only as arguments.
const COMMIT_ALL = `tip=$1; shift
while [ $# -gt 0 ]; do
  tree=$(git merge-tree --write-tree --no-messages "$tip" "$1") || exit 0
  tip=$(GIT_AUTHOR_DATE=$3 GIT_COMMITTER_DATE=$3 GIT_AUTHOR_NAME=$4 GIT_AUTHOR_EMAIL=$5 \\
    git commit-tree "$tree" -p "$tip" \${2:+-p "$2"} -m "$6") || exit 0
  echo "$tree $tip"
  shift 6
done`;

export interface CommitFields {
  readonly tree: string;
  readonly parents: readonly CommitSha[];
  readonly message: string;
  readonly author: Person;
  readonly committer: Person;
  readonly seconds: number;
}

export async function writeCommit(
  git: Plumbing,
  { tree, parents, message, author, committer, seconds }: CommitFields,
  signingKeyFile: string | null = null,
): Promise<CommitSha> {
  const date = dateOf(seconds);
  const env = {
    ...identity('AUTHOR', usable(author, committer)),
    ...identity('COMMITTER', committer),
    GIT_AUTHOR_DATE: date,
    GIT_COMMITTER_DATE: date,
  };
  const command = ['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent])];
  const args =
    signingKeyFile === null ? command : ['-c', 'gpg.format=ssh', ...command, `-S${signingKeyFile}`];
  const result = await git.attempt(args, { env, input: message });
  if (result.exitCode === 0) return CommitSha.parse(result.stdout.toString().trim());
  const isAboutObjects = /not a valid (\S+ )?object/.test(result.stderr);
  throw signingKeyFile === null || isAboutObjects
    ? failure(command, result)
    : cannotSign(signingKeyFile, reasonIn(result.stderr));
}

export function cannotSign(keyFile: string, reason: string): LaneFault {
  return new LaneFault(
    'auth',
    `Cannot sign a commit with ${keyFile}: ${reason}`,
    "Check that `commit.signing_key_file` is an SSH private key with no passphrase, that only the lane's user can read it, and that ssh-keygen is installed.",
  );
}

/** A commit that never leaves the mirror. */
export function writeScratchCommit(
  git: Plumbing,
  tree: string,
  parents: readonly CommitSha[],
): Promise<CommitSha> {
  const lane = { author: LANE_IDENTITY, committer: LANE_IDENTITY };
  // Git walks the newest commits first, and must reach this one before its parents.
  return writeCommit(git, { tree, parents, message: 'Work in progress\n', ...lane, seconds: 2 ** 31 - 1 });
}

/** Makes each commit on top of the last, and stops before the first whose merge is not clean, for whatever reason. */
export async function commitInOneShell(
  git: Plumbing,
  { tip, committer }: { tip: CommitSha; committer: Person },
  changes: readonly (Change & { readonly seconds: number })[],
): Promise<Made[]> {
  const operands = changes.flatMap(({ head, squash, seconds, author, message }) => {
    const { name, email } = usable(author ?? committer, committer);
    return [head, squash ? '' : head, dateOf(seconds), name, email, message];
  });
  const lines = await git.lines(['-c', COMMIT_ALL, 'merge', tip, ...operands], {
    program: '/bin/sh',
    env: identity('COMMITTER', committer),
  });
  return lines.map((line) => {
    const [tree, commit] = line.split(' ');
    return { tree: TreeHash.parse(tree), commit: CommitSha.parse(commit) };
  });
}

function identity(role: 'AUTHOR' | 'COMMITTER', { name, email }: Person): Env {
  return { [`GIT_${role}_NAME`]: name, [`GIT_${role}_EMAIL`]: email };
}

/** An author's name is theirs to choose, and git refuses one that is only punctuation. */
function usable({ name, email }: Person, otherwise: Person): Person {
  const clean = (text: string): string => text.replace(/\p{Cc}/gu, '').slice(0, 256);
  return { name: /[^\s.,:;<>"'\\]/.test(clean(name)) ? clean(name) : otherwise.name, email: clean(email) };
}

function dateOf(seconds: number): string {
  return `@${Math.max(seconds, 0)} +0000`;
}
