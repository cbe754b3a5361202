import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject } from 'vitest';
import type { StrategyName } from '../../../src/domain/settings.ts';
import { type LaneSetup, plainGit, startLane } from '../../support/lane.ts';
import { createOrigin, type Files } from '../../support/origin.ts';

export async function start(setup: LaneSetup = {}, files?: Files, origin = createOrigin(files)) {
  const lane = await startLane(plainGit(origin.path), setup);
  return {
    origin,
    lane,
    /** Makes a branch for each name. One that begins with `bad` breaks a test. */
    branches: (...names: string[]) => {
      for (const name of names)
        origin.branch(name, { [name.startsWith('bad') ? `BROKEN-${name}` : name]: name });
      return names;
    },
    hook: (name: string, script: string) =>
      writeFileSync(join(origin.path, 'hooks', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 }),
    /** Every tip after the first, but for those that the test pushed itself. */
    expectOnlyPassedTips: (...outside: string[]) => {
      const trees = origin
        .tips()
        .slice(1)
        .filter((tip) => !outside.includes(tip))
        .map((tip) => origin.tree(tip));
      expect(trees.length).toBeGreaterThan(0);
      expect(lane.passedTrees()).toEqual(expect.arrayContaining(trees));
    },
  };
}

/** These run under the default strategy, and `npm run test:system` runs them again under `bisect`. */
export function underEachStrategy(tests: (begin: typeof start) => void) {
  const strategy: StrategyName = inject('strategy');
  describe(strategy, () => tests((setup, files) => start({ strategy, ...setup }, files)));
}
