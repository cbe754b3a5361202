import { createLogger } from '../daemon/logger.ts';
import { systemClock as clock } from '../daemon/system-clock.ts';
import { ExplainedError, UsageError } from '../domain/errors.ts';
import { createSecrets } from '../domain/redaction.ts';
import { notice } from '../gate/executors/local/context.ts';
import { JOB_VARIABLES, NodeCheck } from '../gate/executors/nomad/protocol.ts';
import { DaemonClient } from './daemon-client.ts';
import { LogSender } from './log-sender.ts';
import { runWork } from './run-work.ts';

/** `merge-lane worker`: claims one run, and sends its log and its verdict. It throws if the daemon did not get one. */
export async function runWorker(env: NodeJS.ProcessEnv): Promise<void> {
  const [url, token, check] = [env[JOB_VARIABLES.url], env[JOB_VARIABLES.token], env[JOB_VARIABLES.check]];
  for (const name of Object.values(JOB_VARIABLES)) delete env[name];
  if (url && check)
    return (await import('./check-node.ts')).checkNode(NodeCheck.parse(JSON.parse(check)), url, env);
  if (!url || !token) {
    const remedy = 'Set `gate.nomad` in the configuration, and the daemon starts such jobs.';
    throw new UsageError('This command is for the Nomad jobs that a daemon starts.', remedy);
  }

  const daemon = new DaemonClient(url, clock);
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'])
    process.on(name, () => stop.abort(new ExplainedError(`The worker was stopped by ${name}.`, '')));
  daemon.over.addEventListener('abort', () => stop.abort(daemon.over.reason));
  const { signal } = stop;

  const secrets = createSecrets();
  secrets.learn(token);
  const work = await daemon.claim(token, signal);
  const log = new LogSender({ daemon, offset: work.logOffset, signal, clock });
  log.sent.catch((error: unknown) => stop.abort(error));
  const tools = {
    source: daemon.treeOf(work.manifest, signal),
    log,
    onOutput: (line: string) => log.showLine(line),
    logger: createLogger(secrets, 'warn', { write: (line) => void log.write(noticeOf(line)) }),
    env,
    secrets,
    clock,
  };
  const report = await runWork(work, tools, signal);
  // What Nomad does to stop a job can fail a test, so a stopped worker gives no verdict.
  signal.throwIfAborted();
  await log.end();
  if (report) await daemon.report(report, signal);
}

/** A warning goes into the run's log, because Nomad's own log of the job is purged with it. */
function noticeOf(line: string): string {
  const { msg, reason } = JSON.parse(line) as { msg: string; reason?: string };
  return notice(reason ? `${msg}: ${reason}` : msg);
}
