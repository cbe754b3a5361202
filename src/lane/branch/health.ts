import type { TreeHash } from '../../domain/ids.ts';
import type { Mismatch, RedBase, StoredHealth } from '../../domain/lane-state.ts';

// The branch has a health for each gate, and each tree here is as that gate sees it.
// `red` outlasts a later doubt, because its alert stands until the branch passes.
// `redOnce` is a tree of the branch that failed one run. It takes two to call the branch red.
export type Health =
  | { readonly kind: 'sound'; readonly red: null; readonly redOnce: null }
  | { readonly kind: 'suspect'; readonly red: RedBase | null; readonly redOnce: TreeHash }
  | { readonly kind: 'red'; readonly red: RedBase; readonly redOnce: null }
  /** A landing stopped part of the way, on a tree that has not passed. */
  | { readonly kind: 'unproven'; readonly red: RedBase | null; readonly redOnce: TreeHash | null }
  /** A landing gave another tree than its plan. */
  | {
      readonly kind: 'mismatched';
      readonly red: RedBase | null;
      readonly redOnce: TreeHash | null;
      readonly mismatch: Mismatch;
    };

export type HealthEvent =
  | { readonly type: 'passed' }
  /** A run of the branch alone was red. `isTip`: the branch still holds that tree. */
  | { readonly type: 'failed'; readonly red: RedBase; readonly isTip: boolean }
  | { readonly type: 'landed-unproven' }
  | { readonly type: 'mismatched'; readonly mismatch: Mismatch };

export const SOUND: Health = { kind: 'sound', red: null, redOnce: null };

export function nextHealth(health: Health, event: HealthEvent): Health {
  switch (event.type) {
    case 'passed':
      return SOUND;
    case 'failed': {
      const { red, isTip } = event;
      if (isKnownRed(health, red) || (isTip && health.redOnce === red.tree)) {
        return { kind: 'red', red: { ...red, sinceMs: (health.red ?? red).sinceMs }, redOnce: null };
      }
      return isUnproven(health)
        ? { ...health, redOnce: red.tree }
        : { kind: 'suspect', red: health.red, redOnce: red.tree };
    }
    case 'landed-unproven':
      return health.kind === 'mismatched' ? health : { ...health, kind: 'unproven' };
    case 'mismatched':
      return { ...health, kind: 'mismatched', mismatch: event.mismatch };
  }
}

/** Whether the lane itself put a tree on the branch that has not passed. */
export function isUnproven(health: Health): health is Extract<Health, { kind: 'unproven' | 'mismatched' }> {
  return health.kind === 'unproven' || health.kind === 'mismatched';
}

/** A red on another tree, or under other gate settings, says nothing about this one. */
export function isKnownRed({ red }: Health, of: { tree: TreeHash | undefined; digest: string }): boolean {
  return red !== null && red.tree === of.tree && red.digest === of.digest;
}

type Stored = Omit<StoredHealth, 'voidBeforeSeq'>;

export function toStored(health: Health): Stored {
  const mismatch = health.kind === 'mismatched' ? health.mismatch : null;
  return { baseRed: health.red, baseSuspect: health.redOnce, unproven: isUnproven(health), mismatch };
}

export function fromStored({ baseRed: red, baseSuspect: redOnce, unproven, mismatch }: Stored): Health {
  if (mismatch) return { kind: 'mismatched', red, redOnce, mismatch };
  if (unproven) return { kind: 'unproven', red, redOnce };
  if (redOnce) return { kind: 'suspect', red, redOnce };
  return red ? { kind: 'red', red, redOnce: null } : SOUND;
}
