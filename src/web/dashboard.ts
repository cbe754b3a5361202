import { createHash } from 'node:crypto';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import PQueue from 'p-queue';
import { messageOf } from '../domain/errors.ts';
import type { DashboardSettings } from '../domain/settings.ts';
import type { Clock } from '../ports/clock.ts';
import type { Engine } from '../ports/engine.ts';
import type { Logger } from '../ports/logger.ts';
import type { Secrets } from '../ports/secrets.ts';
import { addFile, pageRoutes, readAsset, readLibrary } from './http/files.ts';
import { respond, startWebServer, type WebServer } from './http/server.ts';
import { Live } from './live.ts';
import { addLogRoutes } from './log-routes.ts';
import { createMetrics } from './metrics.ts';
import { Histories } from './views/histories.ts';
import { type Round, topicsFor } from './views/topics.ts';

const LIBRARIES = ['preact', 'preact/hooks', 'preact/jsx-runtime'];

export interface DashboardOptions {
  readonly settings: DashboardSettings;
  /** Not started yet, so that no event falls between the stored ones and the new. */
  readonly engine: Engine;
  readonly secrets: Secrets;
  readonly clock: Clock;
  readonly logger: Logger;
  /** Called whenever a page connects. */
  readonly onViewer?: () => void;
}

export type Dashboard = WebServer;

/** Serves the page, its updates and `/metrics`. Close it before the engine stops. */
export async function startDashboard(options: DashboardOptions): Promise<Dashboard> {
  const { settings, engine, secrets, clock, logger } = options;
  const histories = new Histories(engine);
  await histories.catchUp();
  const metrics = createMetrics(engine, clock);
  const live = new Live({ newRound: (): Round => new Map(), secrets, clock, logger });

  // The import map is the page's one inline script, and is allowed by its hash.
  const imports = JSON.stringify({
    imports: Object.fromEntries(LIBRARIES.map((name) => [name, `./lib/${name}.js`])),
  });
  const routes = pageRoutes(readAsset('dashboard.html').replace('{}', imports));
  for (const name of LIBRARIES) addFile(routes, `/lib/${name}.js`, readLibrary(name));
  routes.get('/metrics', async () => respond(metrics.contentType, await metrics.render()));
  // What is worked out ahead of a viewer's need is asked for again when it is needed.
  const ahead = (work: Promise<unknown>): void =>
    void work.catch((error: unknown) =>
      logger.debug({ reason: messageOf(error) }, 'the dashboard could not read ahead'),
    );
  const nameBranches = new PQueue({ concurrency: 1 });
  routes.get('/live', (c) => {
    // One at a time, so that viewers cannot multiply the calls to a remote that is down.
    if (nameBranches.pending === 0) {
      const unnamed = engine.lanes.filter((lane) => lane.status(0).branch === null);
      for (const lane of unnamed) ahead(nameBranches.add(() => lane.branchName()));
    }
    live.add(c.env.outgoing, topicsFor(c.req.query(), engine, histories));
    options.onViewer?.();
    return RESPONSE_ALREADY_SENT;
  });
  addLogRoutes(routes, engine.logs);
  const server = await startWebServer({
    settings,
    routes,
    logger,
    name: 'dashboard',
    setBy: '`dashboard.listen`',
    hostRemedy: 'If the name is right, add it to `dashboard.hosts`.',
    policy: [`script-src 'self' 'sha256-${createHash('sha256').update(imports).digest('base64')}'`],
  });

  const unsubscribe = engine.events.subscribe((event) => {
    metrics.add(event);
    histories.add(event);
    if (event.type === 'reloaded') ahead(histories.catchUp());
    if (event.type === 'failed' && event.run_id) ahead(engine.logs.failures(event.run_id));
  });
  return {
    url: server.url,
    close() {
      unsubscribe();
      live.stop();
      return server.close();
    },
  };
}
