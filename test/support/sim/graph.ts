import type { Commit } from '../../../src/domain/commits.ts';
import type { CommitSha, TreeHash } from '../../../src/domain/ids.ts';

interface Node extends Commit {
  bit: bigint;
  /** Itself and all its ancestors, one bit each. */
  ancestors: bigint;
  /** The same, had each squash been a merge. */
  contents: bigint;
  /** The edits that its tree holds, one bit each. */
  edits: bigint;
  /** The head that it merges or squashes. */
  merged: CommitSha | undefined;
}

/** How git sees history, or what really went into each commit. */
type View = 'ancestors' | 'contents';

const AUTHOR = { name: 'someone', email: 'someone@example.invalid' };

const hex = (kind: string, id: number) => id.toString(16).padStart(8, '0').padEnd(40, kind);
const threeWay = (base: bigint, ours: bigint, theirs: bigint) => (ours & theirs) | ((ours | theirs) & ~base);

function highestBit(bits: bigint) {
  const digits = bits.toString(16);
  return 4 * (digits.length - 1) + 31 - Math.clz32(Number.parseInt(digits[0]!, 16));
}

/** A commit graph in memory. A tree is a set of edits, and a merge is three-way on the edits of each path. */
export class Graph {
  readonly root: CommitSha;
  readonly #nodes = new Map<CommitSha, Node>();
  readonly #byBit: Node[] = [];
  readonly #made = new Map<string, Node>();
  readonly #trees = new Map<string, TreeHash>();
  readonly #editsOf = new Map<TreeHash, bigint>();
  readonly #paths: string[] = [];
  readonly #editsAt = new Map<string, bigint>();
  /** The paths with more than one edit: only they can conflict. */
  readonly #contested = new Set<string>();
  /** How many commits were forgotten, so that no id is given twice. */
  #forgotten = 0;

