/** Time is in units of one average gate run. */
export interface Workload {
  readonly name: string;
  readonly prs: number;
  /** Poisson arrivals per unit. Infinity: all at once. */
  readonly rate: number;
  readonly bad: number;
  readonly flake: number;
  readonly k: number;
  readonly trouble?: Trouble;
}

export const WORKLOADS: readonly Workload[] = [
  { name: 'quiet', prs: 1000, rate: 0.5, bad: 0.05, flake: 0.02, k: 1 },
  { name: 'busy', prs: 1000, rate: 1.5, bad: 0.05, flake: 0.02, k: 1 },
  { name: 'fleet', prs: 1000, rate: 4, bad: 0.05, flake: 0.02, k: 4 },
  { name: 'flaky', prs: 1000, rate: 3, bad: 0.02, flake: 0.15, k: 4 },
  { name: 'rough', prs: 1000, rate: 2, bad: 0.2, flake: 0.02, k: 4 },
  { name: 'burst', prs: 200, rate: Infinity, bad: 0.05, flake: 0.02, k: 1 },
  { name: 'burst4', prs: 200, rate: Infinity, bad: 0.05, flake: 0.02, k: 4 },
];

/** docs/benchmarks.md defines each. */
const TROUBLES = [
  'hangs',
  'new-flakes',
  'outages',
  'fail-fast',
  'slow-landing',
  'bots',
  'day-and-night',
  'outside-pushes',
] as const;
export type Trouble = (typeof TROUBLES)[number];

export const TROUBLED_WORKLOADS: readonly Workload[] = TROUBLES.flatMap((trouble) =>
  WORKLOADS.slice(0, 3).map((plain) => ({ ...plain, name: `${plain.name}+${trouble}`, trouble })),
);

/** Other rates and other k, to show that one setting is not fitted to the seven above. */
export const OTHER_WORKLOADS: readonly Workload[] = [
  { name: 'clean', prs: 1000, rate: 6, bad: 0.005, flake: 0.005, k: 2 },
  { name: 'pair', prs: 1000, rate: 1.5, bad: 0.1, flake: 0.05, k: 2 },
  { name: 'shaky', prs: 1000, rate: 0.8, bad: 0.05, flake: 0.25, k: 1 },
  { name: 'roomy', prs: 1000, rate: 1, bad: 0.05, flake: 0.05, k: 8 },
  { name: 'wide', prs: 1000, rate: 12, bad: 0.04, flake: 0.03, k: 8 },
  { name: 'broken', prs: 1000, rate: 1, bad: 0.4, flake: 0.02, k: 3 },
  { name: 'burst8', prs: 300, rate: Infinity, bad: 0.1, flake: 0.05, k: 8 },
];
