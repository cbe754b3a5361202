import assert from 'node:assert/strict';
import type { Candidate, Scope } from '../../domain/candidates.ts';
import type { PrId, TreeHash } from '../../domain/ids.ts';
import {
  gateField,
  gateLabel,
  type GateName,
  type InputRules,
  isPlain,
  seesWholeTree,
} from '../../domain/inputs.ts';
import type { Row } from '../../domain/rows.ts';
import type { Certificate, CertificateKey, Run } from '../../domain/runs.ts';
import type { GateView } from '../../domain/views.ts';
import type { Now } from '../../ports/clock.ts';
import type { Gate } from '../../ports/gate.ts';
import type { InputHashes, Inputs, Made } from '../../ports/repository.ts';
import type { LaneStore } from '../../ports/store.ts';
import type { Journal } from '../journal/journal.ts';
import type { Ending } from '../queue/endings.ts';
import type { Queue } from '../queue/queue.ts';
import { Certificates } from './certificates.ts';
import { FaultSearch } from './fault-search.ts';
import { Learning } from './learning.ts';
import { EvidenceStore } from './store.ts';

/** One gate, and all that the lane knows from its runs. */
export interface LaneGate {
  readonly name: GateName;
  readonly adapter: Gate;
  readonly seesWholeTree: boolean;
  readonly certificates: Certificates;
  readonly learning: Learning;
  readonly evidence: EvidenceStore;
  /** The search for what keeps it from running. */
  readonly faults: FaultSearch;
}

type WithTree = { readonly tree: TreeHash };

/** A tree, with the hash of each gate's inputs in it. */
export type Hashed<Subject extends WithTree = WithTree> = Subject & {
  readonly inputs: InputHashes;
};

interface Deps {
  readonly config: InputRules;
  readonly adapters: ReadonlyMap<GateName, Gate>;
  readonly inputs: Inputs;
  readonly store: Pick<LaneStore, 'runs' | 'nextId' | 'certificates' | 'ofGate'>;
  readonly queue: Queue;
  readonly journal: Journal;
  readonly clock: Now;
  readonly redsCountFromSeq: (gate: GateName) => number;
}

/** A lane's gates. A plain gate is the only one, and its inputs are the tree itself. */
export class Gates {
  readonly all: readonly LaneGate[];
  readonly isPlain: boolean;
  readonly #deps: Deps;
  readonly #byName: ReadonlyMap<GateName, LaneGate>;

  constructor(deps: Deps) {
    const { config, adapters, store } = deps;
    const live = store.runs.live();
    // The first gate takes up the runs of one that was removed, and retires them for their digest.
    const ownerOf = ({ scope }: Run): GateName =>
      adapters.has(scope?.gate) ? scope?.gate : config.gates[0]?.name;
    this.#deps = deps;
    this.isPlain = isPlain(config);
    this.all = config.gates.map((gate) =>
      openGate(
        deps,
        gate,
        live.filter((run) => ownerOf(run) === gate.name),
      ),
    );
    this.#byName = new Map(this.all.map((gate) => [gate.name, gate]));
  }

  /** It changes when any gate's does. */
  get digest(): string {
    return this.all.map(({ certificates }) => certificates.digest).join();
  }

  named(name: GateName): LaneGate {
    const gate = this.#byName.get(name);
    assert(gate, `the lane has no gate ${name}`);
    return gate;
  }

  /** A landing speaks for each gate that the row touches, and a failure only against the gate that found it. */
  noteEnding(row: Row, ending: Ending, touched: ReadonlySet<GateName> | undefined): void {
    for (const { name, learning, faults } of this.all) {
      if (ending.type === 'failed' ? ending.gate === name : touched?.has(name))
        learning.noteEnding(row, ending);
      faults.forget(row.id);
    }
  }

  async hash<Subject extends WithTree>(subject: Subject): Promise<Hashed<Subject>> {
    const [hashed] = await this.hashAll([subject]);
    assert(hashed, 'each tree is hashed');
    return hashed;
  }

  async hashAll<Subject extends WithTree>(subjects: readonly Subject[]): Promise<Hashed<Subject>[]> {
    const hashes = this.isPlain ? [] : await this.#deps.inputs.hash(subjects.map(({ tree }) => tree));
    return subjects.map((subject, at) => {
      const inputs = hashes[at];
      return {
        ...subject,
        inputs: (gate) => (!inputs || this.named(gate).seesWholeTree ? subject.tree : inputs(gate)),
      };
    });
  }

