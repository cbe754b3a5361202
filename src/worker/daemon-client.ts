import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { hostname } from 'node:os';
import { json, text } from 'node:stream/consumers';
import { backoffMs } from '../domain/backoff.ts';
import { ExplainedError, messageOf } from '../domain/errors.ts';
import type { Manifest } from '../domain/manifests.ts';
import { cutShort } from '../domain/sentences.ts';
import { type Claim, PROTOCOL, type Report, type Work } from '../gate/executors/nomad/protocol.ts';
import type { Clock } from '../ports/clock.ts';
import type { TreeExport } from '../ports/transfer.ts';
import { sendRequest } from '../system/http.ts';

/** Before the claim, nothing is lost by giving up. After it, the daemon may be down for an upgrade. */
const PATIENCE_MS = { claim: 30_000, run: 60 * 60_000 };
const IDLE_MS = { call: 60_000, transfer: 15 * 60_000 };
/** From the daemon while it starts or stops, or from a proxy while it is down. */
const PASSING = [429, 502, 503, 504];

export function unreachable(url: string, why: string): ExplainedError {
  return new ExplainedError(
    `The node cannot reach the daemon at ${url}: ${why}`,
    'Check `workers.url`, and the network between them.',
  );
}

/** The worker's side of the protocol. Each call waits for a daemon that is restarting. */
export class DaemonClient {
  readonly #url: string;
  readonly #key = randomBytes(32).toString('hex');
  readonly #clock: Clock;
  readonly #over = new AbortController();
  #isAway = false;

  constructor(url: string, clock: Clock) {
    this.#url = url;
    this.#clock = clock;
  }

  /** Aborts, with the reason, once nobody wants the verdict any more. */
  get over(): AbortSignal {
    return this.#over.signal;
  }

  /** The last call has not got through. */
  get isAway(): boolean {
    return this.#isAway;
  }

  async claim(token: string, signal: AbortSignal): Promise<Work> {
    const claim: Claim = { protocol: PROTOCOL, key: this.#key, node: hostname() };
    return (await this.#json('claim', JSON.stringify(claim), signal, token)) as Work;
  }

  treeOf(manifest: Manifest, signal: AbortSignal): TreeExport {
    const transfer = (path: string, body: string, own: AbortSignal): Promise<IncomingMessage> =>
      this.#persist(own, () => this.#send(path, body, own, this.#key, IDLE_MS.transfer));
    return {
      manifest,
      tags: async (at) => (await this.#json(`tags/${at}`, '', signal)) as string,
      pack: (at, ids, own) => transfer(`pack/${at}`, JSON.stringify(ids), own),
      lfsObject: (at, oid, own) => transfer(`lfs/${at}/${oid}`, '', own),
    };
  }

  /** Gives the next offset. */
  async log(offset: number, bytes: Buffer, line: string, signal: AbortSignal): Promise<number> {
    return (await this.#json(
      `log?${new URLSearchParams({ offset: String(offset), line }).toString()}`,
      bytes,
      signal,
    )) as number;
  }

  async report(report: Report, signal: AbortSignal): Promise<void> {
    await this.#json('result', JSON.stringify(report), signal);
  }

  #json(path: string, body: string | Buffer, signal: AbortSignal, token?: string): Promise<unknown> {
    const attempt = async (): Promise<unknown> =>
      json(await this.#send(path, body, signal, token ?? this.#key, IDLE_MS.call));
    return this.#persist(signal, attempt, token ? PATIENCE_MS.claim : PATIENCE_MS.run);
  }

  /** Throws an `ExplainedError` where another try would not help. */
  async #send(
    path: string,
    body: string | Buffer,
    signal: AbortSignal,
    token: string,
    idleMs: number,
  ): Promise<IncomingMessage> {
    const reply = await sendRequest(this.#url + path, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}` },
      body,
      signal,
      idleMs,
    });
    if (reply.statusCode === 200) return reply;
    const said = `${reply.statusCode} ${cutShort((await text(reply)).trim(), 500)}`;
    if (PASSING.includes(reply.statusCode ?? 0)) throw new Error(said);
    const refusal = new ExplainedError(`The daemon at ${this.#url} answers ${said}`, '');
    if (reply.statusCode === 401) this.#over.abort(refusal);
    throw refusal;
  }

  async #persist<T>(
    signal: AbortSignal,
    attempt: () => Promise<T>,
    patienceMs = PATIENCE_MS.run,
  ): Promise<T> {
    const deadlineMs = this.#clock.nowMs() + patienceMs;
    for (let failures = 0; ; failures++) {
      try {
        const result = await attempt();
        this.#isAway = false;
        return result;
      } catch (error) {
        if (signal.aborted || error instanceof ExplainedError) throw error;
        this.#isAway = true;
        if (this.#clock.nowMs() >= deadlineMs) this.#over.abort(unreachable(this.#url, messageOf(error)));
        this.over.throwIfAborted();
        await this.#clock.sleep(backoffMs(failures, 100, 2000), signal);
      }
    }
  }
}
