import type { PlaceKind } from './runner.ts';
import type { Passage } from './surroundings.ts';
import { createTestIds, type TestIds } from './test-ids.ts';

const MOST_PLACES = 1000;
/** The first of a run's failures may turn out to have passed on a retry. */
const PASSAGES_PER_KIND = 3;

/** Where a log shows a failure. */
export interface Place {
  /** From 1. */
  readonly line: number;
  readonly test: string | null;
  readonly passage: Passage | null;
}

/** The failures of one run, or of several that are known to count. */
export class Findings {
  readonly ids: TestIds;
  readonly #places: Record<PlaceKind, Place[]> = { detail: [], mention: [] };

  constructor(idLimit?: number) {
    this.ids = createTestIds(idLimit);
  }

  /** Where the failures are explained, if the runner does that, and else where it names them. */
  get places(): readonly Place[] {
    const { detail, mention } = this.#places;
    return detail.length > 0 ? detail : mention;
  }

  addPlace(kind: PlaceKind, line: number, test: string | null, save: () => Passage | null): void {
    const places = this.#places[kind];
    if (places.length >= MOST_PLACES) return;
    places.push({ line, test, passage: places.length < PASSAGES_PER_KIND ? save() : null });
  }

  retract(id: string): void {
    if (!this.ids.remove(id)) return;
    for (const kind of ['detail', 'mention'] as const)
      this.#places[kind] = this.#places[kind].filter(({ test }) => test !== id);
  }

  include(other: Findings): void {
    this.ids.include(other.ids.list());
    const { detail } = this.#places;
    detail.push(...other.places.slice(0, MOST_PLACES - detail.length));
  }
}
