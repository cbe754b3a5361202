import { LaneFault } from '../../domain/errors.ts';
import type { BranchRules, ForgeMethod, Obstacle } from '../../domain/pulls.ts';

export type Forbidden = BranchRules['forbidden'];

const METHODS: readonly ForgeMethod[] = ['merge', 'squash', 'linear'];

/** For each method, the first of the obstacles that apply to it. */
export function forbiddenBy(obstaclesTo: (method: ForgeMethod) => readonly (Obstacle | false)[]): Forbidden {
  const forbidden: Forbidden = {};
  for (const method of METHODS) {
    const obstacle = obstaclesTo(method).find(Boolean);
    if (obstacle) forbidden[method] = obstacle;
  }
  return forbidden;
}

/** Such a refusal would meet every PR alike, so it is no fault of the one that met it. */
export function methodRefused({ reason, remedy }: Obstacle): LaneFault {
  return new LaneFault('rules', reason, `${remedy} Or else change the lane's \`merge_method\`.`);
}
