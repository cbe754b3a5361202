import { LaneFault } from '../../../src/domain/errors.ts';
import type { CommitSha } from '../../../src/domain/ids.ts';
import type { MergeOutcome, Pull, PullSummary, Readiness } from '../../../src/domain/pulls.ts';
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
      title: pull.branch,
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
  const notice = () =>
    wire.request('notice', () => {
      if (site.outages.has('comments')) throw new LaneFault('remote', 'the forge takes no writes', 'Wait.');
    });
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
      read: () =>
        wire.request('rules', () => ({
          protected: site.setup.policy.landing !== 'push',
          requiredChecks: setup.requiredChecks ? ['lint'] : [],
          upToDate: setup.upToDateReadable ? setup.upToDate : null,
          upToDateSetting: 'strict',
          forbidden: {},
          obstacle: site.outages.has('rules')
            ? { reason: 'merge commits are forbidden', remedy: 'Allow them.' }
            : null,
        })),
    },
    merges: {
      merge(pr, pin) {
        const write = { call: 'merge', pr, pin } as const;
        return wire.write(write, () => merge(site, pullOf(pr), write), true);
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
    notices: { bodyLimit: 60_000, ensureComment: notice, ensureStatus: notice, ensureIssue: notice },
    account: { read: () => wire.request('account', () => ({ name: 'lane', mayWrite: true, admin: false })) },
  };
}

function summaryOf(site: Site, pull: PullRecord): PullSummary {
  const { pr, target, fork, branch, labels } = pull;
  return { pr, head: site.show(pull).head, target, branch: fork ? null : branch, labels: [...labels] };
}

function readinessOf(site: Site, { head, target, unmet }: Shown): Readiness {
  if (unmet.includes('draft')) return { kind: 'unmet', reason: 'it is a draft' };
  if (unmet.includes('review')) return { kind: 'unmet', reason: 'it needs a review' };
  if (unmet.includes('checks')) {
    const state = site.suite.lint(head);
    return state === 'failed'
      ? { kind: 'unmet', reason: 'lint failed' }
      : { kind: 'pending', reason: 'lint has not finished', started: state !== null };
  }
  if (unmet.includes('unknown')) return { kind: 'unknown', reason: 'the forge is still checking' };
  const trial = site.graph.merge(site.branches.get(target) as CommitSha, head, 'trial');
  return trial.kind === 'conflict' ? { kind: 'conflict', reason: 'it has conflicts' } : { kind: 'ready' };
}

function isBehind(site: Site, pull: PullRecord) {
  return !!site.setup.forge?.upToDate && pull.target === 'main' && !site.graph.contains(pull.head, site.tip);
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

function merge(site: Site, pull: PullRecord, write: Write & { call: 'merge' }): MergeOutcome {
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
  const step = site.graph.merge(base, pull.head, `Merge pull request ${pull.pr}`);
  if (step.kind !== 'merged') return refused('it cannot be merged');
  const wrong = pull.target === 'main' && site.strikes('wrong merge');
  const commit = wrong ? wrongMerge(site, base, pull.head, step.commit) : step.commit;
  pull.state = 'merged';
  site.move(pull.target, commit, write);
  return { kind: 'merged', commit };
}

/** It drops the work that the base has gained, adds work of its own, or squashes. */
function wrongMerge(site: Site, base: CommitSha, head: CommitSha, right: CommitSha) {
  const { graph } = site;
  const way = site.world.dice.pick(['drops', 'adds', 'squashes']);
  if (way === 'squashes') return graph.graft([base], right, 'Squash');
  return graph.graft(
    [base, head],
    way === 'drops' ? head : graph.edit(right, `stray/${right}`),
    'Wrong merge',
  );
}
