import type { Commit } from '../../../src/domain/commits.ts';
import type { CommitSha, TreeHash } from '../../../src/domain/ids.ts';
import type { GateName } from '../../../src/domain/inputs.ts';
import type { Inputs, Made, Repository } from '../../../src/ports/repository.ts';
import type { Graph } from './graph.ts';

/** What git would say of a graph in memory. Like git, it cannot see through a squash. */
export function repositoryOf(graph: Graph): Repository {
  function lineOf(tip: CommitSha, goesOn: (commit: CommitSha, length: number) => boolean) {
    const line: Commit[] = [];
    for (let at: CommitSha | undefined = tip; at && goesOn(at, line.length); at = graph.node(at).parents[0])
      line.push(graph.node(at));
    return line;
  }

  return {
    describe: async (commit) => graph.node(commit),
    async merge(into, { head, squashed }) {
      const { tree, paths } = graph.mergeTrees(into, head, { also: squashed });
      const conflicts = paths.map((path) => ({ path, kind: 'edits' as const }));
      return paths.length > 0 ? { kind: 'conflict', conflicts } : { kind: 'clean', tree };
    },
    commit: async ({ tree, parents, head, message }) =>
      graph.commit(parents, tree, message, parents.includes(head) ? undefined : head),
    async commitWhileClean(start, changes) {
      const made: Made[] = [];
      for (const { head, squash, message } of changes) {
        const tip = made.at(-1)?.commit ?? start;
        const { tree, paths } = graph.mergeTrees(tip, head);
        if (paths.length > 0) break;
        const commit = squash
          ? graph.commit([tip], tree, message, head)
          : graph.commit([tip, head], tree, message);
        made.push({ commit, tree });
      }
      return made;
    },
    async attempt(commit, attempt) {
      const { parents, tree, message, merged } = graph.node(commit);
      const again = `${message.replace(/^Attempt: .*\n/m, '')}Attempt: ${attempt}\n`;
      return attempt === 1
        ? commit
        : graph.commit(parents, tree, again, parents.length > 1 ? undefined : merged);
    },
    containedIn: async (tip, heads) => new Set(heads.filter((head) => graph.descendsFrom(tip, head))),
    async beyond(tip, heads) {
      const isBeyond = (commit: CommitSha) => graph.has(commit) && !graph.descendsFrom(tip, commit);
      const found = new Map(heads.filter(isBeyond).map((head) => [head, graph.node(head)]));
      for (const { parents } of found.values()) {
        for (const parent of parents.filter(isBeyond)) found.set(parent, graph.node(parent));
      }
      return found;
    },
    authorOf: async () => 'someone',
    builtOn: async (ancestor, heads) =>
      new Set(heads.filter((head) => graph.has(head) && graph.descendsFrom(head, ancestor))),
    firstParents: async (tip, { limit, since }) =>
      lineOf(tip, (at, length) => at !== since && length < limit),
    firstParentsAfter: async (tip, forks) =>
      lineOf(tip, (at) => !forks.every((fork) => graph.descendsFrom(fork, at))),
    changedPaths: async (base, head) => graph.addedPaths(graph.node(head).tree, graph.node(base).tree),
    addedPaths: async (from, to) =>
      graph.addedPaths(
        to,
        graph.has(from as CommitSha) ? graph.node(from as CommitSha).tree : (from as TreeHash),
      ),
    async resolve(prefix) {
      const commit = prefix.slice(0, 8).padEnd(40, 'c') as CommitSha;
      return graph.has(commit) && commit.startsWith(prefix) ? commit : null;
    },
  };
}

/** `gets` says whether a gate is given a path. */
export function inputsOf(graph: Graph, gets: (gate: GateName, path: string) => boolean) {
  const filters = new Map<GateName, (tree: TreeHash) => TreeHash>();
  function seenBy(gate: GateName, tree: TreeHash) {
    if (!filters.has(gate))
      filters.set(
        gate,
        graph.only((path) => gets(gate, path)),
      );
    return filters.get(gate)!(tree);
  }
  const inputs: Inputs = {
    digest: 'patterns',
    hash: async (trees) => trees.map((tree) => (gate) => seenBy(gate, tree)),
    files: async (tree) => graph.addedPaths(tree, graph.node(graph.root).tree),
  };
  return { ...inputs, seenBy };
}
