import type { RunId } from '../../../domain/ids.ts';
import type { RunLogs } from '../../../ports/gate.ts';
import { NEWLINE } from '../../logs/blocks.ts';
import { notice } from '../local/context.ts';

/** A run's log, which its worker adds to from afar. */
export interface RemoteLog {
  /** In bytes. */
  readonly length: () => number;
  /** A chunk that is sent again, because the answer was lost, is written once. */
  append(offset: number, bytes: Buffer): Promise<void>;
  /** A line from the daemon. It never throws. */
  note(text: string): Promise<void>;
  close(): Promise<void>;
}

export async function openRemoteLog(logs: RunLogs, runId: RunId): Promise<RemoteLog> {
  const writer = await logs.open(runId);
  let length = (await logs.read(runId, Number.MAX_SAFE_INTEGER)).offset;
  let isMidLine = false;

  function write(bytes: Buffer): Promise<void> {
    length += bytes.length;
    isMidLine = bytes.at(-1) !== NEWLINE;
    return writer.write(bytes);
  }

  return {
    length: () => length,
    async append(offset, bytes) {
      if (bytes.length > 0 && offset + bytes.length !== length) await write(bytes);
    },
    note(text) {
      const line = `${isMidLine ? '\n' : ''}${notice(text)}`;
      return write(Buffer.from(line)).catch(() => {});
    },
    close: () => writer.close(),
  };
}
