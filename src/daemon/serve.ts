import { resolve } from 'node:path';
import { openRunningConfig } from '../config/running.ts';
import { createSecrets } from '../domain/redaction.ts';
import type { Logger } from '../ports/logger.ts';
import type { Secrets } from '../ports/secrets.ts';
import type { InspectorServer } from '../web/inspector.ts';
import { createLogger } from './logger.ts';
import { startDaemon } from './start-daemon.ts';
import { systemClock } from './system-clock.ts';
import { reportReady, takeHandover } from './systemd.ts';

const STOP_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const;

/** The handlers stay, so that a second signal cannot cut a landing short. */
function stopSignal(): Promise<string> {
  return new Promise((resolveWith) => {
    for (const signal of STOP_SIGNALS) process.on(signal, resolveWith);
  });
}

async function openInspector(port: number, secrets: Secrets, logger: Logger): Promise<InspectorServer> {
  const { startInspector } = await import('../web/inspector.ts');
  const inspector = await startInspector({ port, secrets, clock: systemClock, logger });
  logger.info({}, `The inspector is at ${inspector.url}`);
  return inspector;
}

/** Runs the daemon as this process, until a signal or a drain stops it. */
export async function serve(configFile: string, inspectPort?: number): Promise<void> {
  const { env } = process;
  const config = openRunningConfig(configFile, env);
  const settings = config.current;
  const handover = takeHandover(env, process.pid);
  const secrets = createSecrets();
  const logger = createLogger(secrets);
  const signalled = stopSignal();

  const hidden = [resolve(configFile)];
  const inspector = inspectPort === undefined ? undefined : await openInspector(inspectPort, secrets, logger);
  const options = { logger, secrets, env, hidden, listenFd: handover.listenFd, inspect: inspector?.inspect };
  const daemon = await startDaemon(config, options).catch(async (error: unknown) => {
    await inspector?.close();
    throw error;
  });
  const stopWatchdog = reportReady(handover, systemClock, logger);
  const socket = handover.listenFd === null ? settings.socket : 'the socket from systemd';
  logger.info({ lanes: settings.lanes.map(({ name }) => name), k: settings.k }, `Listening on ${socket}`);

  logger.info({ signal: await Promise.race([signalled, daemon.drained]) }, 'Stopping.');
  await Promise.all([daemon.stop(), inspector?.close()]).finally(stopWatchdog);
  logger.info({}, 'Stopped.');
}
