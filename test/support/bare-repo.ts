import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CommitSha, TreeHash } from '../../src/domain/ids.ts';
import { gitEnv } from './git-env.ts';

/** Paths and their content; null deletes. */
export type Files = Record<string, string | null>;

function runGit(cwd: string, args: string[], input?: string) {
  const env = { ...process.env, ...gitEnv };
  return execFileSync('git', args, { cwd, env, input, encoding: 'utf8', stdio: 'pipe' }).trim();
}

export const git = (cwd: string, ...args: string[]) => runGit(cwd, args);

/** `borrowFrom` is a bare repository whose objects this one may use. */
export function initBare(path: string, { borrowFrom = '', config = '' } = {}) {
  git('/', 'init', '-q', '--bare', '--template=', '-b', 'main', path);
  const always = '[core]\nlogAllRefUpdates = always\nfsync = none\n[receive]\nautogc = false\n';
  appendFileSync(join(path, 'config'), always + config);
  mkdirSync(join(path, 'hooks'), { recursive: true });
  if (borrowFrom) writeFileSync(join(path, 'objects/info/alternates'), `${borrowFrom}/objects\n`);
}

export interface CommitDetails {
  message?: string;
  /** `Name <address>`. */
  author?: string;
  seconds?: number;
}

/** Puts one new commit on a branch. It takes one git command and no working copy, and runs no push hook. */
export function commitFiles(
  path: string,
  branch: string,
  parent: string | null,
  files: Files,
  details: CommitDetails = {},
) {
  const { message = `Change ${branch}\n`, author = 'Author <author@example.invalid>', seconds } = details;
  const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}`;
  const quoted = (name: string) => `"${name.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const input = [
    `commit refs/heads/${branch}`,
    'mark :1',
    `committer ${author} ${seconds ?? Math.floor(Date.now() / 1000)} +0000`,
    data(message),
    ...(parent ? [`from ${parent}`] : []),
    ...Object.entries(files).map(([name, text]) =>
      text === null ? `D ${quoted(name)}` : `M 100644 inline ${quoted(name)}\n${data(text)}`,
    ),
    '\nget-mark :1\n',
  ].join('\n');
  return runGit(path, ['fast-import', '--quiet', '--force'], input) as CommitSha;
}

export function readBare(path: string) {
  return {
    path,
    branches: () => git(path, 'for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads').split('\n'),
    tip: (branch = 'main') => git(path, 'rev-parse', `refs/heads/${branch}`) as CommitSha,
    tree: (revision = 'main') => git(path, 'rev-parse', `${revision}^{tree}`) as TreeHash,
    files: (revision = 'main') => git(path, 'ls-tree', '-r', '--name-only', revision).split('\n'),
    read: (file: string, revision = 'main') => git(path, 'show', `${revision}:${file}`),
    /** The first-parent line after the root, oldest first, each commit in this format. */
    log: (format: string) =>
      git(path, 'log', '--first-parent', '--reverse', `--format=${format}%x00`, 'main')
        .split('\0')
        .slice(1, -1)
        .map((entry) => entry.trim()),
    /** Every commit that `main` has pointed at, oldest first. */
    tips: () => git(path, 'reflog', '--format=%H', 'main').split('\n').reverse() as CommitSha[],
  };
}
