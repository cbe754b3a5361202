import { CandidateFault, LaneFault, messageOf } from '../../../domain/errors.ts';
import type { NomadCluster, NomadSettings } from '../../../domain/settings.ts';
import type { Verdict } from '../../../domain/verdicts.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { GateRequest, RunLogs } from '../../../ports/gate.ts';
import type { Secrets } from '../../../ports/secrets.ts';
import type { ExportTree, TreeExport } from '../../../ports/transfer.ts';
import { plainText } from '../../output/plain-text.ts';
import { fullDiskFault } from '../local/disk.ts';
import type { NomadApi } from './api.ts';
import { type Installation, jobOf } from './job.ts';
import type { JobNote, Jobs } from './jobs.ts';
import type { Session, WorkerListener } from './listener.ts';
import { JOB_VARIABLES, type Report, type Work } from './protocol.ts';
import { verdictOf } from './reports.ts';
import { openRemoteLog, type RemoteLog } from './run-log.ts';
import { watchJob } from './watch.ts';

/** By then, a registration that got no answer has arrived or never will. */
const LATE_REGISTRATION_MS = 60_000;
const CANCELLED: Verdict = { result: 'cancelled' };

/** What all of a daemon's Nomad gates share. */
export interface Workers {
  readonly jobs: Jobs;
  readonly listener: Pick<WorkerListener, 'serve'>;
  /** Where the nodes reach that listener. */
  readonly url: string;
  readonly installation: Installation;
  readonly apiOf: (cluster: NomadCluster) => NomadApi;
}

export interface RunParts {
  readonly lane: string;
  readonly nomad: NomadSettings;
  readonly workers: Workers;
  /** The part of a worker's orders that is the same for each of the gate's runs. */
  readonly orders: () => Omit<Work, 'request' | 'manifest' | 'logOffset'>;
  readonly exportTree: ExportTree;
  readonly logs: RunLogs;
  readonly secrets: Secrets;
  readonly clock: Clock;
}

/** Follows the run's job, which it starts unless it is given one. It is for the caller to end the job. */
export async function followRun(
  parts: RunParts,
  request: GateRequest,
  earlier: JobNote | undefined,
  signal: AbortSignal,
): Promise<Verdict> {
  const { secrets } = parts;
  const over = new AbortController();
  const following = AbortSignal.any([signal, over.signal]);
  const log = await openRemoteLog(parts.logs, request.runId);
  let outcome: Verdict | Error;
  try {
    outcome = await new RemoteRun(parts, request, log, following).follow(earlier);
  } catch (error) {
    const isFault = error instanceof LaneFault || error instanceof CandidateFault;
    const reason = secrets.redact(messageOf(error));
    outcome = signal.aborted
      ? CANCELLED
      : isFault
        ? error
        : (fullDiskFault(error) ?? { result: 'error', reason });
  }
  over.abort();
  if (outcome instanceof Error) await log.note(secrets.redact(outcome.message));
  else if (outcome.result === 'error') await log.note(outcome.reason);
  await log.close().catch(() => {});
  if (outcome instanceof Error) throw outcome;
  return outcome;
}

class RemoteRun implements Session {
  readonly signal: AbortSignal;
  readonly #parts: RunParts;
  readonly #request: GateRequest;
  readonly #log: RemoteLog;
  readonly #reported: Promise<Report>;
  #resolve: (report: Report) => void = () => {};
  #reject: (error: unknown) => void = () => {};
  #tree: Promise<TreeExport> | null = null;
  #heardAtMs: number;
  #lastNote = '';

  constructor(parts: RunParts, request: GateRequest, log: RemoteLog, signal: AbortSignal) {
    this.signal = signal;
    this.#parts = parts;
    this.#request = request;
    this.#log = log;
    this.#heardAtMs = parts.clock.nowMs();
    this.#reported = new Promise((resolve, reject) => {
      [this.#resolve, this.#reject] = [resolve, reject];
    });
    this.#reported.catch(() => {});
  }

  async follow(earlier: JobNote | undefined): Promise<Verdict | CandidateFault> {
    const { workers, secrets, clock } = this.#parts;
    if (earlier && !this.signal.aborted) workers.listener.serve(earlier.id, this);
    const note = earlier ?? (await this.#submit());
    const watched = {
      note,
      jobs: workers.jobs,
      api: workers.apiOf(note.cluster),
      heardAtMs: () => this.#heardAtMs,
      onWaiting: (reason: string) => void this.#say(`${reason}. It waits for room.`),
      clock,
    };
    const gaveUp = watchJob(watched, this.signal).then((reason): Report | null =>
      reason === null ? null : { result: 'error', reason },
    );
    const report = await Promise.race([this.#reported, gaveUp]);
    return report ? verdictOf(report, this.#request.commit, secrets) : CANCELLED;
  }

  tree(): Promise<TreeExport> {
    const { commit, base } = this.#request;
    this.#tree ??= this.#parts.exportTree({ commit, base }, this.signal).catch((error: unknown) => {
      this.#reject(error);
      throw error;
    });
    return this.#tree;
  }

  async work(node: string): Promise<Work> {
    const { onOutput: _, ...request } = this.#request;
    this.#heardAtMs = this.#parts.clock.nowMs();
    const { manifest } = await this.tree();
    await this.#say(`running on ${node}`);
    return { ...this.#parts.orders(), request, manifest, logOffset: this.#log.length() };
  }

  async log({ offset, bytes, lastLine }: Parameters<Session['log']>[0]): Promise<number> {
    this.#heardAtMs = this.#parts.clock.nowMs();
    if (lastLine !== '') this.#request.onOutput(this.#parts.secrets.redact(plainText(lastLine)));
    await this.#log.append(offset, bytes).catch((error: unknown) => {
      this.#reject(error);
      throw error;
    });
    return this.#log.length();
  }

  finish(report: Report): void {
    this.#parts.workers.jobs.end(({ runId }) => runId === this.#request.runId);
    this.#resolve(report);
  }

  /** The tree comes first, so that one which cannot be had costs no job. */
  async #submit(): Promise<JobNote> {
    const { lane, nomad, workers } = this.#parts;
    const { jobs, url, installation } = workers;
    const { runId, gate = null } = this.#request;
    await this.tree();
    this.signal.throwIfAborted();
    const { note, token } = jobs.add({ lane, gate, runId, url }, nomad);
    workers.listener.serve(note.id, this);
    await this.#say(`Nomad job ${note.id}`);
    const env = { [JOB_VARIABLES.url]: url, [JOB_VARIABLES.token]: token };
    const job = jobOf(nomad, { id: note.id, installation, env, meta: { lane, ...(gate && { gate }) } });
    try {
      await workers.apiOf(nomad.cluster).register(job);
    } catch (error) {
      jobs.purgeStrays(nomad.cluster, LATE_REGISTRATION_MS);
      // An error and not a fault: the next try begins with `preflight`, whose block clears without a run.
      this.#resolve({ result: 'error', reason: messageOf(error) });
    }
    return note;
  }

  async #say(text: string): Promise<void> {
    const line = plainText(text).replace(/\s+/g, ' ');
    if (line === this.#lastNote) return;
    this.#lastNote = line;
    this.#request.onOutput(line);
    await this.#log.note(line);
  }
}
