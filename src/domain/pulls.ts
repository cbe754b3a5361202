import type { LaneFault } from './errors.ts';
import type { CommitSha, PrId } from './ids.ts';
import type { PullAuthor } from './people.ts';
import type { MergeMethodName } from './settings.ts';

/** The name of the status that the lane posts. It never counts in readiness. */
export const LANE_STATUS = 'merge-lane';

/** Whether the forge's own rules would let a PR merge. Being behind the base is reported apart. */
export type Readiness =
  | { readonly kind: 'ready' }
  /**
   * A person must act: a draft, a missing review, a failed required check, an unknown state. `showsInList`: the PR's
   * `revision` changes when they do, so it need not be read until then.
   */
  | { readonly kind: 'unmet'; readonly reason: string; readonly showsInList?: true }
  /** The forge says that it conflicts with its target. `otherwise`: how it stands by all the other rules. */
  | { readonly kind: 'conflict'; readonly reason: string; readonly otherwise: Readiness }
  /** A required check is running, or has not reported yet. `briefly`: the forge is only catching up. */
  | { readonly kind: 'pending'; readonly reason: string; readonly started: boolean; readonly briefly?: true }
  /** All else is met, but the forge has not worked out whether it can merge. */
  | { readonly kind: 'unknown'; readonly reason: string };

/** Where git finds a head. */
export interface HeadSource {
  readonly ref: string;
  /** A fork on the same host, where the forge keeps no ref for the PR in the lane's repository. */
  readonly url?: string;
}

/** A PR as a list shows it. */
export interface PullSummary {
  readonly pr: PrId;
  readonly head: CommitSha;
  readonly target: string;
  /** Its own branch; null if that is in a fork, even a deleted one. */
  readonly branch: string | null;
  readonly labels: readonly string[];
}

/** What people know a PR by. All of it is null on plain git. */
export interface PullDetails {
  readonly title: string | null;
  /** Null for an account that is gone. A list may leave out the address. */
  readonly author: PullAuthor | null;
  /** Its web page. */
  readonly url: string | null;
}

export interface ListedPull extends PullSummary, PullDetails {
  /**
   * Changes with the PR's reviews, draft state and description, and may change for other reasons. A second change
   * within a second or two of the first may not show.
   */
  readonly revision: string;
}

export interface Pull extends PullSummary, PullDetails {
  readonly state: 'open' | 'merged' | 'closed';
  /** Its description. */
  readonly body: string;
  /** What follows each `Depends-On:` in the whole description, outside quotes, code and HTML comments. */
  readonly dependsOn: readonly string[];
  readonly source: HeadSource;
  readonly readiness: Readiness;
  /** The forge says that it must be brought up to date before it can merge. */
  readonly behind: boolean;
  /** It is part of a stack that the forge manages, so merging it would merge others too. */
  readonly inForgeStack: boolean;
}

export interface Obstacle {
  readonly reason: string;
  readonly remedy: string;
}

/** For each thing that a token may not do, the right that it lacks, in the forge's words. */
export interface MissingRights {
  readonly merge?: string;
  /** To open, label and comment on PRs. */
  readonly pulls?: string;
  readonly statuses?: string;
}

/** `linear` puts the PR's own commits on the target with no merge commit: by fast-forward, or else as copies. */
export type ForgeMethod = MergeMethodName | 'linear';

export interface MergeOptions {
  readonly method: ForgeMethod;
  /** For the commit that the forge makes. Null: the forge's own. */
  readonly message: string | null;
}

/** What a branch asks of each commit, as far as the token can read it. */
export interface CommitRules {
  readonly signature: boolean;
  readonly signOff: boolean;
  /** The committer must have an account on the forge, or be whoever pushes. */
  readonly knownCommitter: boolean;
  readonly patterns: readonly CommitPattern[];
}

export interface CommitPattern {
  readonly of: 'message' | 'author email' | 'committer email';
  /** For people, such as `must start with "feat"`. */
  readonly demand: string;
  /** Null if the lane cannot evaluate the forge's pattern. */
  accepts(text: string): boolean | null;
}

