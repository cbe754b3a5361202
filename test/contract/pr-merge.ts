import { expect, test } from 'vitest';
import { mergePull } from '../../src/cli/pr/merge-pull.ts';
import { systemClock } from '../../src/daemon/system-clock.ts';
import type { MergeMethodName } from '../../src/domain/settings.ts';
import type { CreateWorld } from './forge-contract.ts';
import { start } from './start.ts';

export async function startPrMerge(createWorld: CreateWorld) {
  const { world, lane, readiness } = await start(createWorld);
  const { pr, head } = await world.open();
  await readiness(pr);
  // A real forge needs the time that the command gives it.
  const clock = world.name === 'gitea' ? systemClock : lane.clock;
  const prMerge = (sha: string | null, method: MergeMethodName = 'merge') =>
    mergePull({ pr, sha, method, holdLabel: 'hold' }, { forge: lane.forge, host: lane.forge.host, clock });
  return { world, pr, head, prMerge, forge: lane.forge };
}

export function prMergeContract(createWorld: CreateWorld) {
  test('writes nothing for another head, and sends the full SHA of a matching one as the pin', async () => {
    const { world, pr, head: old, prMerge } = await startPrMerge(createWorld);
    const head = await world.push(pr, { more: 'more\n' });
    expect(await prMerge(old)).toEqual({ end: 'headMoved', message: expect.stringContaining(head) });
    expect(world.api.writes()).toEqual([]);
    expect((await prMerge(head.slice(0, 7))).end).toBe('done');
    expect(new Set(world.api.merges().map(({ pin }) => pin))).toEqual(new Set([head]));
    expect(world.files()).toContain('more');
  });

  test('merges nothing when the head moves between the read and the call', async () => {
    const { world, pr, head, prMerge } = await startPrMerge(createWorld);
    world.api.before('merge', () => world.push(pr, { late: 'late\n' }));
    expect((await prMerge(head)).end).toBe('headMoved');
    expect(world.files()).toEqual(['README']);
  });

  test("keeps to the forge's rules without a SHA too", async () => {
    const { world, pr, prMerge } = await startPrMerge(createWorld);
    await world.protect({ reviews: 1 });
    expect((await prMerge(null)).end).toBe('refused');
    expect(world.api.writes()).toEqual([]);
    await world.approve(pr);
    expect((await prMerge(null)).end).toBe('done');
    expect((await world.pull(pr)).state).toBe('merged');
  });
}
