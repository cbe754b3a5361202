import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CommitSha } from '../../../src/domain/ids.ts';
import type { Check } from '../../../src/domain/pulls.ts';
import { commitFiles } from '../bare-repo.ts';
import { scratchDir } from '../basics.ts';
import { git } from '../origin.ts';
import { type MergeWay, writeMerge } from './fake-merges.ts';
import { initHosted } from './hosted-repo.ts';
import type { Person, Protection } from './world.ts';

export type Actor = Person | 'lane';

export const displayName = (actor: Actor) => `The ${actor}`;

/** `id` and `atMs` both rise with everything that happens on the forge. */
export interface Stamped {
  id: number;
  atMs: number;
}

export type PullEvent = Stamped &
  ({ kind: 'push'; head: CommitSha } | { kind: 'label' | 'unlabel'; label: string; by: Actor });

export interface FakeComment extends Stamped {
  by: Actor;
  body: string;
  edited?: Stamped;
  reactions?: (Stamped & { name: string })[];
}

export interface FakePull {
  number: number;
  title: string;
  body: string;
  author: Actor;
  state: 'open' | 'merged' | 'closed';
  draft: boolean;
  branch: string;
  target: string;
  head: CommitSha;
  fork: 'none' | 'present' | 'deleted';
  labels: string[];
  reviews: { by: string; state: 'approved' | 'changes' }[];
  /** Oldest first, beginning with the push that opened it. */
  events: PullEvent[];
  comments: FakeComment[];
  /** Oldest first. `indirect`: a comment or a review, and not a change of the PR itself. */
  changes: (Stamped & { indirect: boolean })[];
  mergeCommit: CommitSha | null;
}

export interface FakeCheck extends Stamped {
  commit: CommitSha;
  name: string;
  state: Check['state'];
  summary: string;
  url?: string | null;
  by: Actor;
}

export type FakeState = ReturnType<typeof createFakeState>;

