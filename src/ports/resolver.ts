import type { CommitSha, TreeHash } from '../domain/ids.ts';
import type { Resolution } from '../domain/resolution.ts';
import type { Checkout, Incoming } from './repository.ts';

export interface ResolveRequest {
  readonly into: CommitSha;
  readonly incoming: Incoming;
  /** The branch's tip, which alone is trusted for submodule and LFS addresses. */
  readonly base: CommitSha;
  /** They cover every conflicting path. */
  readonly resolutions: readonly Resolution[];
}

export interface ResolverFailure {
  readonly reason: string;
  /** The end of what the command printed, redacted. */
  readonly output: string;
}

export type Resolved =
  | { readonly kind: 'resolved'; readonly tree: TreeHash }
  | ({ readonly kind: 'failed'; readonly paths: readonly string[] } & ResolverFailure);

export interface Resolver {
  /**
   * The merged tree with its conflicts resolved. What a command made is stored, so that the same conflict gives the
   * same tree again. An abort ends as `failed`.
   */
  resolve(request: ResolveRequest, signal: AbortSignal): Promise<Resolved>;
}

/** Runs a rule's command in the sandbox. Null if it succeeded. Throws a `LaneFault` if no command could start. */
export type RunResolver = (
  job: { command: string; checkout: Checkout; paths: readonly string[] },
  signal: AbortSignal,
) => Promise<ResolverFailure | null>;
