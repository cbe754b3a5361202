import { connect } from '../../../src/daemon/connect.ts';
import { systemClock } from '../../../src/daemon/system-clock.ts';
import type { Landing } from '../../../src/domain/landing-mode.ts';
import { createSecrets } from '../../../src/domain/redaction.ts';
import { recordingLogger } from '../basics.ts';
import type { ForgeWorld } from './world.ts';

export const MERGE_COMMIT = { method: 'merge', message: null } as const;

/** A clock whose sleeps take no time, but move it on. Deadlines stay real. */
export function skippingClock() {
  let skippedMs = 0;
  return {
    ...systemClock,
    skippedMs: () => skippedMs,
    nowMs: () => Date.now() + skippedMs,
    stepMs: () => 0,
    sleep: async (delayMs: number) => void (skippedMs += delayMs),
  };
}

/** The world's adapter, as the lane gets it. */
export async function connectTo(world: Pick<ForgeWorld, 'access' | 'env'>, clock = skippingClock()) {
  const logger = recordingLogger();
  const secrets = createSecrets();
  const { hosted, login } = await connect({ access: world.access, env: world.env, secrets, clock, logger });
  const read = async (pr: number, branch = 'main') => (await hosted.readPulls([pr], branch)).get(pr);
  const readToLand = async (pr: number, landing: Landing['mode']) =>
    (await hosted.readPulls([pr], 'main', landing)).get(pr);
  return { forge: hosted, ...hosted.host, read, readToLand, login, clock, logger, secrets };
}
