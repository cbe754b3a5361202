import { expect, test } from 'vitest';
import { until } from '../support/basics.ts';
import type { CreateWorld } from './forge-contract.ts';
import { start } from './start.ts';

export function conflictContract(createWorld: CreateWorld) {
  test('a conflict hides no review, check or draft', async () => {
    const { world, lane, readiness } = await start(createWorld);
    const { pr, head } = await world.open({ files: { README: 'mine\n' } });
    await readiness(pr);
    await world.push('main', { README: 'theirs\n' });
    await until(async () => (await lane.read(pr)).readiness.kind !== 'ready');
    async function otherwise() {
      const found = (await lane.readToLand(pr, 'batch_pr')).readiness;
      expect(found.kind).not.toBe('ready');
      if (found.kind === 'conflict') return found.otherwise.kind;
      // Gitea's word for a conflict, which it gives only when all else is met.
      return world.name === 'gitea' && found.kind === 'unknown' ? 'ready' : found.kind;
    }

    expect(await otherwise()).toBe('ready');
    await world.protect({ reviews: 1, checks: ['build'] });
    expect(await otherwise()).toBe('unmet');
    await world.approve(pr);
    expect(await otherwise()).toBe('pending');
    await world.postCheck(head, 'build', 'failed');
    expect(await otherwise()).toBe('unmet');
    await world.postCheck(head, 'build', 'passed');
    expect(await otherwise()).toBe('ready');
    await world.setDraft(pr, true);
    expect(await otherwise()).toBe('unmet');
    await world.setDraft(pr, false);
    await world.requestChanges(pr);
    expect(await otherwise()).toBe('unmet');
  });

  test('unknown mergeability hides no review or check', async () => {
    const { world, lane } = await start(createWorld);
    await world.protect({ reviews: 1, checks: ['build'] });
    const { pr, head } = await world.open();
    await world.hideMergeability(pr, 100);
    const kind = async () => (await lane.readToLand(pr, 'per_pr')).readiness.kind;
    expect(await kind()).toBe('unmet');
    await world.approve(pr);
    expect(await kind()).toBe('pending');
    await world.postCheck(head, 'build', 'passed');
    expect(await kind()).toBe('unknown');
  });
}
