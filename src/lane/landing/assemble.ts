import assert from 'node:assert/strict';
import type { Candidate, CandidateStep, Conflict } from '../../domain/candidates.ts';
import type { Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Repository } from '../../ports/repository.ts';
import type { Builder, Target } from './builder.ts';

export interface Assembled {
  readonly candidate: Candidate;
  readonly conflicts: Conflict[];
  /** The rows whose changes the base has already. */
  readonly redundant: Row[];
}

/** Builds a candidate in the lane's own repository, and changes nothing else. After an abort it means nothing. */
export type Assemble = (target: Target, rows: readonly Row[], signal: AbortSignal) => Promise<Assembled>;

export function createAssemble(
  builder: Pick<Builder, 'build' | 'examine'>,
  repository: Pick<Repository, 'changedPaths'>,
  onConflict: LaneConfig['onConflict'],
): Assemble {
  /** Narrows the rivals to those that changed the conflicting paths, or to none if the base is the cause. */
  async function narrow(target: Target, conflict: Conflict): Promise<Conflict> {
    if (conflict.rivals.length === 0) return conflict;
    const touching: Row[] = [];
    for (const earlier of conflict.rivals) {
      const paths = await repository.changedPaths(target.tip.commit, earlier.head);
      if (paths.some((path) => conflict.paths.some((other) => overlap(path, other)))) touching.push(earlier);
    }
    const alone = await builder.examine(target, conflict.row);
    if (alone.kind === 'conflict') return { ...alone, row: conflict.row, rivals: [] };
    return touching.length > 0 ? { ...conflict, rivals: touching } : conflict;
  }

  /** A squash that adds nothing after other rows may add nothing to the base either. */
  async function addsNothing(target: Target, row: Row): Promise<boolean> {
    const alone = await builder.examine(target, row);
    return alone.kind === 'merged' && alone.tree === target.tip.tree;
  }

  return async (target, rows, signal) => {
    const results = rows.length > 0 ? await builder.build(target, rows, signal) : [];
    const steps: CandidateStep[] = [];
    const merged: Row[] = [];
    const conflicts: Conflict[] = [];
    const redundant: Row[] = [];
    let { commit, tree } = target.tip;

    for (const [index, row] of rows.entries()) {
      const result = results[index];
      assert(result, 'the builder gives one step per row');
      const step = { row: row.id, pr: row.pr, head: row.head, treeBefore: tree };
      if (result.kind === 'made') {
        const { resolved, needsUpdate } = result;
        ({ commit, tree } = result);
        steps.push({
          ...step,
          treeAfter: tree,
          carried: false,
          ...(resolved.length > 0 && { resolved }),
          ...(needsUpdate && { needsUpdate }),
        });
        merged.push(row);
      } else if (result.kind === 'conflict') {
        conflicts.push(await narrow(target, { ...result, row, rivals: [...merged] }));
        if (onConflict === 'stop') break;
      } else if (result.by === null || (result.isEmpty && (await addsNothing(target, row))))
        redundant.push(row);
      else steps.push({ ...step, treeAfter: tree, carried: true, carriedBy: result.by });
    }
    return { candidate: { base: target.tip.commit, commit, tree, steps }, conflicts, redundant };
  };
}

/** A file also conflicts with a folder of its name. */
function overlap(one: string, other: string): boolean {
  return one === other || one.startsWith(`${other}/`) || other.startsWith(`${one}/`);
}
