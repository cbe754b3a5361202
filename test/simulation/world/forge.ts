import { LaneFault } from '../../../src/domain/errors.ts';
import type { CommitSha, TreeHash } from '../../../src/domain/ids.ts';
import type { ListedPull, MergeOutcome, Pull, Readiness } from '../../../src/domain/pulls.ts';
import type { Forge, PullHost } from '../../../src/ports/forge.ts';
import type { Shown, Write } from './journal.ts';
import type { ForgeSetup } from './setup.ts';
import type { PullRecord, Site } from './site.ts';
import type { Wire } from './wire.ts';

export function forgeOn(wire: Wire, setup: ForgeSetup): Forge {
  const { site } = wire;
  const read = (pull: PullRecord): Pull => {
    const shown = site.show(pull);
    site.note({ kind: 'read pull', shown, idleMs: wire.idleMs });
    return {
      ...summaryOf(site, pull),
      state: pull.state,
      body: '',
      dependsOn: pull.dependsOn.map((pr) => `#${pr}`),
      source: { ref: `refs/pull/${pull.pr}/head` },
      readiness: readinessOf(site, shown),
      behind: setup.upToDateReadable && isBehind(site, pull),
      inForgeStack: false,
    };
  };
  return {
    host: hostOn(wire, setup),
    readPulls: (prs) =>
      wire.request(
        'read pulls',
        () => new Map(prs.flatMap((pr) => site.pulls.get(pr) ?? []).map((pull) => [pull.pr, read(pull)])),
      ),
  };
}

function hostOn(wire: Wire, setup: ForgeSetup): PullHost {
  const { site } = wire;
  const pullOf = (pr: number) => site.pulls.get(pr) as PullRecord;
  const open = () => [...site.pulls.values()].filter((pull) => pull.state === 'open');
  const notice = ({ pr, topic, body }: { pr?: number; topic?: string; body?: string }) => {
    const before = site.statusComments.get(pr);
    return wire.request('notice', () => {
      if (site.outages.has('comments')) throw new LaneFault('remote', 'the forge takes no writes', 'Wait.');
      // No lane can know of a dead process's write that comes after its own, so that is not held against it.
      const isOvertaken = !wire.process.alive && site.statusComments.get(pr) !== before;
      if (topic === 'progress' && !isOvertaken) site.statusComments.set(pr, body);
    });
  };
  return {
    pulls: {
      listOpen: () => wire.request('list', () => open().map((pull) => summaryOf(site, pull))),
      ensureOpen: ({ branch }) =>
        wire.request('open', () =>
          Number((open().find((pull) => pull.branch === branch) ?? openBatchPull(site, branch)).pr),
        ),
      ensureClosed: (pr) =>
        wire.request('close', () => {
          if (pullOf(pr).state === 'open') pullOf(pr).state = 'closed';
        }),
      ensureMarkedMerged: (pr) => wire.request('mark merged', () => pullOf(pr).state === 'merged'),
    },
    rules: {
      readCommitRules: () => Promise.reject(new Error('only `doctor` asks')),
      readApprovalRules: () => Promise.reject(new Error('only `doctor` asks')),
      read: () =>
        wire.request('rules', () => ({
          protected: site.setup.policy.landing !== 'push',
          requiredChecks: setup.requiredChecks ? ['lint'] : [],
          upToDate: setup.upToDateReadable ? setup.upToDate : null,
          upToDateSetting: 'strict',
          forbidden: {},
          obstacle: site.outages.has('rules')
            ? { reason: 'the branch is locked', remedy: 'Unlock it.' }
            : null,
        })),
    },
    merges: {
      merge(pr, pin, { method, message }) {
        const write = { call: 'merge', pr, pin, method } as const;
        return wire.write(write, () => merge(site, pullOf(pr), write, message ?? `Merge ${pr}`), true);
      },
    },
    checks: { read: (commit) => wire.request('checks', () => site.suite.checksOn(commit)) },
    labels: {
      lastSet: ({ pr, head }) =>
        wire.request('labels', () => {
          const { labelling } = pullOf(pr);
          const headCameFirst = setup.ordersLabels ? (labelling?.heads.includes(head) ?? false) : null;
          return (
            labelling && { id: labelling.id, by: 'someone', mayMerge: labelling.mayMerge, headCameFirst }
          );
        }),
      ensureRemoved: (pr, label) =>
        wire.request('unlabel', () => {
          if (pullOf(pr).labels.delete(label)) site.note({ kind: 'withdrew', pr });
        }),
    },
    commands: {
      since: (sinceMs) =>
        wire.request('comments', () => ({
          comments: site.comments
            .filter(({ createdAtMs }) => sinceMs !== null && createdAtMs >= sinceMs)
            .map((comment) => ({ ...comment, by: 'someone', lines: [comment.line] })),
          completeToMs: site.world.clock.nowMs(),
        })),
      commenter: ({ id }, { head }) =>
        wire.request('commenter', () => {
          const { mayMerge, head: seen } = site.comments.find((comment) => comment.id === id)!;
          const headCameFirst = setup.ordersLabels ? head === seen : null;
          return { by: 'someone', mayMerge, isAdmin: false, isAuthor: false, headCameFirst };
        }),
      ensureReaction: notice,
    },
    notices: {
      bodyLimit: 60_000,
      mention: (pr) => `#${pr}`,
      ensureComment: notice,
      ensureStatus: notice,
      ensureIssue: notice,
    },
    account: { read: () => wire.request('account', () => ({ name: 'lane', mayWrite: true, admin: false })) },
  };
}

