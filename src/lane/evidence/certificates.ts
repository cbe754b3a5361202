import { asSeen, type Built } from '../../domain/candidates.ts';
import type { TreeHash } from '../../domain/ids.ts';
import type { Certificate, CertificateKey } from '../../domain/runs.ts';
import type { Gate } from '../../ports/gate.ts';
import type { Notes } from '../../ports/notes.ts';
import type { CertificateTable } from '../../ports/store.ts';

const CACHED_CERTIFICATES = 1024;
const REQUIRED_CHECKS = 'required-checks';

interface Deps {
  readonly table: CertificateTable;
  readonly notes: Notes;
  readonly adapter: Pick<Gate, 'digest'>;
  /** The gate's part of each key. */
  readonly key: CertificateKey['gate'];
  readonly seesWholeTree: boolean;
}

/** Which inputs have passed one gate as it is now. */
export class Certificates {
  readonly #deps: Deps;
  readonly #cache = new Map<TreeHash, Certificate | null>();
  #requiredChecks: readonly string[];
  #digest: string;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#requiredChecks = (deps.notes.get(REQUIRED_CHECKS) as string[] | undefined) ?? [];
    this.#digest = this.#digestWith(this.#requiredChecks);
  }

  /** The hash of all that decides a verdict now. Runs and certificates under another digest prove nothing. */
  get digest(): string {
    return this.#digest;
  }

  /** The checks that `digest` was made from. A run must be judged by these, and not by a later reading. */
  get requiredChecks(): readonly string[] {
    return this.#requiredChecks;
  }

  /** The list is stored, so that a restart can tell which runs still count before the forge has answered. */
  setRequiredChecks(names: readonly string[]): void {
    const digest = this.#digestWith(names);
    if (digest !== this.#digest) {
      this.#deps.notes.set(REQUIRED_CHECKS, [...names]);
      this.#cache.clear();
    }
    [this.#requiredChecks, this.#digest] = [names, digest];
  }

  get(inputs: TreeHash): Certificate | null {
    if (this.#cache.size > CACHED_CERTIFICATES) this.#cache.clear();
    const cached = this.#cache.get(inputs);
    const certificate = cached === undefined ? this.#deps.table.get(this.#keyOf(inputs)) : cached;
    this.#cache.set(inputs, certificate);
    return certificate;
  }

  add(inputs: TreeHash, certificate: Certificate): void {
    this.#deps.table.save(this.#keyOf(inputs, certificate.digest), certificate);
    this.#cache.delete(inputs);
  }

  revoke(inputs: TreeHash): void {
    this.#deps.table.revoke(this.#keyOf(inputs));
    this.#cache.delete(inputs);
  }

  #keyOf(inputs: TreeHash, digest = this.#digest): CertificateKey {
    return { gate: this.#deps.key, inputs, digest };
  }

  /** A run of another gate proves nothing, and nor does one that had history where this one has none. */
  #digestWith(requiredChecks: readonly string[]): string {
    const { adapter, key, seesWholeTree } = this.#deps;
    const digest = adapter.digest(requiredChecks);
    return key === null ? digest : `${key}:${seesWholeTree ? 'tree' : 'inputs'}:${digest}`;
  }
}

/** The certificate that spares this candidate a run. A check of the base always runs, even if it has passed. */
export function reusableCertificate(
  certificates: Pick<Certificates, 'get'>,
  built: Pick<Built, 'candidate' | 'scope'>,
): Certificate | null {
  return built.candidate.steps.length > 0 ? certificates.get(asSeen(built).tree) : null;
}
