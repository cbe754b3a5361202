import * as z from 'zod';
import { CommitSha, type RunId } from '../../../domain/ids.ts';
import type { Notes } from '../../../ports/notes.ts';

const PREFIX = 'checks-run/';

const Watch = z.object({
  branch: z.string(),
  publishedMs: z.number(),
  /** A digest of the checks as last read, and when that last differed. */
  seen: z.string(),
  changedMs: z.number(),
});
export type Watch = z.infer<typeof Watch>;

const RunNote = z.object({
  /** The gate's digest and the candidate, under which the rest was chosen. */
  digest: z.string(),
  candidate: CommitSha,
  attempt: z.number(),
  commit: CommitSha,
  expected: z.array(z.string()),
  /** Null until the commit is known to be published. */
  watch: Watch.nullable(),
});
export type RunNote = z.infer<typeof RunNote>;

/** All that a restart needs to go on waiting for a run. */
export interface RunNotes {
  get(runId: RunId): RunNote | null;
  set(runId: RunId, note: RunNote): void;
  delete(runId: RunId): void;
  runIds(): RunId[];
}

export function runNotesIn(notes: Notes): RunNotes {
  return {
    get: (runId) => RunNote.safeParse(notes.get(PREFIX + runId)).data ?? null,
    set: (runId, note) => notes.set(PREFIX + runId, note),
    delete: (runId) => notes.delete(PREFIX + runId),
    runIds: () => [...notes.list(PREFIX).keys()].map((key) => key.slice(PREFIX.length)),
  };
}
