import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { headsNamedIn, skipMarkerIn } from '../domain/commit-message.ts';
import { messageOf } from '../domain/errors.ts';
import type { CommitSha } from '../domain/ids.ts';
import { nameAndEmail } from '../domain/people.ts';
import type { CommitSettings } from '../domain/settings.ts';
import type { Clock } from '../ports/clock.ts';
import type { Change, Made, NewCommit, Repository } from '../ports/repository.ts';
import { type CommitFields, cannotSign, commitInOneShell, writeCommit } from './commits.ts';
import { listCommits, readCommit } from './history.ts';
import { findSaved, save } from './saved.ts';
import { DAY_MS, type Store } from './store.ts';

const REMEMBERED_COMMITS = 4096;
// The messages are arguments of one command, and the system limits those.
const MOST_MESSAGE_CHARS = 30_000;

export type Committer = Pick<Repository, 'commit' | 'commitWhileClean' | 'attempt'>;

/** Makes the commits that the lane publishes. The same inputs always give the same commit. */
export function createCommitter(store: Store, settings: CommitSettings, clock: Clock): Committer {
  const { git, lock } = store;
  const { committer, signingKeyFile } = settings;
  // A search builds many candidates that start alike.
  const remembered = new Map<string, Made>();
  const keyOf = (tip: CommitSha, change: Change): string =>
    createHash('sha256')
      .update(JSON.stringify([store.epoch(), tip, change]))
      .digest('base64');

  function remember(key: string, made: Made): void {
    remembered.set(key, made);
    const [oldest = key] = remembered.keys();
    if (remembered.size > REMEMBERED_COMMITS) remembered.delete(oldest);
  }

  /** A date is its author's to choose, so for one that lies ahead, the newest credible ancestor's stands in. */
  async function datesOf(commits: readonly CommitSha[]): Promise<Map<CommitSha, number>> {
    const latest = Math.floor((clock.nowMs() + DAY_MS) / 1000);
    const dates = new Map<CommitSha, number>();
    for (const { commit, seconds } of await listCommits(git, ['--no-walk'], commits)) {
      const earlier = ['--max-count=1', `--min-age=${latest}`];
      const credible = seconds <= latest ? seconds : (await listCommits(git, earlier, [commit]))[0]?.seconds;
      dates.set(commit, credible ?? 0);
    }
    return dates;
  }

  async function write(fields: CommitFields): Promise<CommitSha> {
    if (signingKeyFile === null) {
      const commit = await writeCommit(git, fields);
      await store.keep([commit]);
      return commit;
    }
    const key = await readFile(signingKeyFile).catch((error: unknown) => {
      throw cannotSign(signingKeyFile, messageOf(error));
    });
    const inputs = [fields, createHash('sha256').update(key).digest('hex')];
    return (
      (await findSaved(store, inputs)) ?? save(store, inputs, await writeCommit(git, fields, signingKeyFile))
    );
  }

  async function commit({ tree, parents, head, message, author }: NewCommit): Promise<CommitSha> {
    const seconds = Math.max(...(await datesOf([...parents, head])).values());
    return write({ tree, parents, message, author: author ?? committer, committer, seconds });
  }

  async function commitWhileClean(start: CommitSha, changes: readonly Change[]): Promise<Made[]> {
    if (signingKeyFile !== null) return [];
    const made: Made[] = [];
    const tip = (): CommitSha => made.at(-1)?.commit ?? start;
    for (const change of changes) {
      const known = remembered.get(keyOf(tip(), change));
      if (!known) break;
      made.push(known);
    }
    let chars = 0;
    const rest = changes
      .slice(made.length)
      .filter(({ message }) => (chars += message.length) <= MOST_MESSAGE_CHARS);
    if (rest.length > 0) {
      const dates = await datesOf([tip(), ...rest.map(({ head }) => head)]);
      let seconds = dates.get(tip()) ?? 0;
      const dated = rest.map((change) => {
        seconds = Math.max(seconds, dates.get(change.head) ?? 0);
        return { ...change, seconds };
      });
      const fresh = await commitInOneShell(git, { tip: tip(), committer }, dated);
      for (const [at, change] of rest.entries()) {
        const result = fresh[at];
        if (!result) break;
        remember(keyOf(tip(), change), result);
        made.push(result);
      }
    }
    if (made.length > 0) await store.keep([tip()]);
    return made;
  }

  async function attempt(original: CommitSha, number: number): Promise<CommitSha> {
    if (number <= 1) return original;
    const { tree, parents, seconds, author, message } = await readCommit(git, original);
    // Someone else's message might tell CI to skip the commit, or the forge to close an issue.
    const isOwn = headsNamedIn(message).length > 0 && skipMarkerIn(message) === null;
    const signOff = settings.signOff ? `Signed-off-by: ${nameAndEmail(committer)}\n` : '';
    const opening = isOwn
      ? `${message.replace(/^Attempt: .*\n?/gm, '').trimEnd()}\n`
      : `chore: check ${original} again\n\n${signOff}`;
    const text = { message: `${opening}Attempt: ${number}\n`, author: isOwn ? author : committer };
    return write({ tree, parents, ...text, committer, seconds });
  }

  return {
    commit: (fields) => lock.use(() => commit(fields)),
    commitWhileClean: (tip, changes) => lock.use(() => commitWhileClean(tip, changes)),
    attempt: (original, number) => lock.use(() => attempt(original, number)),
  };
}
