import * as z from 'zod';
import { commitAdvice } from '../domain/commit-advice.ts';
import { CandidateFault, LaneFault, messageOf } from '../domain/errors.ts';
import { CommitSha } from '../domain/ids.ts';
import type { CandidateRefSettings } from '../domain/settings.ts';
import type { Clock } from '../ports/clock.ts';
import type { Logger } from '../ports/logger.ts';
import type { Notes } from '../ports/notes.ts';
import type { CandidateRefs, PushOutcome, Remote } from '../ports/repository.ts';
import { createKeyedLock } from '../system/keyed-lock.ts';

const PUSH_TRIES = 3;
const NAMES_PER_COMMIT = 10;

const Published = z.object({
  purpose: z.enum(['gate', 'batch']),
  commit: CommitSha,
  releasedAtMs: z.number().nullable(),
  /** Where its gate's setting is not the lane's. */
  keepMs: z.number().optional(),
});
type Published = z.infer<typeof Published>;

export function createCandidateRefs(setup: {
  settings: CandidateRefSettings;
  lane: string;
  storeId: string;
  remote: Remote;
  notes: Notes;
  clock: Clock;
  logger: Logger;
}): CandidateRefs {
  const { settings, remote, notes, clock, logger } = setup;
  const notePrefix = `candidate-ref/${encodeURIComponent(setup.lane)}/`;
  const owner = `${namePart(setup.lane)}/${namePart(setup.storeId.replaceAll('-', '').slice(0, 12))}`;
  // A deletion under way must not overtake the same branch being published again.
  const inTurn = createKeyedLock();

  // Noted here first, so that `sweep` finishes a release that the store could not take.
  const released = new Set<string>();

  const read = (branch: string): Published | undefined =>
    Published.safeParse(notes.get(notePrefix + branch)).data;
  const branches = (): string[] =>
    [...notes.list(notePrefix).keys()].map((key) => key.slice(notePrefix.length));

  async function create(branch: string, published: Published): Promise<PushOutcome> {
    // Noted first, so that a crash cannot leave a branch that nobody knows of.
    notes.set(notePrefix + branch, published);
    released.delete(branch);
    for (let tries = 1; ; tries += 1) {
      const outcome = await remote.push({ branch, from: null, to: published.commit });
      const mayPass = outcome.kind === 'unconfirmed' || outcome.kind === 'rejected';
      if (mayPass && tries < PUSH_TRIES) continue;
      if (outcome.kind === 'stale' || outcome.kind === 'rejected') notes.delete(notePrefix + branch);
      return outcome;
    }
  }

  async function publish(purpose: Published['purpose'], commit: CommitSha, own = settings): Promise<string> {
    const keep = own.keepMs !== settings.keepMs && { keepMs: own.keepMs };
    for (let names = 1; ; names += 1) {
      const branch = `${own.prefix}${owner}/${purpose}-${commit}${names > 1 ? `-${names}` : ''}`;
      const outcome = await inTurn(branch, () =>
        create(branch, { purpose, commit, releasedAtMs: null, ...keep }),
      );
      if (outcome.kind === 'pushed') return branch;
      // A branch that someone has pushed to is theirs, and the same rows always give the same commit.
      if (outcome.kind !== 'stale' || names === NAMES_PER_COMMIT) throw publishFault(branch, outcome);
    }
  }

  /** False if the remote could not be asked. */
  async function deleteIfDue(branch: string): Promise<boolean> {
    const noted = read(branch);
    if (!noted || noted.releasedAtMs === null) return true;
    const { keepMs = settings.keepMs } = noted;
    if (keepMs > 0 && clock.nowMs() < noted.releasedAtMs + keepMs) return true;
    const outcome = await remote.push({ branch, from: noted.commit, to: null });
    // A branch that someone has moved holds their work now, and is no longer the lane's to delete.
    if (outcome.kind === 'pushed' || outcome.kind === 'stale') notes.delete(notePrefix + branch);
    else logger.warn({ branch, reason: outcome.reason }, 'could not delete a candidate branch');
    return outcome.kind !== 'unconfirmed';
  }

  async function settle(branch: string): Promise<boolean> {
    let reached = false;
    await inTurn(branch, async () => {
      const noted = read(branch);
      if (released.has(branch) && noted?.releasedAtMs === null) {
        notes.set(notePrefix + branch, { ...noted, releasedAtMs: clock.nowMs() });
      }
      released.delete(branch);
      reached = await deleteIfDue(branch);
    }).catch((error: unknown) => {
      logger.warn({ branch, reason: messageOf(error) }, 'could not delete a candidate branch');
    });
    return reached;
  }

  return {
    publish,
    async release(branch) {
      released.add(branch);
      await settle(branch);
    },
    held: (purpose) =>
      branches().filter((branch) => {
        const noted = read(branch);
        return noted?.purpose === purpose && noted.releasedAtMs === null;
      }),
    async sweep() {
      try {
        for (const branch of branches()) if (!(await settle(branch))) return;
      } catch (error) {
        logger.warn({ reason: messageOf(error) }, 'could not list the candidate branches');
      }
    },
  };
}

/** Safe in a ref, and different for different texts. */
function namePart(text: string): string {
  return text.replace(/[^A-Za-z0-9_-]/gu, (char) => `+${Buffer.from(char).toString('hex')}`);
}

function publishFault(branch: string, outcome: Exclude<PushOutcome, { kind: 'pushed' }>): Error {
  switch (outcome.kind) {
    case 'stale':
      return new LaneFault(
        'rules',
        `Someone else has pushed to the candidate branch ${branch}.`,
        'Delete that branch, and let only the lane push under `candidate_prefix`.',
      );
    case 'rejected':
      return new CandidateFault(
        `The candidate branch ${branch} was refused: ${outcome.reason}`,
        `Let the lane create and delete branches under \`candidate_prefix\`, or choose another prefix. ${commitAdvice(outcome.reason)}`,
        [],
        'rules',
      );
    case 'unconfirmed':
      return new CandidateFault(
        `The push of the candidate branch ${branch} got no answer: ${outcome.reason}`,
        'Check the server and the network, and any limit on the size of a push.',
        [],
        'remote',
      );
  }
}
