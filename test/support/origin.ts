import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type CommitDetails, commitFiles, type Files, git, initBare, readBare } from './bare-repo.ts';
import { scratchDir } from './basics.ts';
import { gitEnv } from './git-env.ts';

export { type Files, git, gitEnv };

/** A real bare repository with a `main` branch. */
export function createOrigin(files: Files = { README: 'hello\n' }, dir = scratchDir()) {
  const path = join(dir, 'origin.git');
  initBare(path);
  commitFiles(path, 'main', null, files);
  const bare = readBare(path);
  let work: string | undefined;

  function checkOut() {
    const made = join(dir, 'work');
    git(dir, 'init', '-q', '-b', 'main', made);
    writeFileSync(join(made, '.git/objects/info/alternates'), `${path}/objects\n`);
    git(made, 'reset', '-q', '--hard', bare.tip());
    return made;
  }

  /** Starts a branch at `from`, with one commit. */
  const branch = (
    name: string,
    changes: Files = { [name]: `${name}\n` },
    from = 'main',
    details?: CommitDetails,
  ) => commitFiles(path, name, `refs/heads/${from}^0`, changes, details);

  return {
    ...bare,
    /** A working copy with no remote, made on first use. It has all the origin's objects. */
    get work() {
      return (work ??= checkOut());
    },
    branch,
    /** Adds one commit to a branch. */
    push: (name: string, changes: Files, details?: CommitDetails) => branch(name, changes, name, details),
  };
}

export type Origin = ReturnType<typeof createOrigin>;
