import { expect, test } from 'vitest';
import { eligibleRows } from '../../../src/lane/schedule/eligibility.ts';

test('under `on_conflict: stop`, a rival that stays is still left out for a conflict of its own', () => {
  const rows = [1, 2, 3].map((id) => ({ id, pr: id }));
  const rivals = { 2: [rows[2]], 3: [rows[0]] };
  const lane = {
    config: { onConflict: 'stop' },
    queue: { front: () => rows, rivalsOf: (id: number) => rivals[id] ?? [] },
    isDraining: () => false,
    health: { isRed: false },
    branch: { landing: {} },
    landingFaults: { failures: [] },
  };
  expect(eligibleRows(lane as never).map(({ id }) => id)).toEqual([1]);
});
