import type { CommitSha, PrId, TreeHash } from '../../../src/domain/ids.ts';
import type { EntryOf, Shown } from '../world/journal.ts';
import type { LaneRecord } from './record.ts';

/** A merge call, or a push to the integration branch, with what the lane could know as it sent it. */
export interface Sending {
  sent: EntryOf<'sent'>;
  at: number;
  /** `collapse` merges a stacked PR into its parent. */
  mode: 'push' | 'per_pr' | 'batch_pr' | 'collapse';
  /** The commit that it is to put on the branch, or to merge. */
  commit: CommitSha | null;
  /** The heads that it brings. */
  heads: CommitSha[];
  /** The lane's last reading of the branch, if that is fresh. */
  tip: EntryOf<'read tip'> | undefined;
  /** The tree that it gives on that tip. */
  expected: TreeHash | undefined;
  freshReadings(pr: PrId): Shown[];
  /** Readings from here on are fresh. */
  freshFrom: number;
}

/**
 * No lane can know of a change between its last reading and its write. That is all the checker excuses, and
 * only for a reading that is fresh: made by this process, after its previous write and after any
 * authorization, with no wait since.
 */
export function sendingsOf(lane: LaneRecord): Sending[] {
  const { graph, pulls } = lane.site;
  const sents = lane.all('sent').filter(({ write }) => write.call === 'merge' || write.branch === 'main');
  const boots = lane.all('boot').filter(({ isReload }) => !isReload);
  const barriers = [...sents, ...boots, ...lane.all('authorization')].map(({ index }) => index);

  return sents.map((sent) => {
    const { write, index: at } = sent;
    const since = Math.max(...barriers.filter((index) => index < at));
    const isFresh = ({ index, idleMs }: { index: number; idleMs: number }) =>
      since < index && index < at && idleMs === sent.idleMs;
    const readings = lane.all('read pull').filter(isFresh);
    const freshReadings = (pr: PrId) => readings.map(({ shown }) => shown).filter((shown) => shown.pr === pr);
    const tip = lane.all('read tip').findLast(isFresh);

    let mode: Sending['mode'] = 'push';
    if (write.call === 'merge') {
      const stacked = freshReadings(write.pr).some(({ target }) => target.startsWith('pr-'));
      mode = pulls.get(write.pr)?.openedByLane ? 'batch_pr' : stacked ? 'collapse' : 'per_pr';
    }
    const commit = write.call === 'merge' ? write.pin : write.to;
    const whole = mode === 'push' || mode === 'batch_pr';
    const base = tip?.tip ?? lane.tipAt(at);
    const merged = commit && graph.merge(base, commit, 'expected');
    return {
      sent,
      at,
      mode,
      commit,
      heads: commit === null ? [] : whole ? lane.mergedBetween(base, commit) : [commit],
      tip,
      expected: merged?.kind === 'merged' ? merged.tree : undefined,
      freshReadings,
      freshFrom: readings[0]?.index ?? at,
    };
  });
}

/** The entry at which the write moved the integration branch, if it ever did. */
export function effectOf(lane: LaneRecord, { sent }: Sending) {
  return lane.all('moved').find(({ write, branch }) => write === sent.write && branch === 'main');
}
