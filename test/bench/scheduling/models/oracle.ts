import type { Pr } from '../scenario.ts';
import type { Model } from './floor.ts';

/** Knows the bad PRs, and gives each free slot all the good ones, however many. It never cancels a run. */
export const oracle: Model = (floor) => {
  let waiting: Pr[] = [];
  let covered = 0;
  return {
    arrive: (pr) => (pr.bad ? floor.reject(pr) : waiting.push(pr)),
    step() {
      const [prs, last] = [[...waiting], waiting.at(-1)?.id ?? 0];
      if (floor.free() === 0 || last <= covered) return;
      covered = last;
      floor.start(prs, (green) => {
        if (green) {
          floor.land(waiting.filter((pr) => pr.id <= last));
          waiting = waiting.filter((pr) => pr.id > last);
        } else if (covered === last) covered = 0;
      });
    },
  };
};
