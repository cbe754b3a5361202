import { gap, type Random, random } from './random.ts';
import { createSuite, type Suite } from './suite.ts';
import type { Workload } from './workloads.ts';

export interface Pr {
  readonly id: number;
  readonly at: number;
  readonly author: string;
  readonly bad: boolean;
  readonly hangs: boolean;
  /** How often the test that it brings fails. 0 for most. */
  readonly flakiness: number;
}

/** What a policy is run against. The same workload and seed give every policy the same PRs. */
export interface Scenario {
  readonly k: number;
  readonly prs: readonly Pr[];
  readonly suite: Suite;
  readonly landingPerPr: number;
  /** When someone else pushes to the branch. */
  readonly pushes: readonly number[];
}

/** The time limit of a policy that has a fixed one. */
export const TIMEOUT = 6;

const [PEOPLE, BOTS] = [16, 2];
const DAY = { length: 16, pace: 2.7 };
const NIGHT = { length: 32, pace: 0.15 };

export function scenario(workload: Workload, seed: number): Scenario {
  const { k, trouble } = workload;
  const [arrivals, runs, extras] = [random(2 * seed), random(2 * seed + 1), random(-seed)];
  let steady = 0;
  const prs = Array.from({ length: workload.prs }, (_, index): Pr => {
    steady += gap(arrivals) / workload.rate;
    const isBot = extras() < 0.2;
    const bad = arrivals() < (trouble !== 'bots' ? workload.bad : isBot ? 0.25 : 0.02);
    return {
      id: index + 1,
      at: trouble === 'day-and-night' ? byDayAndNight(steady) : steady,
      author: isBot ? `bot-${Math.floor(extras(0, BOTS))}` : `person-${Math.floor(extras(0, PEOPLE))}`,
      bad,
      hangs: trouble === 'hangs' && bad && extras() < 0.4,
      flakiness: trouble === 'new-flakes' && extras() < 0.02 ? extras(0.3, 0.5) : 0,
    };
  });
  const end = prs.at(-1)!.at;
  return {
    k,
    prs,
    suite: createSuite(workload, trouble === 'outages' ? outagesUntil(end, extras) : [], runs),
    landingPerPr: trouble === 'slow-landing' ? 0.05 : 0,
    pushes: trouble === 'outside-pushes' ? pushesUntil(end, extras) : [],
  };
}

/** Moves a time of steady traffic to where as many PRs have come. The mean rate stays the same. */
function byDayAndNight(steady: number): number {
  const [cycle, byDay] = [DAY.length + NIGHT.length, DAY.length * DAY.pace];
  const part = steady % cycle;
  return steady - part + (part < byDay ? part / DAY.pace : DAY.length + (part - byDay) / NIGHT.pace);
}

function outagesUntil(end: number, draw: Random) {
  const outages = [];
  for (let from = draw(12.5, 37.5); from < end; from += draw(12.5, 37.5))
    outages.push({ from, to: from + draw(2.5, 7.5), chance: draw(0.5, 1) });
  return outages;
}

function pushesUntil(end: number, draw: Random) {
  const pushes = [];
  for (let at = 4 * gap(draw); at < end; at += 4 * gap(draw)) pushes.push(at);
  return pushes;
}
