import type { RunningConfig } from '../config/running.ts';
import { readWebhookSecret } from '../config/webhook-secret.ts';
import type { Inspector } from '../lane/batch/batches.ts';
import type { Logger } from '../ports/logger.ts';
import type { Secrets } from '../ports/secrets.ts';
import { createControlPlane } from '../rpc/control-plane.ts';
import { type RpcServer, startRpcServer } from '../rpc/server.ts';
import { checkSocketPath } from '../rpc/socket-path.ts';
import type { Dashboard } from '../web/dashboard.ts';
import type { WebhookListener } from '../webhooks/listener.ts';
import { type ControlPlaneLink, linkControlPlane } from './control-plane-link.ts';
import { Control } from './control.ts';
import { startHook } from './hook.ts';
import { logEvents } from './log-events.ts';
import { openEngine } from './open-engine.ts';
import type { Outbox } from './outbox.ts';
import { systemClock as clock } from './system-clock.ts';

export interface DaemonOptions {
  readonly logger: Logger;
  readonly secrets: Secrets;
  readonly env: NodeJS.ProcessEnv;
  /** Paths that a sandboxed gate must not see, besides the sockets and the secrets: the configuration file. */
  readonly hidden?: readonly string[];
  /** A listening socket to use in place of `settings.socket`. */
  readonly listenFd?: number | null;
  readonly inspect?: Inspector | undefined;
}

export interface Daemon {
  /** Resolves when a drain wants it stopped. */
  readonly drained: Promise<void>;
  /** Finishes a landing in progress, stops the gates, and closes the socket and the state. */
  stop(): Promise<void>;
}

/** Resolves once the socket answers. If it rejects, nothing is left running. */
export async function startDaemon(config: RunningConfig, options: DaemonOptions): Promise<Daemon> {
  const settings = config.current;
  const { logger, secrets, env, hidden = [], listenFd = null } = options;
  const { socket, controlPlaneSocket, onEvent, webhooks } = settings;
  const sockets = controlPlaneSocket === null ? [socket] : [socket, controlPlaneSocket];
  for (const path of sockets) checkSocketPath(path);
  const plane = controlPlaneSocket === null ? null : createControlPlane(controlPlaneSocket, clock);
  const secret = webhooks && readWebhookSecret(webhooks.secretFile);
  if (secret !== null) secrets.learn(secret);

  // First, since it locks the state directory: a second daemon must get no further.
  const engine = await openEngine(settings, {
    mode: 'serve',
    logger,
    secrets,
    env,
    hidden: [...hidden, ...sockets, ...(webhooks ? [webhooks.secretFile] : [])],
    authorize: plane?.authorize,
    inspect: options.inspect,
  });
  logEvents(engine.events, logger);
  const control = new Control({ config, engine, clock, logger });
  let server: RpcServer | undefined;
  let dashboard: Dashboard | undefined;
  let listener: WebhookListener | undefined;
  let hook: Outbox | undefined;
  let link: ControlPlaneLink | undefined;
  let stopped: Promise<void> | undefined;

  async function stop(): Promise<void> {
    server?.refuseCalls();
    await control.close();
    // These use the state, which the engine closes.
    await Promise.all([hook?.stop(), link?.stop(), dashboard?.close(), listener?.close()]);
    try {
      await engine.stop();
    } finally {
      await server?.close();
    }
  }

  try {
    const address = listenFd === null ? { path: socket, group: settings.socketGroup } : { fd: listenFd };
    const onWake = (lane: string): void => link?.wake(lane);
    server = await startRpcServer({ address, engine, control, onWake, secrets, clock, logger });
    if (settings.dashboard) {
      const { startDashboard } = await import('../web/dashboard.ts');
      dashboard = await startDashboard({ settings: settings.dashboard, engine, secrets, clock, logger });
      logger.info({}, `The dashboard is at ${dashboard.url}`);
    }
    if (webhooks && secret !== null) {
      const { startWebhookListener } = await import('../webhooks/listener.ts');
      const lanes = () => config.current.lanes;
      listener = await startWebhookListener({ address: webhooks, secret, lanes, engine, clock, logger });
      logger.info({}, `Webhooks are taken at ${listener.url}hooks/<lane>`);
    }
    // Before the engine starts, so that a new hook hears of what recovery finds.
    if (onEvent) hook = startHook({ ...onEvent, engine, socket, env, clock, logger });
    await engine.start();
    if (plane) link = linkControlPlane({ engine, plane, clock, logger });
    listener?.open();
    server.open();
  } catch (error) {
    await stop();
    throw error;
  }
  return { drained: control.drained, stop: () => (stopped ??= stop()) };
}
