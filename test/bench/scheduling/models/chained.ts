import type { Pr } from '../scenario.ts';
import type { Model, Run } from './floor.ts';

interface Batch {
  readonly prs: Pr[];
  /** It was cut from a red batch. */
  readonly part: boolean;
  retriesLeft: number;
  result?: 'green' | 'red';
  run?: Run;
  tried?: boolean;
}

/**
 * `batch`: a red batch is run again before it is split, and its last PR inherits both reds.
 * `suspect`: only a lone suspect is run again, which is quicker unless flakes are common.
 */
export type Retry = 'batch' | 'suspect' | 'none';

export interface Tricks {
  /** A lone suspect steps aside, and is retried by itself in a spare slot. */
  readonly aside: boolean;
  /** A run that has barely begun starts again, to take in a newcomer. */
  readonly restart: boolean;
}

const LONGEST_ASIDE = 40;
const RESTART_WITHIN = 0.25;

/** Up to k batches, each tested on the one before. A red front batch is searched by its prefixes. */
export function chained(size: number, retry: Retry, tricks: Tricks): Model {
  const retries = Number(retry !== 'none');
  return (floor) => {
    const waiting: Pr[] = [];
    const aside: { pr: Pr; since: number }[] = [];
    let chain: Batch[] = [];

    function split(prs: Pr[]): Batch[] {
      const chunk = Math.ceil((prs.length - 1) / Math.max(2, floor.k));
      const others = prs.slice(0, -1);
      const parts: Batch[] = [];
      while (others.length > 0) {
        const part = others.splice(0, chunk);
        parts.push({ prs: part, part: true, retriesLeft: part.length === 1 ? retries : 0 });
      }
      return [
        ...parts,
        { prs: prs.slice(-1), part: true, retriesLeft: Number(retry === 'suspect'), result: 'red' },
      ];
    }

    function settle(): void {
      // A green holds every batch before it, so it clears their reds.
      for (const batch of chain.splice(0, chain.findLastIndex(({ result }) => result === 'green') + 1)) {
        floor.cancel(batch.run);
        floor.land(batch.prs);
      }
      const [front, ...behind] = chain;
      if (front?.result !== 'red') return;
      if (front.retriesLeft > 0 && !(tricks.aside && front.prs.length === 1)) {
        front.retriesLeft -= 1;
        front.result = undefined;
        return;
      }
      for (const batch of behind) floor.cancel(batch.run);
      waiting.unshift(...behind.flatMap((batch) => batch.prs));
      chain = front.prs.length > 1 ? split(front.prs) : [];
      if (chain.length > 0) return;
      if (front.retriesLeft > 0) aside.push({ pr: front.prs[0]!, since: floor.now() });
      else floor.reject(front.prs[0]!);
    }

    function retryAside(waitedAtLeast: number): void {
      while (floor.free() > 0 && aside[0] && floor.now() - aside[0].since >= waitedAtLeast) {
        const { pr } = aside.shift()!;
        floor.start([pr], (green) => (green ? waiting.unshift(pr) : floor.reject(pr)));
      }
    }

    function restartForNewcomers(): void {
      const last = chain.at(-1);
      const hasSlot = floor.free() > 0 && chain.length < floor.k;
      if (hasSlot || waiting.length === 0 || !last?.run || last.part || last.prs.length >= size) return;
      if (last.tried || floor.now() - last.run.startedAt >= RESTART_WITHIN) return;
      floor.cancel(last.run);
      waiting.unshift(...chain.pop()!.prs);
    }

    return {
      arrive: (pr) => waiting.push(pr),
      step() {
        settle();
        retryAside(LONGEST_ASIDE);
        if (tricks.restart) restartForNewcomers();
        while (chain.length < floor.k && waiting.length > 0 && !chain.some(({ part }) => part)) {
          const prs = waiting.splice(0, size);
          chain.push({ prs, part: false, retriesLeft: retry === 'batch' || prs.length === 1 ? retries : 0 });
        }
        for (const [index, batch] of chain.entries()) {
          if (batch.run || batch.result || floor.free() === 0) continue;
          const tree = chain.slice(0, index + 1).flatMap(({ prs }) => prs);
          batch.run = floor.start(tree, (green) => {
            Object.assign(batch, { result: green ? 'green' : 'red', run: undefined, tried: true });
          });
        }
        retryAside(0);
      },
    };
  };
}
