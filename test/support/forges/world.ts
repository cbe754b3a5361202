import type { CommitSha, TreeHash } from '../../../src/domain/ids.ts';
import type { Check, ForgeMethod } from '../../../src/domain/pulls.ts';
import type { AccessSettings, ForgeName } from '../../../src/domain/settings.ts';
import type { Files } from '../origin.ts';
import type { Api } from './api.ts';

/** A maintainer may merge but is no admin. A stranger and a bot may comment and label, but not merge. */
export type Person = 'maintainer' | 'stranger' | 'admin' | 'bot';

export interface NewPull {
  /** Default: `topic-1`, `topic-2`, … */
  branch?: string;
  /** Default: one new file, named after the branch. */
  files?: Files;
  /** Default: `main`. Another PR's branch makes a stack. */
  target?: string;
  /** The branch that it starts from. Default: its target. */
  from?: string;
  /** Default: `Change <branch>`. */
  title?: string;
  body?: string;
  draft?: boolean;
  fork?: boolean;
}

export interface OpenedPull {
  pr: number;
  head: CommitSha;
  branch: string;
}

/** The rules of `main`. Any call of `protect` also forbids pushes to it. */
export interface Protection {
  reviews?: number;
  checks?: string[];
  /** On GitHub this has no effect unless `checks` are required too. */
  upToDate?: boolean;
  ownQueue?: boolean;
  /** On GitLab this is the fast-forward method, under which PRs must be up to date. */
  noMergeCommits?: boolean;
  /**
   * The methods that are allowed. Default: all, but for `linear` on GitLab, which has either that or `merge`. There
   * `linear` brings the fast-forward method, and without it a squash gets a merge commit on top.
   */
  methods?: ForgeMethod[];
}

export function allows(rules: Protection | null, method: ForgeMethod) {
  return !(method === 'merge' && rules?.noMergeCommits) && (rules?.methods?.includes(method) ?? true);
}

/** One repository on one forge, as the people around the lane use it. It is gone when the test ends. */
export interface ForgeWorld {
  readonly name: Exclude<ForgeName, 'git'>;
  /** What this forge has at all. */
  readonly has: { upToDate: boolean; ownQueue: boolean; labelOrder: boolean };
  /** For the lane. `access.repo` and `--forge` are enough; the token is in `access.tokenFile` and in `env`. */
  readonly access: AccessSettings;
  readonly env: Record<string, string>;
  readonly token: string;
  /** The bot's login, as the adapter reports it. */
  readonly botLogin: string;
  /** The lane's API calls, and the faults to inject into them. */
  readonly api: Api;

  open(pull?: NewPull): Promise<OpenedPull>;
  /** Adds a commit to a PR, or to a branch by name, whatever protects it. */
  push(to: number | string, files: Files): Promise<CommitSha>;
  approve(pr: number): Promise<void>;
  requestChanges(pr: number): Promise<void>;
  /** Dismisses every review. */
  dismiss(pr: number): Promise<void>;
  label(pr: number, name: string, by?: Person): Promise<void>;
  unlabel(pr: number, name: string): Promise<void>;
  /**
   * By default as a stranger. Returns its id, as the adapter gives it. A fork's PR is the stranger's. On the fakes, any
   * other is the maintainer's.
   */
  comment(pr: number, body: string, by?: Person | 'author'): Promise<string>;
  editComment(pr: number, id: string, body: string): Promise<void>;
  /** Replaces the description. */
  describe(pr: number, body: string): Promise<void>;
  /** A branch that does not exist is made at the tip of `main`. */
  retarget(pr: number, branch: string): Promise<void>;
  setDraft(pr: number, draft: boolean): Promise<void>;
  close(pr: number): Promise<void>;
  deleteFork(pr: number): Promise<void>;
  /** Replaces the rules. */
  protect(rules: Protection): Promise<void>;
  /** Replaces the result of that name. */
  postCheck(commit: CommitSha, name: string, state: Check['state'], summary?: string): Promise<void>;
  /** The next reads of this PR by the lane show it as it is now. */
  freeze(pr: number, reads: number): Promise<void>;
  /** The next reads of this PR say that the forge is still working out whether it can merge. */
  hideMergeability(pr: number, reads: number): Promise<void>;
  /** The lane's token stops working. Returns one that does, for the test to put in the token file. */
  expireToken(): Promise<string>;

  pull(pr: number): Promise<{ state: 'open' | 'merged' | 'closed'; head: CommitSha; labels: string[] }>;
  openPulls(): Promise<number[]>;
  /** Everyone's, oldest first. */
  comments(pr: number): Promise<string[]>;
  /** A thumbs-up or a like reads `+1`. */
  reactions(pr: number, id: string): Promise<string[]>;
  issues(): Promise<{ title: string; body: string }[]>;
  statuses(
    commit: CommitSha,
  ): Promise<{ name: string; state: Check['state']; summary: string; url: string | null }[]>;

  /** The forge's bare repository. Only read it. */
  readonly path: string;
  branches(): string[];
  tip(branch?: string): CommitSha;
  tree(revision?: string): TreeHash;
  files(revision?: string): string[];
  /** Every commit that `main` has pointed at, oldest first. */
  tips(): CommitSha[];
}

/** What no real forge can be asked to do. */
export interface FakeWorld extends ForgeWorld {
  /** That PR's merge commit gets the tree that it would have had before the last merge. */
  mergeFromOldBase(pr: number): void;
  /** From now on the PR's ref stays behind when its head moves. */
  lagRef(pr: number): void;
}
