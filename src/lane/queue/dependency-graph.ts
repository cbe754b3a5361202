import { referencesIn } from '../../domain/dependencies.ts';
import { LaneFault } from '../../domain/errors.ts';
import { type PrId, prName } from '../../domain/ids.ts';
import { LIMITS } from '../../domain/limits.ts';
import { isAtHost, readReference, sameProject } from '../../domain/pr-names.ts';
import type { Pull } from '../../domain/pulls.ts';
import { parseAddress } from '../../domain/repo-address.ts';
import type { Row } from '../../domain/rows.ts';

/** Only a cycle needs more than a PR's own lines, so the search for one ends after this many reads. */
const MOST_READ = 100;

/** A lane on a forge, as the daemon's other lanes see it. */
export interface Peer {
  readonly address: string;
  branch(): string | null;
  readPull(pr: PrId): Promise<Pull | undefined>;
  latestRow(pr: PrId): Row | null;
}

export interface Node {
  /** For the people who read this lane's PRs. */
  readonly name: string;
  /** Those that serve its repository. */
  readonly lanes: readonly Peer[];
  readonly pull: Pull | undefined;
  /** Why it could not be read. `passes`: nobody needs to act. */
  readonly problem: { readonly why: string; readonly passes: boolean } | null;
  /** Empty unless it is open. */
  readonly needs: Node[];
}

/** One reading of the PRs that some PRs of a lane depend on, directly or not. Each is read once. */
export class DependencyGraph {
  readonly #peers: () => readonly Peer[];
  readonly #known: ReadonlyMap<PrId, Pull>;
  readonly #nodes = new Map<string, Node>();
  readonly #expanded = new Set<Node>();

  constructor(peers: () => readonly Peer[], known: ReadonlyMap<PrId, Pull>) {
    this.#peers = peers;
    this.#known = known;
  }

  async from(pull: Pull): Promise<Node> {
    const start = await this.#read(this.#lanesOf(this.#peers()[0]), pull.pr);
    const limit = this.#nodes.size + MOST_READ;
    const reached = new Set([start]);
    for (const node of reached) {
      if (node !== start && this.#nodes.size >= limit) break;
      await this.#expand(node);
      for (const needed of node.needs) reached.add(needed);
    }
    return start;
  }

  async #expand(node: Node): Promise<void> {
    if (this.#expanded.has(node) || node.pull?.state !== 'open') return;
    this.#expanded.add(node);
    const written = referencesIn(node.pull.dependsOn);
    if (Math.max(written.length, node.pull.dependsOn.length) > LIMITS.dependencies) {
      node.needs.push(unusable('too many PRs', `and the limit is ${LIMITS.dependencies}`));
      return;
    }
    for (const text of written) node.needs.push(await this.#find(text, node.lanes));
  }

  async #find(text: string, home: readonly Peer[]): Promise<Node> {
    const reference = readReference(text);
    if (!reference) return unusable(`"${text}"`, "which is neither a number such as `#12` nor a PR's URL");
    const { repo, pr } = reference;
    if (repo === null) return this.#read(home, pr);
    const alike = [...home, ...this.#peers()].filter(({ address }) => sameProject(repo, address));
    const lane = alike.find(({ address }) => isAtHost(repo, address)) ?? alike[0];
    const node = lane && (await this.#read(this.#lanesOf(lane), pr));
    // An SSH address may have another host than the forge's pages, but a mirror's numbers mean other PRs.
    const isThere =
      lane && [lane.address, node?.pull?.url ?? lane.address].some((url) => isAtHost(repo, url));
    return node && isThere
      ? node
      : unusable(text, 'which is in a repository that no lane of this daemon serves');
  }

  #lanesOf(lane: Peer | undefined): Peer[] {
    return this.#peers().filter(
      ({ address }) => lane && repositoryOf(address) === repositoryOf(lane.address),
    );
  }

  async #read(lanes: readonly Peer[], pr: PrId): Promise<Node> {
    const [lane] = lanes;
    const key = `${lane?.address} ${pr}`;
    const node = this.#nodes.get(key) ?? { lanes, needs: [], ...(await this.#readAfresh(lane, pr)) };
    this.#nodes.set(key, node);
    return node;
  }

  async #readAfresh(lane: Peer | undefined, pr: PrId): Promise<Pick<Node, 'name' | 'pull' | 'problem'>> {
    if (lane === this.#peers()[0])
      return { name: prName(pr), pull: this.#known.get(pr) ?? (await lane?.readPull(pr)), problem: null };
    const name = `${parseAddress(lane?.address ?? '').name}${prName(pr)}`;
    try {
      return { name, pull: await lane?.readPull(pr), problem: null };
    } catch (error) {
      // Another repository's outage must not block this lane.
      if (!(error instanceof LaneFault)) throw error;
      return { name, pull: undefined, problem: { why: 'which cannot be read just now', passes: true } };
    }
  }
}

function unusable(name: string, why: string): Node {
  return { name, lanes: [], pull: undefined, problem: { why, passes: false }, needs: [] };
}

function repositoryOf(address: string): string {
  const { origin, name } = parseAddress(address);
  return `${origin}/${name}`.toLowerCase();
}