  async scopeOf(gate: GateName, candidate: Candidate): Promise<Scope | undefined> {
    if (this.isPlain) return undefined;
    const hashed = await this.hashAll([
      ...candidate.steps.map((step) => ({ tree: step.treeBefore })),
      candidate,
    ]);
    return {
      ...gateField(gate),
      inputs: Object.fromEntries(hashed.map(({ tree, inputs }) => [tree, inputs(gate)])),
    };
  }

  /** Each gate's certificate for the tree, in the order of `all`. */
  certificatesOf({ inputs }: Hashed): (Certificate | null)[] {
    return this.all.map(({ name, certificates }) => certificates.get(inputs(name)));
  }

  havePassed(subject: Hashed): boolean {
    return !this.certificatesOf(subject).includes(null);
  }

  /** What vouches for each gate. A run counts as the tree's own if it held one of `prs`. Undefined for a plain gate. */
  viewOf({ inputs }: Hashed, prs: readonly PrId[]): GateView[] | undefined {
    if (this.isPlain) return undefined;
    return this.all.map(({ name, certificates }) => ({
      gate: name ?? null,
      inputs: inputs(name),
      ...vouchedBy(certificates.get(inputs(name)), prs),
    }));
  }

  /** The certificate of the whole tree, made of those of its gates. */
  certificateOf(subject: Hashed<Made>, prs: readonly PrId[]): Certificate | null {
    const each = this.certificatesOf(subject);
    const latest = newestOf(each);
    if (!latest || each.includes(null)) return null;
    const gates = this.viewOf(subject, prs);
    const { tree, commit } = subject;
    return gates ? { ...latest, tree, commit, prs, digest: this.#keyOf(tree).digest, gates } : latest;
  }

  /** Stores that certificate for looking back, which would otherwise need the tree and the patterns of its day. */
  keepCertificateOf(subject: Hashed<Made>, prs: readonly PrId[]): void {
    const certificate = this.isPlain ? null : this.certificateOf(subject, prs);
    if (!certificate) return;
    this.#deps.store.certificates.revoke(this.#keyOf(subject.tree));
    this.#deps.store.certificates.save(this.#keyOf(subject.tree), certificate);
  }

  /** The stored certificate of a whole tree, if it still holds. */
  keptCertificate(tree: TreeHash): Certificate | null {
    if (this.isPlain) return this.named(undefined).certificates.get(tree);
    const kept = this.#deps.store.certificates.get(this.#keyOf(tree));
    const holds = ({ gate, inputs }: GateView): boolean =>
      inputs !== null && this.named(gate ?? undefined).certificates.get(inputs) !== null;
    return kept?.gates?.every(holds) ? kept : null;
  }

  #keyOf(tree: TreeHash): CertificateKey {
    return { gate: null, inputs: tree, digest: this.#deps.inputs.digest };
  }
}

function openGate(deps: Deps, { name, inputs }: InputRules['gates'][number], live: readonly Run[]): LaneGate {
  const { config, store, queue, journal, clock } = deps;
  const adapter = deps.adapters.get(name);
  assert(adapter, 'each gate has an adapter');
  const own = store.ofGate(name);
  const given = { name, adapter, seesWholeTree: seesWholeTree(config, inputs) };
  const key = isPlain(config) ? null : (name ?? '');
  const certificates = new Certificates({ ...given, key, table: store.certificates, notes: own.notes });
  const learning = new Learning({ name, store: own, journal, clock });
  const redsCountFromSeq = (): number => deps.redsCountFromSeq(name);
  const { rows } = queue;
  const evidence = new EvidenceStore({
    adapter,
    live,
    store,
    rows,
    journal,
    certificates,
    learning,
    clock,
    redsCountFromSeq,
  });
  const faults = new FaultSearch(queue, `${gateLabel(name)} runs on the base but not with it`);
  return { ...given, certificates, learning, evidence, faults };
}

export function vouchedBy(
  certificate: Certificate | null,
  prs: readonly PrId[],
): Pick<GateView, 'state' | 'run_id'> {
  if (!certificate) return { state: 'needed', run_id: null };
  if (certificate.byHeadChecks) return { state: 'head_checks', run_id: null };
  return {
    state: certificate.prs.some((pr) => prs.includes(pr)) ? 'ran' : 'reused',
    run_id: certificate.runId,
  };
}

export function newestOf(certificates: readonly (Certificate | null)[]): Certificate | undefined {
  return certificates.filter((each) => each !== null).sort((a, b) => b.atMs - a.atMs)[0];
}
