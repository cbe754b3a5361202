import type { Candidate } from '../../domain/candidates.ts';
import { messageOf } from '../../domain/errors.ts';
import { hintedRows } from '../../domain/hints.ts';
import type { RowId } from '../../domain/ids.ts';
import { Claims, type InputRules } from '../../domain/inputs.ts';
import { missingInputs } from '../../domain/missing-inputs.ts';
import type { Run, RunOutcome } from '../../domain/runs.ts';
import type { Failure } from '../../domain/verdicts.ts';
import type { Logger } from '../../ports/logger.ts';
import type { Inputs, Repository } from '../../ports/repository.ts';
import { type FailsWithDeps, findFailsWith } from '../evidence/fails-with.ts';
import type { LaneGate } from '../evidence/gates.ts';
import { findOrigins, type OriginsDeps } from '../evidence/origins.ts';
import type { Queue } from '../queue/queue.ts';

interface OwnDeps {
  readonly queue: Pick<Queue, 'front'>;
  readonly repository: Pick<Repository, 'changedPaths' | 'containedIn'>;
  readonly config: InputRules;
  readonly inputs: Pick<Inputs, 'files'>;
  readonly logger: Logger;
}

export type ExamineDeps = OwnDeps & FailsWithDeps & OriginsDeps;

/** What git can add to a red verdict. Each part only saves runs or adds detail, so the verdict is recorded without it if need be. */
export async function examineRed(
  deps: ExamineDeps,
  gate: LaneGate,
  run: Run,
  failure: Failure,
): Promise<Omit<RunOutcome, 'run' | 'verdict'>> {
  const { candidate, probe } = run;
  const touched = probe ? null : await changedPaths(deps, candidate);
  return {
    hinted: touched ? hintedRows(failure, touched) : [],
    builtOn: await orNothing(deps, rowsUnderLast(deps, candidate)),
    failsWith: await orNothing(deps, findFailsWith(deps, run, failure)),
    origins: touched
      ? await orNothing(deps, findOrigins(deps, gate.learning, candidate, failure, touched))
      : undefined,
    missingInputs: await orNothing(deps, findMissingInputs(deps, gate, candidate, failure)),
  };
}

export async function changedPaths(deps: OwnDeps, { base, steps }: Candidate): Promise<Map<RowId, string[]>> {
  const touched = new Map<RowId, string[]>();
  const read = async (): Promise<void> => {
    for (const { row, head } of steps) touched.set(row, await deps.repository.changedPaths(base, head));
  };
  await orNothing(deps, read());
  return touched;
}

/** Only a run of the base or of one row is ever reported. */
async function findMissingInputs(
  { config, inputs }: OwnDeps,
  { name, seesWholeTree, adapter }: LaneGate,
  { tree, steps }: Candidate,
  failure: Failure,
): Promise<string[] | undefined> {
  if (seesWholeTree || !adapter.hidesOtherFiles || steps.filter(({ carried }) => !carried).length > 1)
    return undefined;
  const claims = new Claims(config);
  return missingInputs(failure, await inputs.files(tree), (file) => claims.touchedBy([file]).includes(name));
}

async function rowsUnderLast({ queue, repository }: OwnDeps, { steps }: Candidate): Promise<RowId[]> {
  const last = steps.at(-1);
  if (!last) return [];
  const others = queue.front().filter(({ id }) => id !== last.row);
  const contained = await repository.containedIn(
    last.head,
    others.map(({ head }) => head),
  );
  return others.filter(({ head }) => contained.has(head)).map(({ id }) => id);
}

function orNothing<T>({ logger }: OwnDeps, work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    logger.warn({ reason: messageOf(error) }, 'git could not say more about a failure');
    return undefined;
  });
}