function summaryOf(site: Site, pull: PullRecord): ListedPull {
  const { pr, target, fork, branch, labels } = pull;
  const details = {
    title: branch,
    author: null,
    url: null,
    revision: `${pull.draft} ${pull.approved} ${pull.labelling?.id}`,
  };
  return {
    pr,
    head: site.show(pull).head,
    target,
    branch: fork ? null : branch,
    labels: [...labels],
    ...details,
  };
}

function readinessOf(site: Site, shown: Shown): Readiness {
  const otherwise = byRules(site, shown);
  if (site.graph.mergeTrees(site.branches.get(shown.target)!, shown.head).paths.length === 0)
    return otherwise;
  if (!site.setup.forge?.hidesConflicts) return { kind: 'conflict', reason: 'it has conflicts', otherwise };
  return otherwise.kind === 'ready' ? { kind: 'unknown', reason: 'the forge is still checking' } : otherwise;
}

function byRules(site: Site, { head, unmet }: Shown): Readiness {
  if (unmet.includes('draft')) return { kind: 'unmet', reason: 'it is a draft', showsInList: true };
  if (unmet.includes('review')) return { kind: 'unmet', reason: 'it needs a review', showsInList: true };
  if (unmet.includes('checks')) {
    const state = site.suite.lint(head);
    return state === 'failed'
      ? { kind: 'unmet', reason: 'lint failed' }
      : { kind: 'pending', reason: 'lint has not finished', started: state !== null };
  }
  if (unmet.includes('unknown')) return { kind: 'unknown', reason: 'the forge is still checking' };
  return { kind: 'ready' };
}

function isBehind(site: Site, pull: PullRecord) {
  return (
    !!site.setup.forge?.upToDate && pull.target === 'main' && !site.graph.descendsFrom(pull.head, site.tip)
  );
}

function openBatchPull(site: Site, branch: string) {
  const { world } = site;
  const pull = site.open(site.branches.get(branch) as CommitSha, {
    branch,
    approved: false,
    openedByLane: true,
  });
  world.later(world.dice.between(500, world.calm || world.dice.chance(0.9) ? 20_000 : 300_000), () => {
    pull.approved = true;
  });
  return pull;
}

function merge(
  site: Site,
  pull: PullRecord,
  write: Write & { call: 'merge' },
  message: string,
): MergeOutcome {
  const refused = (reason: string) => ({ kind: 'refused', reason }) as const;
  if (pull.state !== 'open') return refused('it is not open');
  if (write.pin !== null && write.pin !== pull.head) return { kind: 'head-moved' };
  if (site.unmetRules(pull).length > 0) return refused('the rules of the branch are not met');
  if (isBehind(site, pull)) return { kind: 'behind', reason: 'it is not up to date' };
  if (pull.alwaysRefused || site.strikes('refused merge')) return refused('a hook said no');
  const objection = site.hookObjection(pull.target, pull.head);
  if (objection) return refused(objection);
  if (site.strikes('busy forge')) return { kind: 'busy', reason: 'try again later' };

  const base = site.branches.get(pull.target) as CommitSha;
  const { graph } = site;
  const { tree, paths } = graph.mergeTrees(base, pull.head);
  if (paths.length > 0 || graph.descendsFrom(base, pull.head)) return refused('it cannot be merged');
  const make = (of: TreeHash, text: string) =>
    write.method === 'merge'
      ? graph.commit([base, pull.head], of, text)
      : graph.commit([base], of, text, pull.head);
  let commit: CommitSha | null;
  if (write.method === 'linear') commit = linear(site, base, pull.head);
  else if (pull.target === 'main' && site.strikes('wrong merge')) {
    // It drops the work that the base has gained, adds work of its own, or squashes though it was asked to merge.
    const way = site.world.dice.pick(
      write.method === 'merge' ? ['drops', 'adds', 'squashes'] : ['drops', 'adds'],
    );
    const wrong = way === 'drops' ? site.treeOf(pull.head) : graph.edited(tree, `stray/${tree}`);
    commit = way === 'squashes' ? graph.commit([base], tree, 'Squash') : make(wrong, message);
  } else commit = make(tree, site.strikes('replaced message') ? `PR ${pull.pr}` : `${message}By the forge\n`);
  if (commit === null) return refused('it cannot be rebased');
  pull.state = 'merged';
  site.move(pull.target, commit, write);
  return { kind: 'merged', commit };
}

function linear({ graph, setup }: Site, base: CommitSha, head: CommitSha): CommitSha | null {
  if (!setup.forge?.rebases) return graph.descendsFrom(head, base) ? head : null;
  const copy = (commit: CommitSha): CommitSha | null => {
    if (graph.descendsFrom(base, commit)) return base;
    const { parents, message, merged } = graph.node(commit);
    const onto = copy(parents[0]!);
    const picked = onto && graph.cherryPick(onto, commit);
    return picked?.paths.length === 0
      ? graph.commit([onto!], picked.tree, `${message}Rebased\n`, merged)
      : null;
  };
  return copy(head);
}
