import { expect, test } from 'vitest';
import { EvidenceStore } from '../../../src/lane/evidence/store.ts';

test('a candidate that is built again keeps its place among the greens, so the choice of what to land holds', () => {
  const evidence = new EvidenceStore({ live: [], journal: { lastSeq: 0 } });
  for (const commit of ['first', 'second', 'first']) evidence.reuse({ candidate: { commit } }, {}, 'batch-1');
  expect(evidence.ended.map(({ candidate }) => candidate.commit)).toEqual(['first', 'second']);
});
