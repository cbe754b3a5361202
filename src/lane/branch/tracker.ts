import assert from 'node:assert/strict';
import type { Commit } from '../../domain/commits.ts';
import { chooseLanding, type Landing, type LandingConfig } from '../../domain/landing-mode.ts';
import type { BranchRules } from '../../domain/pulls.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Rules } from '../../ports/forge.ts';
import type { Remote } from '../../ports/repository.ts';
import type { Certificates } from '../evidence/certificates.ts';
import type { LockHeld } from './lock.ts';

interface Deps {
  readonly config: LandingConfig & Pick<LaneConfig, 'branch'>;
  readonly remote: Pick<Remote, 'defaultBranch' | 'checkPushable'>;
  /** Null on plain git. */
  readonly rules: Rules | null;
  readonly certificates: Pick<Certificates, 'digest' | 'setRequiredChecks'>;
  readonly changed: () => void;
}

/** The branch's name, tip and rules, as this process last read them. None of it is stored. */
export class BranchTracker {
  readonly #deps: Deps;
  #name: string | null;
  #tip: Commit | null = null;
  #epoch = 0;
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

  get tip(): Commit | null {
    return this.#tip;
  }

  /** For the steps that come after a refresh. */
  get current(): { readonly name: string; readonly tip: Commit; readonly landing: Landing } {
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

  /** Why a candidate that was built in this epoch, for this gate, can no longer land. Null if it still can. */
  whyOutdated(built: { readonly epoch: number; readonly digest: string }): string | null {
    if (built.epoch !== this.#epoch) return `${this.#name} moved`;
    return built.digest === this.#deps.certificates.digest ? null : `${this.#name} now requires other checks`;
  }

  async resolveName(): Promise<string> {
    this.#name ??= await this.#deps.remote.defaultBranch();
    return this.#name;
  }

  async readRules(_lock: LockHeld): Promise<void> {
    const { remote, rules, certificates, changed } = this.#deps;
    const name = await this.resolveName();
    if (rules) {
      const read = await rules.read(name);
      certificates.setRequiredChecks(read.requiredChecks);
      if (read.upToDate === false && this.#rules?.upToDate !== false) this.#refusedAsBehind = false;
      this.#rules = read;
      changed();
    } else if (!this.#pushChecked) {
      await remote.checkPushable(name);
      this.#pushChecked = true;
    }
  }

  moveTo(_lock: LockHeld, tip: Commit, { planned }: { planned: boolean }): void {
    if (!planned) this.#epoch += 1;
    this.#tip = tip;
    this.#deps.changed();
  }

  noteRefusedAsBehind(): void {
    this.#refusedAsBehind = true;
  }
}
