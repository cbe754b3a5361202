import { isDeepStrictEqual } from 'node:util';
import { ExplainedError, messageOf, UsageError } from '../domain/errors.ts';
import type { LaneSettings } from '../domain/settings.ts';
import { type OpenLane, openLane, type Shared } from './open-lane.ts';

export interface LaneChanges {
  readonly added: string[];
  readonly removed: string[];
  readonly changed: string[];
}

function named(lanes: readonly OpenLane[], name: string): OpenLane | undefined {
  return lanes.find(({ settings }) => settings.name === name);
}

/** Opens those that differ, or `all`, beside the running ones. If any fails, one error lists why each did. */
export async function reopenLanes(
  wanted: readonly LaneSettings[],
  running: readonly OpenLane[],
  shared: Shared,
  all: boolean,
): Promise<OpenLane[]> {
  const lanes: OpenLane[] = [];
  const problems: string[] = [];
  for (const settings of wanted) {
    const earlier = named(running, settings.name);
    const isSame = earlier && !all && isDeepStrictEqual(earlier.settings, settings);
    try {
      lanes.push(isSame ? earlier : await openLane(settings, shared, earlier));
    } catch (error) {
      problems.push(
        `lanes.${settings.name}: ${error instanceof ExplainedError ? error.explanation : messageOf(error)}`,
      );
    }
  }
  if (problems.length === 0) return lanes;
  await Promise.all(lanes.filter((lane) => !running.includes(lane)).map((lane) => lane.discard()));
  throw new UsageError(problems.join('\n'), '');
}

export function changesBetween(before: readonly OpenLane[], after: readonly OpenLane[]): LaneChanges {
  const names = (lanes: readonly OpenLane[]): string[] => lanes.map(({ settings }) => settings.name);
  const [old, now] = [names(before), names(after)];
  const differs = (name: string): boolean =>
    !isDeepStrictEqual(named(before, name)?.settings, named(after, name)?.settings);
  return {
    added: now.filter((name) => !old.includes(name)),
    removed: old.filter((name) => !now.includes(name)),
    changed: now.filter((name) => old.includes(name) && differs(name)),
  };
}
