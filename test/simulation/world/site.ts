import type { CommitSha, PrId, TreeHash } from '../../../src/domain/ids.ts';
import { Graph } from '../../support/sim/graph.ts';
import type { Fact, Shown, Write } from './journal.ts';
import type { Fault, LaneSetup } from './setup.ts';
import { inputsOf } from '../../support/sim/repository.ts';
import { LAYOUTS } from './layouts.ts';
import { Suite } from './suite.ts';
import type { World } from './world.ts';

export const OUTAGES = [
  'remote',
  'token',
  'rate limit',
  'suite',
  'runner',
  'disk',
  'rules',
  'freeze',
  'comments',
  'store',
] as const;
export type Outage = (typeof OUTAGES)[number];

export interface PullRecord {
  pr: PrId;
  branch: string;
  head: CommitSha;
  target: string;
  state: 'open' | 'closed' | 'merged';
  fork: boolean;
  draft: boolean;
  approved: boolean;
  labels: Set<string>;
  labelling: { id: string; mayMerge: boolean; heads: CommitSha[] } | null;
  heads: CommitSha[];
  /** The head that the API goes on showing for a while. */
  lag: { head: CommitSha; untilMs: number } | null;
  unknownUntilMs: number;
  alwaysRefused: boolean;
  openedByLane: boolean;
  dependsOn: number[];
  /** It has had the urgent label. */
  wasUrgent?: boolean;
}

export interface CommentRecord {
  id: string;
  pr: number;
  line: string;
  createdAtMs: number;
  edited: boolean;
  mayMerge: boolean;
  /** The PR's head when it was written. */
  head: CommitSha;
}

/** One lane's repository and its PRs, as they really are. */
export class Site {
  readonly world: World;
  readonly setup: LaneSetup;
  readonly name: string;
  readonly graph = new Graph();
  readonly inputs = inputsOf(this.graph, (gate, path) => LAYOUTS[this.setup.layout].gets(gate, path));
  readonly suite = new Suite(this);
  readonly branches = new Map([
    ['main', this.graph.root],
    ['release', this.graph.root],
  ]);
  readonly pulls = new Map<PrId, PullRecord>();
  readonly comments: CommentRecord[] = [];
  readonly statusComments = new Map<PrId, string>();
  readonly outages = new Set<Outage>();
  readonly savedResolutions = new Map<string, TreeHash>();
  /** The commits in the lane's mirror, one bit each. */
  mirrored = 0n;

  constructor(world: World, setup: LaneSetup) {
    this.world = world;
    this.setup = setup;
    this.name = setup.policy.name;
  }

  get tip() {
    return this.branches.get('main') as CommitSha;
  }

  note(fact: Fact) {
    this.world.note(this.name, fact);
  }

  strikes(fault: Fault) {
    return this.world.strikes(fault, this.name);
  }

  /** Returns a function that ends it. An outage of that kind that is under way just goes on. */
  beginOutage(outage: Outage) {
    if (this.outages.has(outage)) return () => {};
    const { world } = this;
    const isShared = outage === 'store';
    const note = (fact: Fact) => world.note(isShared ? null : this.name, fact);
    this.outages.add(outage);
    if (isShared) world.storeOutages += 1;
    note({ kind: 'fault', what: `${outage} outage` });
    return () => {
      this.outages.delete(outage);
      if (isShared) world.storeOutages -= 1;
      note({ kind: 'outage over', what: `${outage} outage` });
    };
  }

  /** Why the server's hooks would not let this commit onto the branch. Null if they would. */
  hookObjection(branch: string, commit: CommitSha) {
    const brings = (path: string) =>
      this.graph.holds(this.treeOf(commit), path) && !this.graph.holds(this.treeOf(this.tip), path);
    if (brings('banned') && (branch === 'main' || branch.startsWith('lane/')))
      return 'a hook found a banned file';
    if (branch !== 'main') return null;
    return brings('secret')
      ? 'a hook found a secret'
      : this.outages.has('freeze')
        ? 'the branch is frozen'
        : null;
  }

  treeOf(commit: CommitSha) {
    return this.graph.node(commit).tree;
  }

  open(head: CommitSha, traits: Partial<PullRecord> = {}) {
    const number = this.pulls.size + 1;
    const branch = traits.branch ?? `pr-${number}`;
    const pull: PullRecord = {
      pr: this.setup.forge ? number : branch,
      branch,
      head,
      target: 'main',
      state: 'open',
      fork: false,
      draft: false,
      approved: true,
      labels: new Set(),
      labelling: null,
      heads: [head],
      lag: null,
      unknownUntilMs: 0,
      alwaysRefused: false,
      openedByLane: false,
      dependsOn: [],
      ...traits,
    };
    if (!traits.branch) this.move(branch, head);
    this.pulls.set(pull.pr, pull);
    this.suite.lint(head);
    return pull;
  }

  move(branch: string, to: CommitSha | null, write: Write | null = null) {
    if (to === null) this.branches.delete(branch);
    else this.branches.set(branch, to);
    this.note({ kind: 'moved', branch, to, write });
    if (to !== null && branch.includes('/gate-')) this.suite.startJob(to, /^lane\/(\w)\//.exec(branch)?.[1]);
    for (const pull of this.pulls.values()) {
      if (pull.state !== 'open') continue;
      if (pull.branch === branch) {
        if (to === null) pull.state = 'closed';
        else this.#headMoved(pull, to);
      } else if (pull.target === branch && to !== null) this.#targetMoved(pull, to);
    }
  }

  /** What the forge's own rules have against a merge. It knows nothing of the hold label. */
  unmetRules(pull: PullRecord, head = pull.head) {
    const { forge } = this.setup;
    const unmet: Shown['unmet'] = [];
    if (pull.draft) unmet.push('draft');
    if (forge?.reviews && !pull.approved) unmet.push('review');
    if (forge?.requiredChecks && this.suite.lint(head) !== 'passed') unmet.push('checks');
    return unmet;
  }

  show(pull: PullRecord): Shown {
    const nowMs = this.world.clock.nowMs();
    const head = pull.lag && nowMs < pull.lag.untilMs ? pull.lag.head : pull.head;
    const unmet = this.unmetRules(pull, head);
    if (pull.labels.has('hold')) unmet.push('hold');
    if (nowMs < pull.unknownUntilMs) unmet.push('unknown');
    return { pr: pull.pr, head, target: pull.target, open: pull.state === 'open', unmet };
  }

  #headMoved(pull: PullRecord, head: CommitSha) {
    const { world } = this;
    const { forge } = this.setup;
    if (forge && !pull.fork && this.strikes('lagging API')) {
      pull.lag = { head: this.show(pull).head, untilMs: world.clock.nowMs() + this.#aMomentMs() };
    }
    pull.head = head;
    pull.heads.push(head);
    this.suite.lint(head);
    if (!forge?.dismissesReviews || !pull.approved) return;
    pull.approved = false;
    world.later(world.dice.between(1000, 60_000), () => {
      pull.approved = true;
    });
  }

  #targetMoved(pull: PullRecord, tip: CommitSha) {
    const { forge } = this.setup;
    if (forge?.marksMerged && this.graph.descendsFrom(tip, pull.head)) pull.state = 'merged';
    else if (forge && this.strikes('unknown mergeability')) {
      pull.unknownUntilMs = this.world.clock.nowMs() + this.#aMomentMs();
    }
  }

  #aMomentMs() {
    const { dice } = this.world;
    return dice.between(200, dice.chance(0.85) ? 4000 : 45_000);
  }
}
