import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TreeHash } from '../../domain/ids.ts';
import type { Resolved } from '../../ports/resolver.ts';
import type { Env } from '../environment.ts';
import { reasonIn } from '../faults.ts';
import type { Entry, Sides } from '../merges.ts';
import type { Plumbing } from '../plumbing.ts';

const MARKER = '^(<{7}|>{7})( |\r?$)';

/** The mirror, and a folder for an index and a few files. */
export interface Workspace {
  readonly git: Plumbing;
  readonly dir: string;
}

export function failed(paths: readonly string[], reason: string, output = ''): Resolved {
  return { kind: 'failed', paths, reason, output };
}

/** The lines of both sides, the branch's first. Null for a file that is not text. */
export async function unionOf({ git, dir }: Workspace, { ours, base, theirs }: Sides): Promise<Entry | null> {
  assert(ours && theirs, 'a union is only for a file that both sides have');
  const files: string[] = [];
  for (const [name, side] of Object.entries({ ours, base, theirs })) {
    files.push(join(dir, name));
    writeFileSync(join(dir, name), side ? await git.bytes(['cat-file', 'blob', side.id]) : '');
  }
  // Without `--zdiff3`, git joins conflicts that lie close together, and the lines between them come out twice.
  const merged = await git.attempt(['merge-file', '--stdout', '--union', '--zdiff3', ...files]);
  if (merged.exitCode !== 0) return null;
  const [id = ''] = await git.lines(['hash-object', '-w', '--stdin'], { input: merged.stdout });
  return { mode: ours.mode === base?.mode ? theirs.mode : ours.mode, id };
}

/** The tree with these entries in place. A path with no entry is removed. */
export async function withEntries(
  workspace: Workspace,
  tree: TreeHash,
  entries: ReadonlyMap<string, Entry | undefined>,
): Promise<TreeHash> {
  const env = await readIndex(workspace, tree);
  const removed = { mode: '0', id: '0'.repeat(tree.length) };
  const input = [...entries].map(([path, { mode, id } = removed]) => `${mode} ${id}\t${path}\0`).join('');
  await workspace.git.bytes(['update-index', '-z', '--index-info'], { env, input });
  return writeTree(workspace.git, env);
}

/** The tree with what the checkout at `root` has at these paths, and nothing else of it. Git follows no link there. */
export async function withFilesFrom(
  workspace: Workspace,
  tree: TreeHash,
  { root, paths }: { root: string; paths: readonly string[] },
): Promise<Resolved> {
  const { git } = workspace;
  const env = { ...(await readIndex(workspace, tree)), GIT_WORK_TREE: root, GIT_LITERAL_PATHSPECS: '1' };
  const input = paths.map((path) => `${path}\0`).join('');
  const added = await git.attempt(['update-index', '--add', '--remove', '-z', '--stdin'], {
    cwd: root,
    env,
    input,
  });
  if (added.exitCode !== 0) return failed(paths, `left what git cannot add: ${reasonIn(added.stderr)}`);
  const marked = await git.attempt(['grep', '--cached', '-lzE', MARKER, '--', ...paths], { cwd: root, env });
  if (marked.exitCode === 1) return { kind: 'resolved', tree: await writeTree(git, env) };
  const withMarkers = marked.stdout.toString().split('\0').filter(Boolean);
  return failed(withMarkers.length > 0 ? withMarkers : paths, 'left conflict markers');
}

async function readIndex({ git, dir }: Workspace, tree: TreeHash): Promise<Env> {
  const env = { GIT_INDEX_FILE: join(dir, 'index') };
  await git.bytes(['read-tree', tree], { env });
  return env;
}

async function writeTree(git: Plumbing, env: Env): Promise<TreeHash> {
  return TreeHash.parse((await git.lines(['write-tree'], { env }))[0]);
}
