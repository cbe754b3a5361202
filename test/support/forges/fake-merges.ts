import { execFileSync } from 'node:child_process';
import type { Person } from '../../../src/domain/people.ts';
import { git } from '../bare-repo.ts';
import { gitEnv } from '../git-env.ts';

export type MergeWay =
  /** `rebase` copies every commit, even where it could fast-forward. */
  | { way: 'fast-forward' | 'rebase' }
  | { way: 'merge'; message?: string }
  /** `mergeMessage`: the squashed commit is made beside the target, and then merged into it. */
  | { way: 'squash'; message: string; author: Person; mergeMessage?: string };

interface Sides {
  path: string;
  tip: string;
  head: string;
  /** The tree of the target once a commit is merged into it. */
  treeWith: (commit: string) => string;
}

/** Writes the commits of one merge, and returns the target's new tip. */
export function writeMerge({ path, tip, head, treeWith }: Sides, how: MergeWay) {
  function commit(tree: string, parents: string[], message: string, author?: Person) {
    const env = {
      ...process.env,
      ...gitEnv,
      GIT_COMMITTER_NAME: 'Forge',
      ...(author && { GIT_AUTHOR_NAME: author.name, GIT_AUTHOR_EMAIL: author.email }),
    };
    const args = ['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent])];
    return execFileSync('git', args, {
      cwd: path,
      env,
      input: `${message.trim()}\n`,
      encoding: 'utf8',
    }).trim();
  }

  switch (how.way) {
    case 'fast-forward':
      return head;
    case 'merge':
      return commit(treeWith(head), [tip, head], how.message);
    case 'squash': {
      if (how.mergeMessage === undefined) return commit(treeWith(head), [tip], how.message, how.author);
      const squashed = commit(
        `${head}^{tree}`,
        [git(path, 'merge-base', tip, head)],
        how.message,
        how.author,
      );
      return commit(treeWith(head), [tip, squashed], how.mergeMessage);
    }
    case 'rebase': {
      const log = git(
        path,
        'log',
        '-z',
        '--reverse',
        '--no-merges',
        '--format=%H%n%an%n%ae%n%B',
        `${tip}..${head}`,
      );
      return log
        .split('\0')
        .filter(Boolean)
        .reduce((parent, entry) => {
          const [original, name, email, ...lines] = entry.split('\n');
          return commit(treeWith(original), [parent], lines.join('\n'), { name, email });
        }, tip);
    }
  }
}
