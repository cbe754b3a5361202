import type { Candidate } from '../../domain/candidates.ts';
import type { TreeHash } from '../../domain/ids.ts';
import type { Certificate, CertificateKey } from '../../domain/runs.ts';
import type { Gate } from '../../ports/gate.ts';
import type { Notes } from '../../ports/notes.ts';
import type { CertificateTable } from '../../ports/store.ts';

const CACHED_CERTIFICATES = 4096;
const REQUIRED_CHECKS = 'required-checks';

interface Deps {
  readonly table: CertificateTable;
  readonly notes: Notes;
  readonly gate: Pick<Gate, 'digest'>;
}

/** Which trees have passed the gate as it is now. */
export class Certificates {
  readonly #deps: Deps;
  readonly #cache = new Map<TreeHash, Certificate | null>();
  #requiredChecks: readonly string[];
  #digest: string;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#requiredChecks = (deps.notes.get(REQUIRED_CHECKS) as string[] | undefined) ?? [];
    this.#digest = deps.gate.digest(this.#requiredChecks);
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
    const digest = this.#deps.gate.digest(names);
    if (digest !== this.#digest) {
      this.#deps.notes.set(REQUIRED_CHECKS, [...names]);
      this.#cache.clear();
    }
    [this.#requiredChecks, this.#digest] = [names, digest];
  }

  get(tree: TreeHash): Certificate | null {
    if (this.#cache.size > CACHED_CERTIFICATES) this.#cache.clear();
    const cached = this.#cache.get(tree);
    const certificate = cached === undefined ? this.#deps.table.get(keyOf(tree, this.#digest)) : cached;
    this.#cache.set(tree, certificate);
    return certificate;
  }

  add(certificate: Certificate): void {
    this.#deps.table.save(keyOf(certificate.tree, certificate.digest), certificate);
    this.#cache.delete(certificate.tree);
  }

  revoke(tree: TreeHash): void {
    this.#deps.table.revoke(keyOf(tree, this.#digest));
    this.#cache.delete(tree);
  }
}

/** The certificate that spares this candidate a run. A check of the base always runs, even if its tree has passed. */
export function reusableCertificate(
  certificates: Pick<Certificates, 'get'>,
  { steps, tree }: Candidate,
): Certificate | null {
  return steps.length > 0 ? certificates.get(tree) : null;
}

/** A lane has one unnamed gate, and its input is the whole tree. */
function keyOf(tree: TreeHash, digest: string): CertificateKey {
  return { gate: null, inputs: tree, digest };
}