/** What every fake forge keeps and does, apart from how its API words it. */
export function createFakeState(headRef: (pr: number) => string | null) {
  const dir = scratchDir();
  const path = join(dir, 'app.git');
  const forkPath = join(dir, 'fork.git');
  initHosted(path);
  const branches = new Map([['main', commitFiles(path, 'main', null, { README: 'hello\n' })]]);
  const memo = new Map<string, string | null>();
  let last = { id: 0, atMs: 0 };

  /** Git's answer about fixed commits, or null if it says no. */
  function ask(...args: string[]) {
    const key = args.join(' ');
    try {
      if (!memo.has(key)) memo.set(key, git(path, ...args));
    } catch (error) {
      if (error.status !== 1) throw error;
      memo.set(key, null);
    }
    return memo.get(key);
  }
  const contains = (tip: string, commit: string) => ask('merge-base', '--is-ancestor', commit, tip) !== null;
  const mergedTree = (tip: string, head: string) => ask('merge-tree', '--write-tree', tip, head);

  const state = {
    dir,
    path,
    forkPath,
    /** The tips of the repository's branches. */
    branches,
    token: newToken(),
    /** Null while `main` is not protected. */
    protection: null as Protection | null,
    pulls: new Map<number, FakePull>(),
    /** Oldest first. */
    checks: [] as FakeCheck[],
    issues: [] as { number: number; title: string; body: string; by: Actor; open: boolean }[],
    frozen: new Map<number, { reads: number; pull: FakePull }>(),
    hidden: new Map<number, number>(),
    lagging: new Set<number>(),
    mergedWrongly: new Set<number>(),

    /** How far the forge's clock is ahead of the real one. */
    aheadMs: 0,
    now: (): Stamped => ({ id: last.id, atMs: Math.max(Date.now() + state.aheadMs, last.atMs) }),
    stamp: (): Stamped => (last = { id: last.id + 1, atMs: Math.max(state.now().atMs, last.atMs + 1) }),
    touch: (pull: FakePull, { indirect = false } = {}) =>
      void pull.changes.push({ ...state.stamp(), indirect }),

    addComment(pull: FakePull, by: Actor, body: string) {
      pull.comments.push({ by, body, ...state.stamp() });
      state.touch(pull, { indirect: true });
      return pull.comments.at(-1);
    },
    editComment(pull: FakePull, comment: FakeComment, body: string) {
      state.touch(pull, { indirect: true });
      return Object.assign(comment, { body, edited: state.stamp() });
    },
    /** False if it was there already. */
    react(comment: FakeComment, name: string) {
      if (comment.reactions?.some((reaction) => reaction.name === name)) return false;
      comment.reactions = [...(comment.reactions ?? []), { name, ...state.stamp() }];
      return true;
    },

    nextNumber: () => state.pulls.size + state.issues.length + 1,

    /** One read of a PR by the lane, which may be stale. `checking`: its mergeability is not known yet. */
    view(pr: number) {
      const frozen = state.frozen.get(pr);
      const pull = frozen && frozen.reads-- > 0 ? frozen.pull : state.pulls.get(pr);
      const hiddenReads = state.hidden.get(pr) ?? 0;
      state.hidden.set(pr, hiddenReads - 1);
      return pull && { ...pull, checking: hiddenReads > 0 };
    },

    checksOn: (commit: string) => state.checks.filter((check) => check.commit === commit),
    setCheck(check: Omit<FakeCheck, keyof Stamped>) {
      state.checks = state.checks.filter((old) => old.commit !== check.commit || old.name !== check.name);
      state.checks.push({ ...check, ...state.stamp() });
      return state.checks.at(-1);
    },

    /** What stands between a PR and its merge. */
    obstacles(pull: FakePull) {
      const rules = (pull.target === 'main' && state.protection) || {};
      const tip = branches.get(pull.target);
      const passed = (name: string) => {
        const found = state.checksOn(pull.head).filter((check) => check.name === name);
        return found.length > 0 && found.every((check) => ['passed', 'skipped'].includes(check.state));
      };
      return {
        conflict: !tip || mergedTree(tip, pull.head) === null,
        behind: Boolean(rules.upToDate) && !contains(pull.head, tip),
        unapproved:
          pull.reviews.filter((review) => review.state === 'approved').length < (rules.reviews ?? 0),
        changesRequested: pull.reviews.some((review) => review.state === 'changes'),
        unmetChecks: (rules.checks ?? []).filter((name) => !passed(name)),
      };
    },

    addPull(fields: Pick<FakePull, 'branch' | 'target' | 'title'> & Partial<FakePull>) {
      const pull: FakePull = {
        number: state.nextNumber(),
        body: '',
        author: 'lane',
        state: 'open',
        draft: false,
        fork: 'none',
        labels: [],
        reviews: [],
        events: [],
        comments: [],
        changes: [],
        mergeCommit: null,
        head: branches.get(fields.branch),
        ...fields,
      };
      state.pulls.set(pull.number, pull);
      state.moveHead(pull, pull.head);
      return pull;
    },

    moveHead(pull: FakePull, head: CommitSha) {
      pull.head = head;
      pull.events.push({ kind: 'push', head, ...state.stamp() });
      state.touch(pull);
      if (pull.fork === 'present') git(path, 'fetch', '-q', forkPath, `refs/heads/${pull.branch}`);
      const ref = headRef(pull.number);
      if (ref && !state.lagging.has(pull.number)) git(path, 'update-ref', ref, head);
    },

    setLabel(pull: FakePull, label: string, by: Actor, on: boolean) {
      if (pull.labels.includes(label) === on) return;
      pull.labels = on ? [...pull.labels, label] : pull.labels.filter((name) => name !== label);
      pull.events.push({ kind: on ? 'label' : 'unlabel', label, by, ...state.stamp() });
      state.touch(pull);
    },

    isUpToDate: (pull: FakePull) => contains(pull.head, branches.get(pull.target)),

    /** Moves the target. It checks no rule: that is for each forge's API. */
    merge(pull: FakePull, how: MergeWay = { way: 'merge' }) {
      const tip = branches.get(pull.target);
      const base = state.mergedWrongly.has(pull.number) ? `${tip}^` : tip;
      const commit = writeMerge(
        { path, tip, head: pull.head, treeWith: (head) => mergedTree(base, head) },
        how.way === 'merge' ? { ...how, message: how.message ?? `Merge #${pull.number}` } : how,
      );
      git(path, 'update-ref', `refs/heads/${pull.target}`, commit, tip);
      Object.assign(pull, { state: 'merged', mergeCommit: commit });
      state.branchMoved(pull.target, commit as CommitSha);
      return pull.mergeCommit;
    },

    /** Whether a PR counts as merged once its head reaches its target by another way. */
    noticesIndirectMerges: true,

    branchMoved(branch: string, tip: CommitSha | undefined) {
      if (tip) branches.set(branch, tip);
      else branches.delete(branch);
      const open = [...state.pulls.values()].filter((pull) => pull.state === 'open');
      const landed = tip && open.some((pull) => pull.target === branch) ? ask('rev-list', tip) : '';
      for (const pull of open) {
        const own = pull.fork === 'none' && pull.branch === branch;
        if (!tip && (own || pull.target === branch)) pull.state = 'closed';
        else if (own) state.moveHead(pull, tip);
        else if (state.noticesIndirectMerges && pull.target === branch && landed.includes(pull.head)) {
          Object.assign(pull, { state: 'merged', mergeCommit: tip });
        }
      }
    },

    /** Catches up after a push through git. */
    refresh() {
      const lines = git(path, 'for-each-ref', '--format=%(refname:lstrip=2) %(objectname)', 'refs/heads');
      const now = new Map(lines.split('\n').map((line) => line.split(' ') as [string, CommitSha]));
      for (const name of new Set([...now.keys(), ...branches.keys()])) {
        if (now.get(name) !== branches.get(name)) state.branchMoved(name, now.get(name));
      }
    },

    protect(rules: Protection) {
      state.protection = rules;
      const hook = '#!/bin/sh\n[ "$1" != refs/heads/main ] || { echo "protected branch" >&2; exit 1; }\n';
      writeFileSync(join(path, 'hooks/update'), hook, { mode: 0o755 });
    },
  };
  return state;
}

export function newToken() {
  return randomBytes(20).toString('hex');
}
