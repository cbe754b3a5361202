import type { Pr } from '../scenario.ts';
import type { Model, Run } from './floor.ts';

const WINDOW = 20;

interface Item {
  readonly pr: Pr;
  /** The PRs ahead of it that its result rests on. */
  stack: Pr[];
  reds: number;
  green: boolean;
  run?: Run;
}

/** One run per PR, stacked on the PRs ahead that are not failing. A PR leaves when it is red at the front. */
export function perPr(retries: number): Model {
  return (floor) => {
    const queue: Item[] = [];
    const landed = new Set<Pr>();

    function restack(): void {
      const ahead: Pr[] = [];
      for (const item of queue.slice(0, WINDOW)) {
        const stack = item.stack.filter((pr) => !landed.has(pr));
        if (stack.length !== ahead.length || stack.some((pr, index) => pr !== ahead[index])) {
          floor.cancel(item.run);
          Object.assign(item, { reds: 0, green: false, run: undefined });
        }
        item.stack = [...ahead];
        if (item.green || item.reds === 0) ahead.push(item.pr);
      }
    }

    function start(item: Item): void {
      item.run = floor.start([...item.stack, item.pr], (green) => {
        Object.assign(item, { green, reds: item.reds + Number(!green), run: undefined });
      });
    }

    return {
      arrive: (pr) => queue.push({ pr, stack: [], reds: 0, green: false }),
      step() {
        restack();
        for (let front = queue[0]; front && (front.green || front.reds > retries); front = queue[0]) {
          queue.shift();
          if (front.green) {
            landed.add(front.pr);
            floor.land([front.pr]);
          } else floor.reject(front.pr);
          restack();
        }
        for (const item of queue.slice(0, WINDOW)) {
          if (floor.free() > 0 && !item.run && !item.green && item.reds <= retries) start(item);
        }
      },
    };
  };
}