export interface ApprovalRules {
  /** Whether a PR needs any approval. Null where the token cannot read that. */
  readonly required: boolean | null;
  /** Whether an approval still counts after a push. Null where the token cannot read that. */
  readonly survivesPush: boolean | null;
  /** What the forge calls the setting that would end that. */
  readonly setting: string;
}

export interface BranchRules {
  readonly protected: boolean;
  /** Names, or patterns with `*`, of the checks that a PR must pass. */
  readonly requiredChecks: readonly string[];
  /** Whether PRs must be up to date; null where the token cannot read that rule. */
  readonly upToDate: boolean | null;
  /** What the forge calls that rule. */
  readonly upToDateSetting: string;
  /** Why the lane must leave the branch alone, such as the forge's own merge queue. */
  readonly obstacle: Obstacle | null;
  /** The methods that the branch does not allow, each with the forge's setting that would. */
  readonly forbidden: Partial<Record<ForgeMethod, Obstacle>>;
  /** An obstacle that the forge hints at, and that only a merge call would prove. */
  readonly likelyObstacle?: Obstacle;
  /** Every commit must be signed. The forge signs those that it makes; the lane needs a key. */
  readonly signedCommits?: boolean;
  /** The forge's verdict on a PR does not show whether its required checks passed, so the token must read them. */
  readonly mustReadChecks?: boolean;
}

export type MergeOutcome =
  /** `commit` is null where the forge does not name it; git is asked in any case. */
  | { readonly kind: 'merged'; readonly commit: CommitSha | null }
  | { readonly kind: 'head-moved' }
  | { readonly kind: 'behind'; readonly reason: string }
  /** Nothing was merged, and the same call may work in a moment. `fault`: the cause is not this PR. */
  | { readonly kind: 'busy'; readonly reason: string; readonly fault?: LaneFault }
  /** `forItsChanges`: the forge says that the cause is what this PR changes. Any other refusal may meet every PR. */
  | { readonly kind: 'refused'; readonly reason: string; readonly forItsChanges?: true }
  /** The reply was lost or the forge is still at it. The merge may yet happen: never send it again blindly. */
  | { readonly kind: 'unconfirmed'; readonly reason: string };

/** The latest result of one check. Two checks may share a name. */
export interface Check {
  readonly name: string;
  /** `aborted`: cancelled or broken, so it says nothing about the code. Unknown states are `pending`. */
  readonly state: 'pending' | 'passed' | 'failed' | 'skipped' | 'aborted';
  readonly summary: string;
  readonly url: string | null;
}

/** Who set a label or wrote a comment, and what that can vouch for. */
export interface Requester {
  /** The account's login, which no other account can take. A GitHub App's ends in `[bot]`. */
  readonly by: string;
  readonly mayMerge: boolean;
  /**
   * Whether the forge's own record shows that this head was the PR's before the request; null where
   * it keeps no such record. Commit dates are the author's to choose, and never count.
   */
  readonly headCameFirst: boolean | null;
}

/** The last time that a label was put on a PR. */
export interface Labelling extends Requester {
  /** Differs each time the label is set again. */
  readonly id: string;
}

/** A comment on a PR that holds a command for the lane. */
export interface CommandComment {
  /** Unique within its PR. */
  readonly id: string;
  readonly pr: number;
  /** As in `Requester.by`. */
  readonly by: string;
  /** By the forge's clock. */
  readonly createdAtMs: number;
  /** Others than its author can edit a comment, so its text then proves nothing. */
  readonly edited: boolean;
  /** Each line of its own that starts with `/lane`, outside quotes, lists, code and HTML. */
  readonly lines: readonly string[];
}

export interface Commenter extends Requester {
  /** Of the repository. */
  readonly isAdmin: boolean;
  /** Of the PR. */
  readonly isAuthor: boolean;
}

/** What a webhook suggests reading. None of it is believed. */
export interface Hint {
  readonly about: 'pulls' | 'checks';
  /** The PR that it seems to be about, where that is known. */
  readonly pr: number | null;
}
