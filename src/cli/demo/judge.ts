import type { LaneEvent } from '../../domain/events.ts';
import type { BranchFacts } from './project.ts';
import type { Story } from './story.ts';

function differs(what: string, found: readonly string[], wanted: readonly string[]): string[] {
  const [left, right] = [found, wanted].map((list) => list.join(', ') || 'nothing');
  return left === right ? [] : [`${what}: expected ${right}, found ${left}`];
}

function endings(events: readonly LaneEvent[], branch: string): string[] {
  return events.flatMap((event) => {
    if (!('final' in event) || !event.final || event.pr !== branch) return [];
    if (event.type !== 'failed') return [event.type];
    return [`failed (${event.kind}: ${[...event.tests, ...event.paths].join(', ')})`];
  });
}

/** Each way in which the events, or git itself, depart from the story. */
export function judgeDemo(story: Story, events: readonly LaneEvent[], facts: BranchFacts): string[] {
  const perBranch = story
    .flatMap((wave) => wave.branches)
    .flatMap(({ name, breaks, conflictsIn }) => {
      const failure = breaks ? `tests: ${breaks}` : conflictsIn && `conflict: ${conflictsIn}`;
      return [
        ...differs(name, endings(events, name), [failure ? `failed (${failure})` : 'merged']),
        ...differs(
          `${name} in git`,
          [facts.merged.includes(name) ? 'on main' : 'off main'],
          [failure ? 'off main' : 'on main'],
        ),
      ];
    });
  const flakes = events.flatMap((event) => (event.type === 'flake' ? [event.test] : []));
  const resolved = events.flatMap((event) => (event.type === 'resolved' ? event.paths : []));
  const passed = new Set<string>(
    events.flatMap((event) => (event.type === 'gate' && event.result === 'green' ? [event.tree] : [])),
  );
  const certified = events.flatMap((event) => (event.type === 'certified' ? [event.tree] : []));
  return [
    ...perBranch,
    ...differs(
      'flaky tests',
      flakes,
      story.flatMap((wave) => wave.flakes),
    ),
    ...differs(
      'resolved files',
      resolved,
      story.flatMap((wave) => wave.resolved),
    ),
    ...differs(
      'trees on main that never passed',
      facts.trees.filter((tree) => !passed.has(tree)),
      [],
    ),
    ...differs('the tree of main', facts.trees.slice(-1), certified.slice(-1)),
  ];
}
