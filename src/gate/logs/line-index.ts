import type { FileHandle } from 'node:fs/promises';
import { countLines } from '../output/plain-text.ts';
import { BLOCK_BYTES, NEWLINE, readBlock } from './blocks.ts';

/** Finds a line of a log with one read. A log only grows, so only its new part is ever counted. */
export class LineIndex {
  /** How many line breaks lie before the end of each block. */
  readonly #breaks: number[] = [];
  #size = 0;
  #endsMidLine = false;

  get total(): number {
    return (this.#breaks.at(-1) ?? 0) + Number(this.#endsMidLine);
  }

  async extend(file: FileHandle, size: number): Promise<void> {
    if (size <= this.#size) return;
    for (let at = Math.floor(this.#size / BLOCK_BYTES); at * BLOCK_BYTES < size; at += 1) {
      const block = await readBlock(file, at * BLOCK_BYTES, size);
      this.#breaks[at] = (this.#breaks[at - 1] ?? 0) + countLines(block.toString('latin1'));
      this.#endsMidLine = block.at(-1) !== NEWLINE;
    }
    this.#size = size;
  }

  /** The size of the file, for a line beyond its last. */
  async offsetOf(file: FileHandle, line: number): Promise<number> {
    if (line <= 1) return 0;
    const at = this.#breaks.findIndex((breaks) => breaks >= line - 1);
    if (at === -1) return this.#size;
    const block = await readBlock(file, at * BLOCK_BYTES, this.#size);
    let start = 0;
    for (let passed = this.#breaks[at - 1] ?? 0; passed < line - 1; passed += 1)
      start = block.indexOf(NEWLINE, start) + 1;
    return at * BLOCK_BYTES + start;
  }
}
