import type { CommitSha } from '../../../src/domain/ids.ts';
import type { PushOutcome, Remote, Repository } from '../../../src/ports/repository.ts';
import type { Resolved, Resolver } from '../../../src/ports/resolver.ts';
import { repositoryOf } from '../../support/sim/repository.ts';
import type { Write } from './journal.ts';
import type { Site } from './site.ts';
import type { Wire } from './wire.ts';

function keep(site: Site, commit: CommitSha) {
  site.mirrored |= site.graph.node(commit).ancestors;
  return commit;
}

function isMirrored(site: Site, commit: CommitSha) {
  return (site.mirrored & site.graph.node(commit).bit) !== 0n;
}

/** The lane's mirror. Like git, it knows only what was fetched or made in it. */
export function mirrorOn(wire: Wire): Repository {
  const { site } = wire;
  const { graph } = site;
  const had = (commit: CommitSha) => {
    if (!isMirrored(site, commit)) throw new Error(`${commit} was never fetched`);
    return commit;
  };
  const among = (heads: readonly CommitSha[]) => heads.filter((head) => isMirrored(site, head));
  const git = repositoryOf(graph);
  const made = (commit: CommitSha) => {
    const { parents, tree, merged } = graph.node(keep(site, commit));
    site.note({ kind: 'built', head: merged!, before: site.treeOf(parents[0]!), after: tree });
    return commit;
  };

  return {
    describe: (commit) => wire.local(() => git.describe(had(commit))),
    merge: (into, { head, squashed }) =>
      wire.local(() => git.merge(had(into), { head: had(head), squashed: squashed.map(had) })),
    commit: (fields) =>
      wire.local(async () => made(await git.commit({ ...fields, parents: fields.parents.map(had) }))),
    commitWhileClean: (tip, changes) =>
      wire.local(async () => {
        for (const { head } of changes) had(head);
        const results = await git.commitWhileClean(had(tip), changes);
        for (const { commit } of results) made(commit);
        return results;
      }),
    attempt: (commit, attempt) => wire.local(async () => keep(site, await git.attempt(had(commit), attempt))),
    containedIn: (tip, heads) => wire.local(() => git.containedIn(had(tip), among(heads))),
    beyond: (tip, heads) => wire.local(() => git.beyond(had(tip), among(heads))),
    authorOf: (commit) => wire.local(() => git.authorOf(commit)),
    builtOn: (ancestor, heads) => wire.local(() => git.builtOn(had(ancestor), among(heads))),
    firstParents: (tip, range) => wire.local(() => git.firstParents(had(tip), range)),
    firstParentsAfter: (tip, forks) => wire.local(() => git.firstParentsAfter(had(tip), forks.map(had))),
    changedPaths: (base, head) => wire.local(() => git.changedPaths(had(base), had(head))),
    addedPaths: (from, to) => wire.local(() => git.addedPaths(from, to)),
    resolve: (prefix) =>
      wire.local(async () => {
        const commit = await git.resolve(prefix);
        return commit && isMirrored(site, commit) ? commit : null;
      }),
  };
}

/** A union keeps the edits of both sides. A command takes time, may fail, and never gives the same result twice. */
export function resolverOn(wire: Wire): Resolver {
  const { site } = wire;
  const { graph, world } = site;
  return {
    resolve: ({ into, incoming: { head, squashed }, resolutions }, signal) =>
      wire.local(async (): Promise<Resolved> => {
        const { tree } = graph.mergeTrees(into, head, { also: squashed });
        const paths = resolutions.flatMap((resolution) => ('run' in resolution ? resolution.paths : []));
        const key = `${tree} ${head}`;
        if (paths.length > 0 && !site.savedResolutions.has(key)) {
          world.onPoint('before resolver', site.name);
          await wire.process.clock.sleep(world.dice.between(500, 8000), signal);
          if (signal.aborted || site.strikes('resolver fails'))
            return { kind: 'failed', paths, reason: 'the resolver failed', output: '' };
          if (!site.savedResolutions.has(key)) site.savedResolutions.set(key, graph.edited(tree, ...paths));
        }
        return { kind: 'resolved', tree: site.savedResolutions.get(key) ?? tree };
      }),
  };
}

export function remoteOn(wire: Wire): Remote {
  const { site } = wire;
  return {
    defaultBranch: () => wire.request('default branch', () => 'main'),
    checkPushable: () => wire.request('check pushable', () => {}),
    branches: (names) =>
      wire.request(site.setup.forge ? 'branches' : 'read pulls', () => {
        for (const pull of site.setup.forge ? [] : names.flatMap((name) => site.pulls.get(name) ?? [])) {
          site.note({ kind: 'read pull', shown: site.show(pull), idleMs: wire.idleMs });
        }
        return new Map([...site.branches].filter(([name]) => names.includes(name)));
      }),
    fetch: (_branch, heads) =>
      wire.request('fetch', () => {
        const wanted = heads.map(({ head }) => head);
        const missing = wanted.filter((head) => !isMirrored(site, head) && site.strikes('missing head'));
        for (const head of wanted) if (!missing.includes(head)) keep(site, head);
        site.note({ kind: 'read tip', tip: site.tip, idleMs: wire.idleMs });
        return { tip: site.graph.node(keep(site, site.tip)), missing };
      }),
    push(update) {
      const write = { call: 'push', ...update } as const;
      return wire.write(write, () => push(site, write), !update.branch.startsWith('lane/'));
    },
  };
}

/** It would take a push that is no fast-forward, so that the checker gets to see one. */
function push(site: Site, write: Write & { call: 'push' }): PushOutcome {
  const { branch, from, to } = write;
  const at = site.branches.get(branch) ?? null;
  if (at === to) return { kind: 'pushed' };
  if (at !== from) return { kind: 'stale' };
  const objection = to && site.hookObjection(branch, to);
  if (objection) return { kind: 'rejected', reason: objection };
  if (site.strikes('rejected push')) return { kind: 'rejected', reason: 'a hook failed' };
  site.move(branch, to, write);
  return { kind: 'pushed' };
}
