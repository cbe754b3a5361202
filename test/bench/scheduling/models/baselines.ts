import { halving, plainBisect } from './bisecting.ts';
import { chained, type Retry } from './chained.ts';
import type { Model } from './floor.ts';
import { oracle } from './oracle.ts';
import { perPr } from './per-pr.ts';

/** A model of a published algorithm, not the product that uses it. */
export interface Baseline {
  readonly name: string;
  /** `fair` retries before it blames, as the lane does. `hasty` does not. */
  readonly kind: 'fair' | 'hasty' | 'bound';
  /** Each workload is credited with the setting that waits least on it. */
  readonly settings: readonly { label: string; model: Model }[];
}

const only = (model: Model): Baseline['settings'] => [{ label: '', model }];
const TRICKS = [
  { label: '', aside: false, restart: false },
  { label: ', aside', aside: true, restart: false },
  { label: ', restart', aside: false, restart: true },
  { label: ', aside, restart', aside: true, restart: true },
];
const bySize = (retry: Retry): Baseline['settings'] =>
  [1, 2, 3, 4, 6, 8, 12, 16, 32].flatMap((size) =>
    TRICKS.map((tricks) => ({ label: `size ${size}${tricks.label}`, model: chained(size, retry, tricks) })),
  );

export const BASELINES: readonly Baseline[] = [
  { name: 'serial', kind: 'fair', settings: only(plainBisect(1)) },
  { name: 'plain bisect', kind: 'fair', settings: only(plainBisect(8)) },
  { name: 'per-PR', kind: 'fair', settings: only(perPr(1)) },
  { name: 'chained, batch retried', kind: 'fair', settings: bySize('batch') },
  { name: 'chained, suspect retried', kind: 'fair', settings: bySize('suspect') },
  { name: 'halving, no retry', kind: 'hasty', settings: only(halving) },
  { name: 'per-PR, no retry', kind: 'hasty', settings: only(perPr(0)) },
  { name: 'chained, no retry', kind: 'hasty', settings: bySize('none') },
  { name: 'oracle', kind: 'bound', settings: only(oracle) },
];
