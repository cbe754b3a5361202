import { cp, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';

/** What git itself says about the demo's repository. */
export interface BranchFacts {
  readonly merged: readonly string[];
  /** Every tree that the lane has put on the branch, oldest first. */
  readonly trees: readonly string[];
}

interface DemoProject {
  readonly repo: string;
  facts(): Promise<BranchFacts>;
}

// The user's own git settings, such as signing and hooks, have no say here.
const GIT_ENV = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'Demo',
  GIT_AUTHOR_EMAIL: 'demo@example.invalid',
  GIT_COMMITTER_NAME: 'Demo',
  GIT_COMMITTER_EMAIL: 'demo@example.invalid',
};

async function git(cwd: string, ...args: string[]): Promise<string[]> {
  const env = { ...GIT_ENV, PATH: process.env.PATH };
  return (await execa('git', args, { cwd, env, extendEnv: false, lines: true })).stdout;
}

/** A bare repository in `dir`: `main` from the fixture's folder of that name, and each branch's files laid over it. */
export async function createProject(
  fixtureDir: string,
  branches: readonly string[],
  dir: string,
): Promise<DemoProject> {
  const [repo, work] = [join(dir, 'shop.git'), join(dir, 'work')];
  const commit = async (files: string, message: string): Promise<void> => {
    await cp(join(fixtureDir, files), work, { recursive: true });
    await git(work, 'add', '--all');
    await git(work, 'commit', '--message', message);
  };
  await mkdir(work);
  await git(work, 'init', '--initial-branch', 'main');
  await commit('main', 'Price a cart');
  for (const branch of branches) {
    await git(work, 'switch', '--create', branch, 'main');
    await commit(join('branches', branch), branch);
  }
  await git(dir, 'init', '--bare', '--initial-branch', 'main', repo);
  await git(work, 'push', '--all', repo);
  await git(repo, 'config', 'core.logAllRefUpdates', 'true');
  return {
    repo,
    facts: async () => ({
      merged: await git(repo, 'branch', '--merged', 'main', '--format=%(refname:short)'),
      trees: (await git(repo, 'log', '--walk-reflogs', '--format=%T', 'main')).toReversed(),
    }),
  };
}
