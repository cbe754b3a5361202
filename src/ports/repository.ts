import type { Commit } from '../domain/commits.ts';
import type { CommitSha, TreeHash } from '../domain/ids.ts';
import type { GateName } from '../domain/inputs.ts';
import type { Person } from '../domain/people.ts';
import type { HeadSource } from '../domain/pulls.ts';
import type { ConflictingPath } from '../domain/resolution.ts';
import type { CandidateRefSettings } from '../domain/settings.ts';

/** A head to merge. */
export interface Incoming {
  readonly head: CommitSha;
  /** Heads that the other side holds only as squashed commits. They count as merged. */
  readonly squashed: readonly CommitSha[];
}

export type TreeMerge =
  | { readonly kind: 'clean'; readonly tree: TreeHash }
  /** `conflicts` is empty when the two histories are unrelated. */
  | { readonly kind: 'conflict'; readonly conflicts: readonly ConflictingPath[] };

/** The commit that is to bring a head. */
export interface Change {
  readonly head: CommitSha;
  /** The head is not to be a parent. */
  readonly squash: boolean;
  readonly message: string;
  /** Null: the committer. */
  readonly author: Person | null;
}

export interface NewCommit extends Omit<Change, 'squash'> {
  readonly tree: TreeHash;
  readonly parents: readonly CommitSha[];
}

export type Made = Pick<Commit, 'commit' | 'tree'>;

/** The lane's own copy of the repository. Nothing here reaches the network. */
export interface Repository {
  describe(commit: CommitSha): Promise<Commit>;
  /** Makes no commit. Throws a `CandidateFault` if git itself fails on the merge. */
  merge(into: CommitSha, incoming: Incoming): Promise<TreeMerge>;
  /** With the configured committer and signature, and dated by its parents and head. The same inputs give the same commit. */
  commit(commit: NewCommit): Promise<CommitSha>;
  /** A fast way to `merge` and `commit` each change on top of the last. It may stop anywhere, and does at a conflict. */
  commitWhileClean(tip: CommitSha, changes: readonly Change[]): Promise<Made[]>;
  /** The same tree and parents with an `Attempt: n` trailer. Attempt 1 is the commit itself. */
  attempt(commit: CommitSha, attempt: number): Promise<CommitSha>;
  /** Those of `heads` that are `tip` or its ancestors. Heads that were never fetched are left out. */
  containedIn(tip: CommitSha, heads: readonly CommitSha[]): Promise<Set<CommitSha>>;
  /** Every commit that `heads` have and `tip` has not. Heads that were never fetched are left out. */
  beyond(tip: CommitSha, heads: readonly CommitSha[]): Promise<ReadonlyMap<CommitSha, Commit>>;
  /** Who made the commit, for people to read. Git does not record who pushed it. */
  authorOf(commit: CommitSha): Promise<string>;
  /** Those of `heads` that are `ancestor` or descend from it. Heads that were never fetched are left out. */
  builtOn(ancestor: CommitSha, heads: readonly CommitSha[]): Promise<Set<CommitSha>>;
  /** Newest first, ending before `since` where that is met. */
  firstParents(tip: CommitSha, range: { limit: number; since?: CommitSha }): Promise<Commit[]>;
  /** The same, back to the newest commit that all of `forks` have. */
  firstParentsAfter(tip: CommitSha, forks: readonly CommitSha[]): Promise<Commit[]>;
  /** The paths that `head` changed since it forked from `base`. */
  changedPaths(base: CommitSha, head: CommitSha): Promise<string[]>;
  /** The files that `to` has and `from` has not. */
  addedPaths(from: CommitSha | TreeHash, to: TreeHash): Promise<string[]>;
  /** The commit that an abbreviated SHA names, if there is exactly one. */
  resolve(prefix: string): Promise<CommitSha | null>;
}

/** The hash of each gate's inputs in one tree: their paths, modes and content. */
export type InputHashes = (gate: GateName) => TreeHash;

/** The lane's trees, as its gates see them. */
export interface Inputs {
  /** A hash of the patterns. */
  readonly digest: string;
  hash(trees: readonly TreeHash[]): Promise<InputHashes[]>;
  /** Every path in the tree. A submodule's ends in a slash. */
  files(tree: TreeHash): Promise<string[]>;
}

export interface WantedHead {
  readonly head: CommitSha;
  readonly source: HeadSource;
}

export type PushOutcome =
  | { readonly kind: 'pushed' }
  /** The branch was not where it was expected. */
  | { readonly kind: 'stale' }
  /** A hook or a protection said no. */
  | { readonly kind: 'rejected'; readonly reason: string }
  /** The connection broke, so it may have happened. Sending it again is safe. */
  | { readonly kind: 'unconfirmed'; readonly reason: string };

/** The shared repository. Every call has a deadline, and throws a `LaneFault` if it cannot be reached. */
export interface Remote {
  defaultBranch(): Promise<string>;
  /** Throws a `LaneFault` if the branch could never be pushed to, as when it is checked out there. */
  checkPushable(branch: string): Promise<void>;
  /** The tips of those named branches that exist. */
  branches(names: readonly string[]): Promise<Map<string, CommitSha>>;
  /** Brings the branch and these heads into the repository. `missing`: the heads that could not be had. */
  fetch(branch: string, heads: readonly WantedHead[]): Promise<{ tip: Commit; missing: CommitSha[] }>;
  /**
   * One compare-and-swap, and only ever a fast-forward. A null `from` creates the branch, and a null `to`
   * deletes it. A branch that is already at `to` counts as pushed.
   */
  push(update: { branch: string; from: CommitSha | null; to: CommitSha | null }): Promise<PushOutcome>;
}

export interface Checkout {
  readonly path: string;
  /** All the git data that `git log` and the like need there. It holds no credential. Empty if there is no `.git`. */
  readonly gitData: readonly string[];
  /** Call it just before a run. What it returns, called after the run, saves the tracked files' times. */
  watchTimes(): Promise<(file: string) => Promise<void>>;
  /**
   * Gives each unchanged file the time saved in `file`, and every other a time later than that of `file` itself.
   * False if that cannot be done, and then nothing that the saving run built may be used.
   */
  restoreTimes(file: string): Promise<boolean>;
}

export interface Checkouts {
  /**
   * The slot's own folder, holding exactly this commit with its submodules and LFS content, and nothing that
   * an earlier run left. There, `origin/HEAD` and `origin/<the branch last fetched>` name `base`. Submodule and LFS
   * addresses are trusted only as `base` has them. Throws a `CandidateFault` when this commit can never be checked
   * out on this base, and a `LaneFault` for anything that may pass or is the lane's own.
   */
  prepare(
    request: { slot: number; commit: CommitSha; base: CommitSha },
    signal: AbortSignal,
  ): Promise<Checkout>;
  /** Removes the folders of the slots that are not in use, with all that runs left in them. */
  discard(isInUse: (slot: number) => boolean): Promise<void>;
}

/** Branches that the lane publishes for a while. It deletes no other. */
export interface CandidateRefs {
  /** Safe to repeat: one purpose and commit always give one branch name, which no other lane can share. */
  publish(purpose: 'gate' | 'batch', commit: CommitSha, settings?: CandidateRefSettings): Promise<string>;
  /** The branch has served. A deletion that fails is left for `sweep`, so this never throws. */
  release(branch: string): Promise<void>;
  /** The branches published for this purpose and not yet released, by this process or an earlier one. */
  held(purpose: 'gate' | 'batch'): string[];
  /** Deletes the released branches that are due. It never throws, and is silent when there are none. */
  sweep(): Promise<void>;
}