  constructor() {
    this.root = this.commit([], this.#tree(0n), 'root');
  }

  /** An author's commit, editing these paths. `-path` removes one. */
  edit(parent: CommitSha, ...paths: string[]) {
    return this.commit([parent], this.edited(this.node(parent).tree, ...paths), `edit ${this.#nodes.size}`);
  }

  edited(tree: TreeHash, ...paths: string[]) {
    let edits = this.#editsOf.get(tree)!;
    for (const path of paths) {
      if (path.startsWith('-')) {
        edits &= ~this.#at(path.slice(1));
        continue;
      }
      const bit = 1n << BigInt(this.#paths.push(path) - 1);
      if (this.#editsAt.has(path)) this.#contested.add(path);
      this.#editsAt.set(path, this.#at(path) | bit);
      edits |= bit;
    }
    return this.#tree(edits);
  }

  /** Makes this commit the root, and drops all others. */
  forgetAllBut(commit: CommitSha) {
    const root = { ...this.node(commit), parents: [], bit: 1n, ancestors: 1n, contents: 1n, edits: 0n };
    this.#forgotten += this.#nodes.size + this.#trees.size;
    for (const all of [this.#nodes, this.#made, this.#trees, this.#editsOf, this.#editsAt, this.#contested])
      all.clear();
    this.#paths.length = 0;
    this.#byBit.splice(0, Infinity, root);
    this.#nodes.set(commit, root);
    this.#trees.set('0', root.tree);
    this.#editsOf.set(root.tree, 0n);
  }

  /** Whether the tree holds any edit of the path. */
  holds(tree: TreeHash, path: string) {
    return ((this.#editsOf.get(tree) ?? 0n) & this.#at(path)) !== 0n;
  }

  /** Gives a function that leaves in a tree only the edits of these paths. */
  only(isKept: (path: string) => boolean) {
    let [mask, seen] = [0n, 0];
    const parts = new Map<TreeHash, TreeHash>();
    return (tree: TreeHash) => {
      for (; seen < this.#paths.length; seen++) if (isKept(this.#paths[seen]!)) mask |= 1n << BigInt(seen);
      if (!parts.has(tree)) parts.set(tree, this.#tree(this.#editsOf.get(tree)! & mask));
      return parts.get(tree)!;
    };
  }

  /** Whether the commit went into the tip, by a merge or by a squash. */
  contains(tip: CommitSha, commit: CommitSha) {
    return (this.node(tip).contents & (this.#nodes.get(commit)?.bit ?? 0n)) !== 0n;
  }

  descendsFrom(tip: CommitSha, commit: CommitSha) {
    return (this.node(tip).ancestors & (this.#nodes.get(commit)?.bit ?? 0n)) !== 0n;
  }

  has(commit: CommitSha) {
    return this.#nodes.has(commit);
  }

  node(commit: CommitSha) {
    const node = this.#nodes.get(commit);
    if (!node) throw new Error(`no commit ${commit}`);
    return node;
  }

  /** The merged tree, with the edits of both sides at the `paths` that conflict. `also` counts as merged already. */
  mergeTrees(
    into: CommitSha,
    head: CommitSha,
    { also = [] as readonly CommitSha[], view = 'ancestors' as View } = {},
  ) {
    const history = [into, ...also].reduce((all, commit) => all | this.node(commit)[view], 0n);
    return this.#mergeFrom(this.#baseOf(history & this.node(head)[view], view), into, head);
  }

  /** As a rebase applies one commit. */
  cherryPick(onto: CommitSha, commit: CommitSha) {
    return this.#mergeFrom(this.node(this.node(commit).parents[0]!).edits, onto, commit);
  }

  /** As git or a forge would, knowing of no squash. */
  merge(into: CommitSha, head: CommitSha, message: string) {
    if (this.descendsFrom(into, head)) return { kind: 'contained' } as const;
    const { tree, paths } = this.mergeTrees(into, head);
    if (paths.length > 0) return { kind: 'conflict', paths } as const;
    return { kind: 'merged', commit: this.commit([into, head], tree, message), tree } as const;
  }

  /** A commit with any parents, and the tree of another commit. */
  graft(parents: CommitSha[], treeOf: CommitSha, message: string) {
    return this.commit(parents, this.node(treeOf).tree, message);
  }

  /** `squashed`: the head whose changes it brings without having it as a parent. */
  commit(parents: readonly CommitSha[], tree: TreeHash, message: string, squashed?: CommitSha) {
    const key = [tree, ...parents, message].join();
    const known = this.#made.get(key);
    if (known) return known.commit;

    const bit = 1n << BigInt(this.#nodes.size);
    const under = (view: View, commits: readonly CommitSha[]) =>
      commits.reduce((all, commit) => all | this.node(commit)[view], bit);
    const node = {
      commit: hex('c', this.#forgotten + this.#nodes.size) as CommitSha,
      tree,
      parents,
      author: AUTHOR,
      subject: message.split('\n', 1)[0]!,
      message,
      bit,
      ancestors: under('ancestors', parents),
      contents: under('contents', squashed ? [...parents, squashed] : parents),
      edits: this.#editsOf.get(tree)!,
      merged: squashed ?? parents[1],
    };
    this.#nodes.set(node.commit, node);
    this.#byBit.push(node);
    this.#made.set(key, node);
    return node.commit;
  }

  /** The paths at which the first tree has an edit that the second has not. */
  addedPaths(tree: TreeHash, to: TreeHash) {
    const paths = new Set<string>();
    for (let added = this.#editsOf.get(tree)! & ~this.#editsOf.get(to)!; added > 0n; added &= added - 1n) {
      paths.add(this.#paths[highestBit(added & -added)]!);
    }
    return [...paths];
  }

  #at(path: string) {
    return this.#editsAt.get(path) ?? 0n;
  }

  #mergeFrom(base: bigint, into: CommitSha, head: CommitSha) {
    const [ours, theirs] = [this.node(into).edits, this.node(head).edits];
    const differs = [ours ^ theirs, ours ^ base, theirs ^ base];
    const paths = [...this.#contested].filter((path) =>
      differs.every((edits) => (edits & this.#at(path)) !== 0n),
    );
    const both = paths.reduce((all, path) => all | ((ours | theirs) & this.#at(path)), 0n);
    return { tree: this.#tree(threeWay(base, ours, theirs) | both), paths };
  }

  /** The edits of the merge base. As in git, several bases are merged into one. */
  #baseOf(common: bigint, view: View): bigint {
    let [edits, covered] = [0n, 0n];
    for (let rest = common; rest > 0n; rest &= ~covered) {
      const newest = this.#byBit[highestBit(rest)]!;
      edits = threeWay(this.#baseOf(covered & newest[view], view), edits, newest.edits);
      covered |= newest[view];
    }
    return edits;
  }

  #tree(edits: bigint) {
    const key = edits.toString(32);
    const tree = this.#trees.get(key) ?? (hex('e', this.#forgotten + this.#trees.size) as TreeHash);
    this.#trees.set(key, tree);
    this.#editsOf.set(tree, edits);
    return tree;
  }
}
