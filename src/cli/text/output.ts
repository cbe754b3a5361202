import { type Colours, coloursFor } from './colours.ts';
import { safeJson } from './safe-text.ts';

export interface Output {
  readonly colours: Colours;
  /** Aborts when the reader has gone, as `| head` does. Later writes are dropped. */
  readonly closed: AbortSignal;
  /** For text that is already safe. */
  write(text: string): void;
  print(line: string): void;
  /** One value, on one line. */
  json(value: unknown): void;
  /** Resolves once the reader has caught up, or gone. */
  drained(): Promise<void>;
}

export function createOutput(): Output {
  const { stdout, env } = process;
  const closing = new AbortController();
  stdout.on('error', (error) => closing.abort(error));
  const write = (text: string): void => {
    if (!closing.signal.aborted) stdout.write(text);
  };
  return {
    colours: coloursFor(stdout, env),
    closed: closing.signal,
    write,
    print: (line) => write(`${line}\n`),
    json: (value) => write(`${safeJson(value)}\n`),
    drained: () =>
      new Promise((resolve) => (closing.signal.aborted ? resolve() : stdout.write('', () => resolve()))),
  };
}
