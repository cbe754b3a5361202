import { closeSync, constants, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { execa } from 'execa';

// More than a pipe and our own buffer can hold: past this, some writer is still alive.
const DRAIN_BYTES = 2 * 1024 * 1024;
const QUIET_MS = 250;

export interface OutputPipe {
  /** Resolves if `take` or the pipe fails. */
  readonly broken: Promise<void>;
  /** Reads what is left, without waiting for a writer that escaped. Rejects if any output was lost. */
  drain(): Promise<void>;
}

/**
 * Makes a named pipe and feeds `take` from it, one chunk at a time, so that a slow disk holds the writer
 * back. Node's own pipes are sockets, on which a gate's `echo > /dev/stderr` would fail.
 */
export async function openOutputPipe(
  path: string,
  take: (chunk: Buffer) => Promise<void>,
): Promise<OutputPipe> {
  await execa('/bin/sh', ['-c', 'command -p mkfifo -m 600 "$1"', 'sh', path]);
  const source = new Socket({
    fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK),
    writable: false,
  });
  // Held, so that the pipe does not read as ended before the command has opened it.
  const held = openSync(path, constants.O_WRONLY);
  let takenBytes = 0;
  let busy = false;
  let abandoned = false;

  async function pump(): Promise<void> {
    try {
      for await (const chunk of source as AsyncIterable<Buffer>) {
        busy = true;
        await take(chunk);
        takenBytes += chunk.length;
        busy = false;
      }
    } catch (error) {
      if (!abandoned) throw error;
    }
  }

  const pumped = pump();
  return {
    broken: new Promise((resolve) => void pumped.catch(() => resolve())),
    async drain() {
      closeSync(held);
      const limitBytes = takenBytes + DRAIN_BYTES;
      let looks = 0;
      const watch = setInterval(() => {
        if (!busy && source.readableLength === 0) looks += 1;
        if (looks < 2 && takenBytes < limitBytes) return;
        abandoned = true;
        source.destroy();
      }, QUIET_MS);
      await pumped.finally(() => clearInterval(watch));
    },
  };
}
