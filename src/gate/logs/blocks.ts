import type { FileHandle } from 'node:fs/promises';
import { wholeLength } from './utf8.ts';

export const BLOCK_BYTES = 256 * 1024;
export const NEWLINE = 0x0a;

export async function readBlock(file: FileHandle, offset: number, end: number): Promise<Buffer> {
  const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(BLOCK_BYTES, end - offset)));
  return buffer.subarray(0, (await file.read(buffer, 0, buffer.length, offset)).bytesRead);
}

/** The file's text, in pieces that each end at the end of a line, unless that line is longer than a block. */
export async function* textOf(file: FileHandle, size: number): AsyncGenerator<string> {
  for (let offset = 0; offset < size; ) {
    const block = await readBlock(file, offset, size);
    const length =
      block.length < BLOCK_BYTES ? block.length : block.lastIndexOf(NEWLINE) + 1 || wholeLength(block);
    if (length === 0) return;
    yield block.toString('utf8', 0, length);
    offset += length;
  }
}
