import type { CommitSha } from '../domain/ids.ts';
import type { Manifest } from '../domain/manifests.ts';

export type Bytes = AsyncIterable<Uint8Array>;

/** What a manifest names, and nothing else of the mirror. `repository` is a place in its list. Anything else is a `Refusal`. */
export interface TreeExport {
  readonly manifest: Manifest;
  /** As the text of a `packed-refs` file. */
  tags(repository: number): Promise<string>;
  /** A thin pack of these commits or tags, without what `haves` lead to. */
  pack(
    repository: number,
    ids: { wants: readonly string[]; haves: readonly string[] },
    signal: AbortSignal,
  ): Promise<Bytes>;
  lfsObject(repository: number, oid: string, signal: AbortSignal): Promise<Bytes>;
}

/** Fetches the commit's submodules and LFS content, under the rules of `Checkouts.prepare` and with its faults. */
export type ExportTree = (
  request: { commit: CommitSha; base: CommitSha },
  signal: AbortSignal,
) => Promise<TreeExport>;
