import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const projectRoot = fileURLToPath(new URL('../..', import.meta.url));
export const cliPath = join(projectRoot, 'dist/src/cli/main.js');

/** A folder that is removed when the test ends. */
export function scratchDir() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'lane-')));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}

/** Resolves with the first truthy value of `condition`. */
export async function until<T>(condition: () => T | Promise<T>) {
  const deadlineMs = performance.now() + 90_000;
  for (;;) {
    const beganMs = performance.now();
    const value = await condition();
    if (value) return value as Exclude<T, false | '' | 0 | null | undefined>;
    const nowMs = performance.now();
    if (nowMs > deadlineMs) throw new Error(`Timed out waiting for ${String(condition)}`);
    // A check that runs git or calls a server is made less often, or it would slow down what it waits for.
    await delay(Math.min(15 + 3 * (nowMs - beganMs), 250));
  }
}

export function recordingLogger() {
  const lines: { level: string; message: string; fields: object }[] = [];
  const at = (level: string) => (fields: object, message: string) =>
    void lines.push({ level, message, fields });
  return { lines, debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

export function memoryNotes() {
  const notes = new Map<string, unknown>();
  return {
    get: (key: string) => notes.get(key),
    set: (key: string, value: unknown) => void notes.set(key, structuredClone(value)),
    delete: (key: string) => void notes.delete(key),
    list: (prefix: string) => new Map([...notes].filter(([key]) => key.startsWith(prefix))),
  };
}
