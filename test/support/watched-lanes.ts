import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openEngine } from '../../src/daemon/open-engine.ts';
import { systemClock } from '../../src/daemon/system-clock.ts';
import type { PrId } from '../../src/domain/ids.ts';
import { createSecrets } from '../../src/domain/redaction.ts';
import type { AccessSettings } from '../../src/domain/settings.ts';
import { recordingLogger, scratchDir } from './basics.ts';
import { engineSettings, type LaneSetup, laneSettings } from './lane.ts';
import { serveDashboard } from './web.ts';

/** Real lanes behind a dashboard. After `hold`, every gate waits. */
export async function watchLanes(
  lanes: (LaneSetup & { access: AccessSettings })[],
  { k = 1, dir = scratchDir() } = {},
) {
  const all = lanes.map(({ access, ...setup }) => laneSettings(access, dir, setup));
  const engine = await openEngine(engineSettings(join(dir, 'state'), all, { k }), {
    mode: 'serve',
    logger: recordingLogger(),
    secrets: createSecrets(),
    env: process.env,
  });
  onTestFinished(() => engine.stop());
  const dashboard = await serveDashboard(engine, systemClock);
  await engine.start();
  const queue = (prs: PrId[], lane?: string, more = {}) =>
    engine.lane(lane).enqueue(
      prs.map((pr) => ({ pr, ...more })),
      'pushed',
    );
  return {
    engine,
    dir,
    dashboard,
    url: dashboard.url,
    queue,
    land: async (prs: PrId[], lane?: string) => {
      await queue(prs, lane);
      await engine.lane(lane).settled();
    },
    hold: () => writeFileSync(join(dir, 'hold'), ''),
  };
}
