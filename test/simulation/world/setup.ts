import type { LaneConfig } from '../../../src/domain/settings.ts';
import { POLICY } from '../../support/sim/world.ts';
import type { Dice } from './dice.ts';
import { LAYOUTS } from './layouts.ts';

/** Each fault's chance, at each place where it could strike, in a history that has it. */
export const FAULT_RATES = {
  'crash at a call': 0.002,
  'crash at a commit': 0.004,
  'crash at a write': 0.12,
  'failed commit': 0.01,
  'slow call': 0.01,
  'failed call': 0.01,
  'lost request': 0.08,
  'lost reply': 0.1,
  'late write': 0.1,
  'very late write': 0.04,
  'rejected push': 0.06,
  'busy forge': 0.25,
  'refused merge': 0.15,
  'wrong merge': 0.08,
  'replaced message': 0.3,
  'resolver fails': 0.15,
  'lagging API': 0.4,
  'unknown mergeability': 0.3,
  'missing head': 0.03,
  flake: 0.12,
  'gate error': 0.2,
  'gate timeout': 0.04,
  'slower suite': 0.02,
  'wrong names': 0.2,
  'lying probe': 0.3,
  'check never starts': 0.06,
  'authorizer says no': 0.35,
  'authorizer is silent': 0.1,
  'authorizer is gone': 0.3,
};
export type Fault = keyof typeof FAULT_RATES;

export const RESOLVE_RULES: LaneConfig['resolve'] = [
  { paths: ['changelog'], kind: 'union' },
  { paths: ['lock'], kind: 'run', command: 'relock' },
];

export interface ForgeSetup {
  reviews: boolean;
  dismissesReviews: boolean;
  requiredChecks: boolean;
  upToDate: boolean;
  upToDateReadable: boolean;
  /** A PR whose head reaches its target shows as merged. */
  marksMerged: boolean;
  /** It gives the same answer for a conflict as while it is still checking. */
  hidesConflicts: boolean;
  /** It lands a batch PR of squashed rows as copies, and not by fast-forward. */
  rebases: boolean;
  /** Its record shows whether a head came before a label. */
  ordersLabels: boolean;
}

export interface SuiteSetup {
  /** What a red run names: every failure, the first, none, one name for all, or a new name each time. */
  names: 'all' | 'first' | 'none' | 'shared' | 'random';
  probe: 'none' | 'honest' | 'names nothing' | 'always green' | 'always red';
  timeout: number | 'auto';
  /** Some broken tests hang. */
  hangs: boolean;
  /** The lengths of the green runs before the history. */
  greensMs: number[];
}

export const PLAIN_SUITE: SuiteSetup = {
  names: 'all',
  probe: 'none',
  timeout: 240_000,
  hangs: false,
  greensMs: [],
};

export interface LaneSetup {
  suite: SuiteSetup;
  policy: LaneConfig;
  /** Null: plain git. */
  forge: ForgeSetup | null;
  gate: 'scripted' | 'checks';
  layout: keyof typeof LAYOUTS;
}

export interface Setup {
  k: number;
  lanes: LaneSetup[];
  faults: Partial<Record<Fault, number>>;
  controlPlane: boolean;
  /** Under `run` the process ends as soon as its lane has settled. */
  mode: 'serve' | 'run';
}

export interface Forced {
  strategy?: LaneConfig['strategy'] | undefined;
  k?: number | undefined;
  layout?: LaneSetup['layout'] | undefined;
}

/** Each history has only some of the faults, so that no frequent one keeps a rare one from showing. */
export function drawSetup(dice: Dice, forced: Forced): Setup {
  const k = dice.between(1, 8);
  const share = dice.pick([0, 0.1, 0.3, 0.3, 0.6]);
  return {
    k: forced.k ?? k,
    lanes: (dice.chance(0.15) ? ['app', 'lib'] : ['app']).map((name) => drawLane(dice, name, forced)),
    faults: Object.fromEntries(Object.entries(FAULT_RATES).filter(() => dice.chance(share))),
    controlPlane: dice.chance(0.8),
    mode: dice.chance(0.2) ? 'run' : 'serve',
  };
}

function drawLane(dice: Dice, name: string, forced: Forced): LaneSetup {
  const hosted = dice.chance(0.7);
  const strategy = dice.pick(['adaptive', 'adaptive', 'bisect', 'bisect', 'serialized'] as const);
  const landing = dice.pick(
    hosted ? (['auto', 'per_pr', 'batch_pr', 'push'] as const) : (['auto', 'push'] as const),
  );
  const guarded = (probability: number) => landing !== 'push' && dice.chance(probability);
  const forge = {
    reviews: dice.chance(0.6),
    dismissesReviews: guarded(0.3),
    requiredChecks: guarded(0.5),
    upToDate: guarded(0.25),
    upToDateReadable: dice.chance(0.5),
    marksMerged: dice.chance(0.7),
    hidesConflicts: dice.chance(0.3),
    rebases: dice.chance(0.5),
    ordersLabels: dice.chance(0.6),
  };
  const label = hosted && dice.chance(0.25) ? 'lane' : null;
  const drawn = dice.pick([
    'plain',
    'plain',
    'plain',
    'plain',
    'named',
    'named',
    'named',
    'ungated',
  ] as const);
  const layout = forced.layout ?? drawn;
  return {
    layout,
    suite: {
      names: dice.pick(['all', 'all', 'all', 'first', 'none', 'shared', 'random'] as const),
      probe: dice.chance(0.5)
        ? 'none'
        : dice.pick(['honest', 'honest', 'honest', 'names nothing', 'always green', 'always red'] as const),
      timeout: dice.chance(0.4) ? 'auto' : PLAIN_SUITE.timeout,
      hangs: dice.chance(0.4),
      greensMs: Array.from({ length: dice.chance(0.8) ? 12 : 0 }, () => dice.between(4000, 25_000)),
    },
    forge: hosted ? forge : null,
    gate: hosted && dice.chance(0.3) ? 'checks' : 'scripted',
    policy: {
      ...POLICY,
      ...LAYOUTS[layout],
      name,
      landing,
      strategy: forced.strategy ?? strategy,
      mergeMethod: dice.pick(['merge', 'squash'] as const),
      resolve: dice.chance(0.7) ? RESOLVE_RULES : [],
      branch: dice.chance(0.8) ? 'main' : null,
      batchSize: dice.pick([1, 2, 3, 5, 8, 32, 32]),
      landingTimeoutMs: dice.pick([2, 5]) * 60_000,
      pollIntervalMs: dice.pick([30_000, 60_000]),
      label,
      followHead: label !== null && dice.chance(0.4),
      urgentLabel: label && 'hotfix',
      commentCommands: hosted && dice.chance(0.2),
      statusComment: hosted && dice.chance(0.2),
      onConflict: dice.chance(0.3) ? 'stop' : 'skip',
      onFailure: dice.chance(0.1) ? 'pause' : 'continue',
      postStatus: hosted && dice.chance(0.2),
      flakeIssues: hosted && dice.chance(0.2),
    },
  };
}
