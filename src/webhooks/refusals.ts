import type { Clock } from '../ports/clock.ts';
import type { Logger } from '../ports/logger.ts';
import { LARGEST_BODY_BYTES } from './body.ts';
import { PROOFS, type Sender } from './proof.ts';

const QUIET_MS = 10 * 60_000;

/** Its words never come from the request, so there are only so many different ones. */
export interface Refusal {
  readonly status: 401 | 404 | 405 | 413;
  readonly lane?: string;
  readonly cause: string;
  readonly remedy: string;
}

export const NO_SUCH_LANE: Refusal = {
  status: 404,
  cause: 'No lane takes webhooks at that path.',
  remedy: 'Send them to /hooks/<lane>, with the name of a lane that is on a forge and is not `direct`.',
};

export const NOT_POST: Refusal = {
  status: 405,
  cause: 'Its method is not POST.',
  remedy: "Set the webhook's method to POST.",
};

export function tooLarge(lane: string): Refusal {
  const cause = `Its body is over ${LARGEST_BODY_BYTES / 2 ** 20} MiB.`;
  return { status: 413, lane, cause, remedy: 'None is needed: the next poll finds what it was about.' };
}

export function unproven(lane: string, forge: Sender, how: 'missing' | 'wrong'): Refusal {
  const { header, field } = PROOFS[forge];
  return {
    status: 401,
    lane,
    cause: `Its ${header} header is ${how}.`,
    remedy: `Set the webhook's "${field}" to the text in \`webhooks.secret_file\`. The daemon reads that file only at start.`,
  };
}

/** Logs the first refusal of each kind, and then one in ten minutes, with the number of those in between. */
export function createRefusalLog(clock: Clock, logger: Logger): (refusal: Refusal) => void {
  const kinds = new Map<string, { loggedMs: number; unlogged: number }>();
  return ({ status, lane, cause, remedy }) => {
    const key = `${lane} ${cause}`;
    const last = kinds.get(key);
    if (last !== undefined && clock.nowMs() - last.loggedMs < QUIET_MS) {
      last.unlogged += 1;
      return;
    }
    kinds.set(key, { loggedMs: clock.nowMs(), unlogged: 0 });
    logger.warn({ lane, status, remedy, unlogged: last?.unlogged ?? 0 }, `A webhook was refused. ${cause}`);
  };
}
