import { CommitSha } from '../domain/ids.ts';
import type { RepoAddress } from '../domain/repo-address.ts';
import { remoteFault } from './faults.ts';
import type { Exchange } from './launcher.ts';
import type { Store } from './store.ts';
import type { Transport } from './transport.ts';

/** One of the lane's repositories, and the one that it copies. */
export interface Link {
  readonly store: Store;
  readonly address: RepoAddress;
  readonly transport: Transport;
  readonly signal?: AbortSignal;
}

/** Runs `git <command> <url> <operands>`. */
export function exchange(
  link: Link,
  command: readonly string[],
  operands: readonly string[],
): Promise<Exchange> {
  const { store, address, signal } = link;
  const args = [...command, '--', address.url, ...operands];
  return link.transport({ address, gitDir: store.git.gitDir, args, signal });
}

/** Every branch. The server would send them all whatever patterns git was given. */
export async function listBranches(link: Link): Promise<Map<string, CommitSha>> {
  const result = await exchange(link, ['ls-remote', '--heads'], []);
  if (result.exitCode !== 0) throw remoteFault(link.address.url, result.stderr);
  const lines = result.stdout.matchAll(/^([0-9a-f]+)\trefs\/heads\/([^\n]+)\n/gm);
  return new Map(Array.from(lines, ([, tip, name = '']) => [name, CommitSha.parse(tip)]));
}
