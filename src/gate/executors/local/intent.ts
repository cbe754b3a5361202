import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { MARK } from './reaper.ts';

const Mark = z.string().regex(MARK);

/** Written before a run starts anything: all that a later process needs to clear up after it. */
const Intent = z.object({
  runId: z.string(),
  marks: z.object({ setup: Mark, gate: Mark, teardown: Mark }),
  variables: z.record(z.string(), z.string()),
  teardown: z.object({ command: z.string(), cwd: z.string() }).nullable(),
});
export type Intent = z.infer<typeof Intent>;

const FILE = 'intent.json';

export async function recordIntent(runDir: string, intent: Intent): Promise<void> {
  const draft = join(runDir, `${FILE}.new`);
  // No process outlives a power cut, but what `setup` made may.
  await writeFile(draft, JSON.stringify(intent), { flush: intent.teardown !== null });
  await rename(draft, join(runDir, FILE));
}

/** Null if the run never got as far as starting anything. */
export async function readIntent(runDir: string): Promise<Intent | null> {
  try {
    return Intent.parse(JSON.parse(await readFile(join(runDir, FILE), 'utf8')));
  } catch {
    return null;
  }
}

export async function settleIntent(runDir: string): Promise<void> {
  await rename(join(runDir, FILE), join(runDir, `${FILE}.done`));
}
