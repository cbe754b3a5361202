import type { Pr } from '../scenario.ts';
import type { Model } from './floor.ts';

/** One batch at a time. Every red is retried once, then both halves are tested. Size 1 is `serial`. */
export function plainBisect(size: number): Model {
  return (floor) => {
    const waiting: Pr[] = [];
    const search: { prs: Pr[]; retried: boolean }[] = [];
    return {
      arrive: (pr) => waiting.push(pr),
      step() {
        if (floor.free() < floor.k) return;
        const { prs, retried } = search.shift() ?? { prs: waiting.splice(0, size), retried: false };
        const [first] = prs;
        if (!first) return;
        floor.start(prs, (green) => {
          const middle = Math.ceil(prs.length / 2);
          const halves = [prs.slice(0, middle), prs.slice(middle)];
          if (green) floor.land(prs);
          else if (!retried) search.unshift({ prs, retried: true });
          else if (prs.length === 1) floor.reject(first);
          else search.unshift(...halves.map((half) => ({ prs: half, retried: false })));
        });
      },
    };
  };
}

/** All that waits is one batch. The halves of a red one go to the back, where arrivals join the last. */
export const halving: Model = (floor) => {
  const batches: Pr[][] = [];
  return {
    arrive: (pr) => batches.at(-1)?.push(pr) ?? batches.push([pr]),
    step() {
      if (floor.free() < floor.k) return;
      const prs = batches.shift() ?? [];
      const [first] = prs;
      if (!first) return;
      floor.start(prs, (green) => {
        const middle = Math.floor(prs.length / 2);
        if (green) floor.land(prs);
        else if (prs.length === 1) floor.reject(first);
        else batches.push(prs.slice(0, middle), prs.slice(middle));
      });
    },
  };
};
