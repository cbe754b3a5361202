import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { MARK } from './kill.ts';

const Mark = z.string().regex(MARK);

/** Written before a run starts anything: all that a later process needs to clear up after it. */
const RunRecord = z.object({
  runId: z.string(),
  marks: z.object({ setup: Mark, gate: Mark, teardown: Mark }),
  variables: z.record(z.string(), z.string()),
  teardown: z.object({ command: z.string(), cwd: z.string() }).nullable(),
});
export type RunRecord = z.infer<typeof RunRecord>;

const FILE = 'intent.json';

export async function writeRunRecord(runDir: string, record: RunRecord): Promise<void> {
  const draft = join(runDir, `${FILE}.new`);
  // What `setup` made may outlive a power cut, so a record with a `teardown` must too.
  await writeFile(draft, JSON.stringify(record), { flush: record.teardown !== null });
  await rename(draft, join(runDir, FILE));
}

/** Null if the run never got as far as starting anything. */
export async function readRunRecord(runDir: string): Promise<RunRecord | null> {
  try {
    return RunRecord.parse(JSON.parse(await readFile(join(runDir, FILE), 'utf8')));
  } catch {
    return null;
  }
}

/** Marks the run as cleared up, so that a restart does not run its `teardown` again. */
export async function closeRunRecord(runDir: string): Promise<void> {
  await rename(join(runDir, FILE), join(runDir, `${FILE}.done`));
}
