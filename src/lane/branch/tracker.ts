import assert from 'node:assert/strict';
import { asSeen, type Built } from '../../domain/candidates.ts';
import type { Commit } from '../../domain/commits.ts';
import type { GateName } from '../../domain/inputs.ts';
import { chooseLanding, type Landing, type LandingConfig } from '../../domain/landing-mode.ts';
import type { BranchRules } from '../../domain/pulls.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Rules } from '../../ports/forge.ts';
import type { Remote } from '../../ports/repository.ts';
import type { Gates, Hashed } from '../evidence/gates.ts';
import type { LockHeld } from './lock.ts';

export type Tip = Hashed<Commit>;

interface Deps {
  readonly config: LandingConfig & Pick<LaneConfig, 'branch'>;
  readonly remote: Pick<Remote, 'defaultBranch' | 'checkPushable'>;
  /** Null on plain git. */
  readonly rules: Rules | null;
  readonly gates: Gates;
  readonly changed: () => void;
}

/** The branch's name, tip and rules, as this process last read them. None of it is stored. */
export class BranchTracker {
  readonly #deps: Deps;
  #name: string | null;
  #tip: Tip | null = null;
  #firstTip: Tip | null = null;
  #epoch = 0;
  /** For each gate, the last epoch that changed its inputs. */
  readonly #epochs = new Map<GateName, number>();
  #rules: BranchRules | null = null;
  /** The forge applied an up-to-date rule that may be unreadable. A restart forgets this, in case the rule is gone. */
  #refusedAsBehind = false;
  #pushChecked = false;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#name = deps.config.branch;
  }

  get name(): string | null {
    return this.#name;
  }

  get tip(): Tip | null {
    return this.#tip;
  }

  /** For the steps that come after a refresh. */
  get current(): { readonly name: string; readonly tip: Tip; readonly landing: Landing } {
    assert(this.#name !== null && this.#tip, 'the branch has not been fetched');
    return { name: this.#name, tip: this.#tip, landing: this.landing };
  }

  /** Goes up whenever the branch moves in a way that the lane did not plan. */
  get epoch(): number {
    return this.#epoch;
  }

  get awaitsRules(): boolean {
    return this.#deps.rules !== null && this.#rules === null;
  }

  get landing(): Landing {
    return this.landingUnder(this.#rules);
  }

  landingUnder(rules: BranchRules | null): Landing {
    return chooseLanding(this.#deps.config, rules, this.#refusedAsBehind);
  }

  /** Why a candidate is of no more use. Null if it is. One that is only for a gate to test outlasts a move elsewhere. */
  whyOutdated({ epoch, digest, scope }: Omit<Built, 'candidate'>): string | null {
    const { gates } = this.#deps;
    if (epoch < (scope ? (this.#epochs.get(scope.gate) ?? 0) : this.#epoch)) return `${this.#name} moved`;
    const current = scope ? gates.named(scope.gate).certificates : gates;
    return digest === current.digest ? null : `${this.#name} now requires other checks`;
  }

  /** For a resumed run: whether the branch had gone another way, and not by a landing, when it was first read. */
  movedAwayFrom(built: Pick<Built, 'candidate' | 'scope'>): boolean {
    const gate = this.#deps.gates.named(built.scope?.gate);
    const first = this.#firstTip?.inputs(gate.name);
    if (first === undefined || gate.certificates.get(first)) return false;
    const { tree, steps } = asSeen(built);
    return tree !== first && steps.every(({ treeBefore }) => treeBefore !== first);
  }

  async resolveName(): Promise<string> {
    this.#name ??= await this.#deps.remote.defaultBranch();
    return this.#name;
  }

  async readRules(_lock: LockHeld): Promise<void> {
    const { remote, rules, gates, changed } = this.#deps;
    const name = await this.resolveName();
    if (rules) {
      const read = await rules.read(name);
      for (const { certificates } of gates.all) certificates.setRequiredChecks(read.requiredChecks);
      if (read.upToDate === false && this.#rules?.upToDate !== false) this.#refusedAsBehind = false;
      this.#rules = read;
      changed();
    } else if (!this.#pushChecked) {
      await remote.checkPushable(name);
      this.#pushChecked = true;
    }
  }

  moveTo(_lock: LockHeld, tip: Tip, { planned }: { planned: boolean }): void {
    this.#firstTip ??= tip;
    if (!planned && this.#tip) {
      this.#epoch += 1;
      for (const { name } of this.#deps.gates.all)
        if (tip.inputs(name) !== this.#tip?.inputs(name)) this.#epochs.set(name, this.#epoch);
    }
    this.#tip = tip;
    this.#deps.changed();
  }

  noteRefusedAsBehind(): void {
    this.#refusedAsBehind = true;
  }
}
