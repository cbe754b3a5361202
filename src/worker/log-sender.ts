import { cutShort } from '../domain/sentences.ts';
import { notice } from '../gate/executors/local/context.ts';
import { HEARTBEAT_MS } from '../gate/executors/nomad/protocol.ts';
import { nextBoundary } from '../gate/logs/utf8.ts';
import type { Clock } from '../ports/clock.ts';
import type { LogWriter } from '../ports/gate.ts';
import type { DaemonClient } from './daemon-client.ts';

const GAP_MS = 250;
const CHUNK_BYTES = 256 * 1024;
/** With this much unsent, the gate waits, as it would for a slow disk. */
const WAIT_ABOVE_BYTES = 4 * CHUNK_BYTES;
/** It does not wait for a daemon that is away, or it might time out. Then the oldest output beyond this is dropped. */
const KEEP_BYTES = 16 * 1024 * 1024;
const LONGEST_LINE = 500;

interface Deps {
  readonly daemon: Pick<DaemonClient, 'log' | 'isAway'>;
  readonly offset: number;
  readonly signal: AbortSignal;
  readonly clock: Clock;
}

/** Sends a run's log to the daemon as it grows, and a heartbeat while it does not. */
export class LogSender implements LogWriter {
  /** Resolves once all has been sent after `end`, and rejects if the daemon will not take it. */
  readonly sent: Promise<void>;
  readonly #deps: Deps;
  readonly #unsent: Buffer[] = [];
  #unsentBytes = 0;
  #droppedBytes = 0;
  #lastLine = '';
  #hasEnded = false;
  #hasStopped = false;
  #wait = new AbortController();
  #isIdle = false;
  #onRoom: () => void = () => {};

  constructor(deps: Deps) {
    this.#deps = deps;
    this.sent = this.#sendAll().finally(() => (this.#hasStopped = true));
    deps.signal.addEventListener('abort', () => this.#wait.abort());
  }

  showLine(line: string): void {
    this.#lastLine = cutShort(line, LONGEST_LINE);
    if (this.#isIdle) this.#wait.abort();
  }

  async write(text: string | Uint8Array): Promise<void> {
    const { daemon, clock } = this.#deps;
    for (let rest = Buffer.from(text); rest.length > 0; ) {
      const length = rest.length > CHUNK_BYTES ? nextBoundary(rest, CHUNK_BYTES) : rest.length;
      this.#unsent.push(rest.subarray(0, length));
      this.#unsentBytes += length;
      rest = rest.subarray(length);
    }
    while (this.#unsentBytes > KEEP_BYTES) this.#droppedBytes += this.#take().length;
    if (this.#isIdle || this.#unsentBytes >= CHUNK_BYTES) this.#wait.abort();
    while (this.#unsentBytes > WAIT_ABOVE_BYTES && !daemon.isAway && !this.#hasStopped) {
      const room = new AbortController();
      this.#onRoom = () => room.abort();
      await clock.sleep(GAP_MS, room.signal);
    }
  }

  /** The run's log stays open for what the worker has to add. */
  async close(): Promise<void> {}

  end(): Promise<void> {
    this.#hasEnded = true;
    this.#wait.abort();
    return this.sent;
  }

  #take(): Buffer {
    let [count, bytes] = [0, 0];
    for (; count < this.#unsent.length && bytes < CHUNK_BYTES; count++)
      bytes += this.#unsent[count]?.length ?? 0;
    this.#unsentBytes -= bytes;
    return Buffer.concat(this.#unsent.splice(0, count));
  }

  async #pause(ms: number, { isIdle }: { isIdle: boolean }): Promise<void> {
    if (this.#hasEnded || this.#deps.signal.aborted) return;
    [this.#wait, this.#isIdle] = [new AbortController(), isIdle];
    await this.#deps.clock.sleep(ms, this.#wait.signal);
    this.#isIdle = false;
  }

  async #sendAll(): Promise<void> {
    const { daemon, signal } = this.#deps;
    let { offset } = this.#deps;
    while (!this.#hasEnded || this.#unsentBytes > 0) {
      if (this.#unsentBytes === 0 && this.#lastLine === '') await this.#pause(HEARTBEAT_MS, { isIdle: true });
      const gap =
        this.#droppedBytes > 0
          ? `\n${notice(`${this.#droppedBytes} bytes of output left out while the daemon was away`)}`
          : '';
      const [chunk, line] = [Buffer.concat([Buffer.from(gap), this.#take()]), this.#lastLine];
      [this.#droppedBytes, this.#lastLine] = [0, ''];
      this.#onRoom();
      offset = await daemon.log(offset, chunk, line, signal);
      if (this.#unsentBytes < CHUNK_BYTES) await this.#pause(GAP_MS, { isIdle: false });
    }
  }
}
