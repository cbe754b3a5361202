import type { Output } from '../text/output.ts';

const REDRAW_MS = 200;
// With wrapping off, a line takes one row however wide its characters are, so it can be erased exactly.
const [WRAP_OFF, WRAP_ON] = ['\u001b[?7l', '\u001b[?7h'];

/** Lasting lines, and on a terminal a few live ones below them. */
interface Screen {
  /** Lets `write` print anywhere, also to standard error, without tearing the live lines. */
  above(write: () => void): void;
  /** Shows these lines until the returned function is called. */
  live(lines: (columns: number) => string[]): () => void;
}

export function createScreen(output: Output, terminal: { columns: number; rows: number } | null): Screen {
  let source: ((columns: number) => string[]) | null = null;
  let shown: string[] = [];

  function draw(lines: string[]): void {
    if (lines.join('\n') === shown.join('\n')) return;
    const erase = shown.length === 0 ? '' : `\r\u001b[${shown.length}A\u001b[J`;
    output.write(erase + (lines.length === 0 ? '' : `${WRAP_OFF}${lines.join('\n')}${WRAP_ON}\n`));
    shown = lines;
  }

  function redraw(): void {
    if (terminal === null || source === null) return;
    // A terminal that does not know its size reports 0.
    draw(source(terminal.columns || 80).slice(0, Math.max(1, (terminal.rows || 24) - 2)));
  }

  return {
    above(write) {
      const before = shown;
      draw([]);
      write();
      draw(before);
    },
    live(lines) {
      source = lines;
      const timer = setInterval(redraw, REDRAW_MS).unref();
      return () => {
        clearInterval(timer);
        source = null;
        draw([]);
      };
    },
  };
}
