// A log's start is written straight to its file, so an offset that a reader holds stays valid. What comes
// after goes to numbered pieces, of which only the newest are kept; they join the file when it closes.
import { appendFile, type FileHandle, mkdir, open, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import PQueue from 'p-queue';
import type { LogWriter } from '../../ports/gate.ts';
import { nextBoundary } from './utf8.ts';

const PIECES_KEPT = 16;
const ROOM_FOR_NOTICE_BYTES = 128;
const COPY_BYTES = 256 * 1024;
export const TAIL_SUFFIX = '.tail';

function shares(limitBytes: number): { headBytes: number; pieceBytes: number } {
  const half = Math.floor(limitBytes / 2);
  return { headBytes: half - ROOM_FOR_NOTICE_BYTES, pieceBytes: Math.floor(half / PIECES_KEPT) };
}

async function appendPiece(file: string, piece: string, afterGap: boolean): Promise<void> {
  const source = await open(piece, 'r');
  try {
    const buffer = Buffer.allocUnsafe(COPY_BYTES);
    for (let first = true; ; first = false) {
      const bytes = buffer.subarray(0, (await source.read(buffer, 0, COPY_BYTES)).bytesRead);
      if (bytes.length === 0) return;
      await appendFile(file, bytes.subarray(first && afterGap ? nextBoundary(bytes, 0) : 0));
    }
  } finally {
    await source.close();
  }
}

/** Moves the pieces onto the end of the file. It also finishes the log of a process that died. */
export async function joinTail(file: string, limitBytes: number): Promise<void> {
  const tail = file + TAIL_SUFFIX;
  try {
    const pieces = (await readdir(tail)).map(Number).sort((a, b) => a - b);
    const lostBytes = (pieces[0] ?? 0) * shares(limitBytes).pieceBytes;
    if (lostBytes > 0) await appendFile(file, `\n[merge-lane] ${lostBytes} bytes of output left out\n`);
    for (const piece of pieces) {
      await appendPiece(file, join(tail, String(piece)), lostBytes > 0 && piece === pieces[0]);
      await rm(join(tail, String(piece)));
    }
  } finally {
    await rm(tail, { recursive: true, force: true });
  }
}

export async function openCappedFile(file: string, limitBytes: number): Promise<LogWriter> {
  const { headBytes, pieceBytes } = shares(limitBytes);
  const tail = file + TAIL_SUFFIX;
  let handle: FileHandle = await open(file, 'a', 0o600);
  let roomBytes = headBytes - (await handle.stat()).size;
  let piece = -1;
  const turns = new PQueue({ concurrency: 1 });

  async function startPiece(): Promise<void> {
    await handle.close();
    await mkdir(tail, { recursive: true, mode: 0o700 });
    piece += 1;
    if (piece >= PIECES_KEPT) await rm(join(tail, String(piece - PIECES_KEPT)), { force: true });
    handle = await open(join(tail, String(piece)), 'w', 0o600);
    roomBytes = pieceBytes;
  }

  async function write(text: string | Uint8Array): Promise<void> {
    let rest = Buffer.isBuffer(text) ? text : Buffer.from(text);
    while (rest.length > 0) {
      if (roomBytes <= 0) await startPiece();
      const length = piece < 0 ? nextBoundary(rest, roomBytes) : Math.min(rest.length, roomBytes);
      const { bytesWritten } = await handle.write(rest, 0, length);
      roomBytes -= bytesWritten;
      rest = rest.subarray(bytesWritten);
    }
  }

  async function close(): Promise<void> {
    await handle.close();
    if (piece >= 0) await joinTail(file, limitBytes);
  }

  let closed: Promise<void> | undefined;
  return { write: (text) => turns.add(() => write(text)), close: () => (closed ??= turns.add(close)) };
}
