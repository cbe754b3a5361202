import { CandidateFault } from '../domain/errors.ts';
import { type CommitSha, TreeHash } from '../domain/ids.ts';
import type { ConflictingPath } from '../domain/resolution.ts';
import type { Incoming } from '../ports/repository.ts';
import { writeScratchCommit } from './commits.ts';
import { gitMissing, reasonIn } from './faults.ts';
import { commitsAmong } from './history.ts';
import { failure, GitStopped, type Plumbing } from './plumbing.ts';

const USAGE_EXIT = 129;
const SIDES = ['base', 'ours', 'theirs'] as const;

export interface Entry {
  readonly mode: string;
  readonly id: string;
}

export type Sides = Partial<Record<(typeof SIDES)[number], Entry>>;

export interface MergedTree {
  /** With markers in the files that conflict. Null if the histories are unrelated. */
  readonly tree: TreeHash | null;
  readonly conflicts: readonly (ConflictingPath & Sides)[];
  readonly isClean: boolean;
}

/** Merges two commits as git and the forges would, and writes only the tree. */
export async function mergeTrees(git: Plumbing, into: CommitSha, incoming: Incoming): Promise<MergedTree> {
  const { head, squashed } = incoming;
  // With the squashed heads as parents, git finds the merge base that real merges would have left.
  const ours =
    squashed.length > 0 ? await writeScratchCommit(git, `${into}^{tree}`, [into, ...squashed]) : into;
  const args = ['merge-tree', '--write-tree', '--messages', '-z', ours, head];
  const result = await git.attempt(args).catch((error: unknown) => {
    throw error instanceof GitStopped ? unmergeable(error.message) : error;
  });
  if (result.stderr.includes('refusing to merge unrelated histories'))
    return { tree: null, conflicts: [], isClean: false };
  if (result.exitCode === USAGE_EXIT) throw gitMissing();
  // Exit code 1 also stands for a missing object, but only a conflict prints a tree.
  const [printed, ...fields] = result.stdout.toString().split('\0');
  const tree = TreeHash.safeParse(printed).data;
  if (tree === undefined || result.exitCode > 1) {
    const hasBoth = (await commitsAmong(git, [ours, head])).length === new Set([ours, head]).size;
    throw hasBoth ? unmergeable(reasonIn(result.stderr)) : failure(args, result);
  }
  const isClean = result.exitCode === 0;
  return { tree, conflicts: isClean ? [] : conflictsIn(fields, [ours, head]), isClean };
}

/** Git's merge has bugs that certain renames set off, and a large merge can use up the memory. */
function unmergeable(reason: string): CandidateFault {
  const remedy = "Merge the branch into the PR by hand, upgrade git, or check the machine's memory.";
  return new CandidateFault(`git could not merge it: ${reason}`, remedy, [], 'disk');
}

/** `fields` is what merge-tree printed after the tree: each side of each conflict, an empty field, and its messages. */
function conflictsIn(fields: readonly string[], parents: readonly CommitSha[]): MergedTree['conflicts'] {
  const messagesAt = fields.indexOf('') + 1;
  // A file that is in the way of a folder is listed as `name~<commit>`.
  const movedAside = new RegExp(`~(${parents.join('|')})$`);
  const sidesOf = new Map<string, Sides>();
  for (const field of fields.slice(0, messagesAt - 1)) {
    const [, mode = '', id = '', stage, path = ''] = /^(\d+) (\w+) (\d)\t(.*)$/s.exec(field) ?? [];
    sidesOf.set(path, { ...sidesOf.get(path), [SIDES[Number(stage) - 1] ?? 'base']: { mode, id } });
  }
  const conflicts = new Map<string, ConflictingPath & Sides>();
  for (const [listed, sides] of sidesOf) {
    const path = listed.replace(movedAside, '');
    conflicts.set(path, { path, kind: path === listed ? kindOf(sides) : 'other', ...sides });
  }
  // Some clashes of renamed folders leave no file in conflict, and are named only in the messages.
  for (let at = messagesAt; Number(fields[at]) > 0; at += Number(fields[at]) + 3) {
    const kindAt = at + 1 + Number(fields[at]);
    const paths = fields.slice(at + 1, kindAt);
    if (!fields[kindAt]?.startsWith('CONFLICT') || paths.some((path) => sidesOf.has(path))) continue;
    for (const path of paths) conflicts.set(path, { path, kind: 'other' });
  }
  return [...conflicts.values()];
}

function kindOf(sides: Sides): ConflictingPath['kind'] {
  if (Object.values(sides).some(({ mode }) => !mode.startsWith('100'))) return 'other';
  return sides.ours && sides.theirs ? 'edits' : 'removal';
}
