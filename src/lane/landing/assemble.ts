import assert from 'node:assert/strict';
import type { Candidate, CandidateStep, Conflict } from '../../domain/candidates.ts';
import type { Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Commit, Repository } from '../../ports/repository.ts';
import type { MergeMethod } from './methods/method.ts';

/** Builds a candidate in the lane's own repository, and changes nothing else. */
export type Assemble = (
  base: Commit,
  rows: readonly Row[],
) => Promise<{ candidate: Candidate; conflicts: Conflict[] }>;

export function createAssemble(
  method: Pick<MergeMethod, 'build'>,
  repository: Pick<Repository, 'containedIn' | 'changedPaths'>,
  onConflict: LaneConfig['onConflict'],
): Assemble {
  /** Narrows the rivals to those that changed the conflicting paths, or to none if the base is the cause. */
  async function narrow(base: Commit, conflict: Conflict): Promise<Conflict> {
    if (conflict.rivals.length === 0) return conflict;
    const touching: Row[] = [];
    for (const earlier of conflict.rivals) {
      const paths = await repository.changedPaths(base.commit, earlier.head);
      if (paths.some((path) => conflict.paths.some((other) => overlap(path, other)))) touching.push(earlier);
    }
    const [alone] = await method.build(base.commit, [conflict.row]);
    if (alone?.kind === 'conflict') return { row: conflict.row, paths: alone.paths, rivals: [] };
    return touching.length > 0 ? { ...conflict, rivals: touching } : conflict;
  }

  return async (base, rows) => {
    const results = rows.length > 0 ? await method.build(base.commit, rows) : [];
    const steps: CandidateStep[] = [];
    const merged: Row[] = [];
    const conflicts: Conflict[] = [];
    let { commit, tree } = base;

    for (const [index, row] of rows.entries()) {
      const result = results[index];
      assert(result, 'the merge method gives one step per pin');
      const step = { row: row.id, pr: row.pr, head: row.head, treeBefore: tree };
      if (result.kind === 'merged') {
        ({ commit, tree } = result);
        steps.push({ ...step, treeAfter: tree, carried: false });
        merged.push(row);
      } else if (result.kind === 'contained') {
        // A row that the base itself contains is left out here, and the next refresh closes it.
        const inBase = (await repository.containedIn(base.commit, [row.head])).size > 0;
        if (!inBase) steps.push({ ...step, treeAfter: tree, carried: true });
      } else {
        conflicts.push(await narrow(base, { row, paths: result.paths, rivals: [...merged] }));
        if (onConflict === 'stop') break;
      }
    }
    return { candidate: { base: base.commit, commit, tree, steps }, conflicts };
  };
}

/** A file also conflicts with a folder of its name. */
function overlap(one: string, other: string): boolean {
  return one === other || one.startsWith(`${other}/`) || other.startsWith(`${one}/`);
}
