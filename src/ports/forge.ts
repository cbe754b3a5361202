import type { CommitSha, PrId } from '../domain/ids.ts';
import type { Landing } from '../domain/landing-mode.ts';
import type {
  ApprovalRules,
  BranchRules,
  Check,
  CommandComment,
  Commenter,
  CommitRules,
  Labelling,
  ListedPull,
  MergeOptions,
  MergeOutcome,
  MissingRights,
  Obstacle,
  Pull,
} from '../domain/pulls.ts';

// Every call has a deadline, reads lists to their end, and throws a `LaneFault` when the forge cannot be
// used at all. No text that comes back holds a secret.

export interface Forge {
  /**
   * Fresh each time. A PR that does not exist is left out. On plain git, `branch` is every PR's target.
   *
   * `landing` is given for PRs that are waiting to land in that mode. A required check that has expired is then
   * started again. And since the forge judges a PR itself only under `per_pr`, in the other modes a rule that
   * cannot be read is taken to apply.
   */
  readPulls(prs: readonly PrId[], branch: string, landing?: Landing['mode']): Promise<Map<PrId, Pull>>;
  /** Null on plain git. */
  readonly host: PullHost | null;
}

export interface Pulls {
  listOpen(): Promise<ListedPull[]>;
  /** Opens a PR from a branch of the same repository, or finds the open one. */
  ensureOpen(pull: { branch: string; target: string; title: string; body: string }): Promise<number>;
  /** Closes a PR that is open, and leaves any other as it is. */
  ensureClosed(pr: number): Promise<void>;
  /** For a PR whose head has landed in `commit`. False if the forge cannot be made to show it as merged. */
  ensureMarkedMerged(pr: number, commit: CommitSha): Promise<boolean>;
}

export interface Rules {
  read(branch: string): Promise<BranchRules>;
  /** Only `doctor` asks, so it may cost calls that a poll could not afford. */
  readCommitRules(branch: string): Promise<CommitRules>;
  /** For `doctor` too. */
  readApprovalRules(branch: string): Promise<ApprovalRules>;
  /** Why the lane could not push its own commits to a new branch of this name, where the forge can tell. */
  obstacleToCreating?(branch: string, commits: { signed: boolean }): Promise<Obstacle | null>;
}

export interface Merges {
  /**
   * Sends at most one merge call: by that method, under all the forge's rules, deleting no branch. It throws
   * only when nothing can have been merged. Without a pin it merges whatever the head is.
   */
  merge(pr: number, pin: CommitSha | null, options: MergeOptions): Promise<MergeOutcome>;
}

export interface Checks {
  /** Every check on exactly this commit; none if the forge has never got it. A list that may be partial throws. */
  read(commit: CommitSha): Promise<Check[]>;
}

export interface Labels {
  /** Null if the forge has no record of it. The right to merge is that on `into`, or else on the PR's target. */
  lastSet(pull: { pr: number; head: CommitSha; into?: string }, label: string): Promise<Labelling | null>;
  ensureRemoved(pr: number, label: string): Promise<void>;
  /** For people, in Markdown: what else they must do on a forge where the label alone proves nothing. */
  howToSet?(label: string): string;
}

export interface Commands {
  /**
   * The comments with a command that were written since then, oldest first, but for the lane's own notices. It may give
   * older ones too, and those on PRs that are not open. `sinceMs` is by the forge's clock, and null asks only for the time.
   *
   * Where comments can be read only one PR at a time, a call reads a bounded number of `open`, starting with `first`.
   * `completeToMs`: this call and the earlier ones have given every such comment up to then.
   */
  since(
    sinceMs: number | null,
    pulls: { open: readonly ListedPull[]; first: readonly number[] },
  ): Promise<{ comments: CommandComment[]; completeToMs: number }>;
  /** The right to merge is that on `into`. Null if the comment or its author is gone. */
  commenter(comment: CommandComment, pull: { head: CommitSha; into: string }): Promise<Commenter | null>;
  /** A thumbs-up, or the forge's like. A comment that is gone needs none. */
  ensureReaction(comment: Pick<CommandComment, 'id' | 'pr'>): Promise<void>;
}

export interface Notices {
  /** The longest body that the forge takes, in characters. */
  readonly bodyLimit: number;
  /** How to name a PR of this repository in a comment, so that the forge links it. */
  mention(pr: number): string;
  /** The lane's one comment per PR and topic: written, or brought up to date. The body is Markdown. */
  ensureComment(note: { pr: number; topic: string; body: string }): Promise<void>;
  ensureStatus(status: {
    pr: number;
    commit: CommitSha;
    state: 'pending' | 'success' | 'failure';
    description: string;
    /** Where it links to. */
    url: string | null;
  }): Promise<void>;
  /** The lane's one open issue per topic: filed, or brought up to date. */
  ensureIssue(issue: { topic: string; title: string; body: string }): Promise<void>;
}

export interface Account {
  /** Whose token this is, whether it may write, and whether it could bypass the branch's rules. Null: not readable. */
  read(): Promise<{ name: string; mayWrite: boolean | null; admin: boolean | null; lacks?: MissingRights }>;
}

/** What a forge with real pull requests adds to git. */
export interface PullHost {
  readonly pulls: Pulls;
  readonly rules: Rules;
  readonly merges: Merges;
  readonly checks: Checks;
  readonly labels: Labels;
  readonly commands: Commands;
  readonly notices: Notices;
  readonly account: Account;
}
