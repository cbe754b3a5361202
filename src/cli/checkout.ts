import { resolve } from 'node:path';
import { execa } from 'execa';
import { parseRepo } from '../config/repo-url.ts';
import { UsageError } from '../domain/errors.ts';

/** The working copy that the command was typed in. */
interface LocalCheckout {
  readonly root: string;
  /** A URL, or an absolute path. */
  readonly origin: string;
  /** As of the last clone or `git remote set-head`; null if git has no note of it. */
  readonly defaultBranch: string | null;
}

async function ask(cwd: string, ...args: string[]): Promise<string | null> {
  const result = await execa('git', args, { cwd, reject: false, stdin: 'ignore', env: { LC_ALL: 'C' } });
  if (result.code === 'ENOENT') throw new UsageError('git is not on PATH.', 'Install git 2.38 or later.');
  if (result.stderr.includes('dubious ownership')) {
    throw new UsageError(
      `Git does not trust the checkout at ${cwd}, which belongs to another user.`,
      'Run this as that user, add it to `safe.directory` in your git configuration, or use --repo.',
    );
  }
  return result.failed ? null : result.stdout;
}

export async function readCheckout(cwd: string): Promise<LocalCheckout> {
  const root = await ask(cwd, 'rev-parse', '--show-toplevel');
  if (root === null) {
    throw new UsageError(
      `${cwd} is not in a git checkout.`,
      'Run this in a checkout, or name the repository with --repo.',
    );
  }
  const url = await ask(root, 'remote', 'get-url', 'origin');
  if (url === null) {
    throw new UsageError('This checkout has no remote called origin.', 'Name the repository with --repo.');
  }
  const head = await ask(root, 'symbolic-ref', 'refs/remotes/origin/HEAD');
  const address = parseRepo(url);
  return {
    root,
    origin: address.kind === 'local' ? resolve(root, address.path) : url,
    defaultBranch: head?.replace('refs/remotes/origin/', '') ?? null,
  };
}
