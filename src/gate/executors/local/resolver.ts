import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { CandidateFault, LaneFault } from '../../../domain/errors.ts';
import { LIMITS } from '../../../domain/limits.ts';
import { durationText } from '../../../domain/time.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { RunResolver } from '../../../ports/resolver.ts';
import type { Secrets } from '../../../ports/secrets.ts';
import { removeTree } from '../../../system/remove-tree.ts';
import { createOutputReader } from '../../output/reader.ts';
import { chooseEnclosure, type EnclosureOptions } from './choose-enclosure.ts';
import { lowDiskFault } from './disk.ts';
import { secretValues } from './environment.ts';
import { runJob } from './job.ts';
import { newMark } from './kill.ts';

export interface ResolverOptions extends Omit<EnclosureOptions, 'mountsExist' | 'subject'> {
  /** Its own folder in the state directory. */
  readonly dir: string;
  readonly minFreeDiskBytes: number;
  readonly secrets: Secrets;
  readonly clock: Clock;
}

/** A resolver runs a PR's code, so it is confined as a gate is. It takes one job at a time. */
export async function createResolverRunner(options: ResolverOptions): Promise<RunResolver> {
  const { dir, minFreeDiskBytes, secrets, clock } = options;
  for (const value of secretValues(options.env, options.settings)) secrets.learn(value);
  const enclosure = await chooseEnclosure({ ...options, subject: 'A resolver', mountsExist: 'maybe' });

  async function runIn(runDir: string, ...[{ command, checkout, paths }, signal]: Parameters<RunResolver>) {
    const variables = { MERGE_LANE_PATHS: paths.join('\n') };
    const enclosed = await enclosure.enclose({ command, checkout, runDir, variables, formerCheckouts: [] });
    const reader = createOutputReader(secrets);
    const job = await runJob({
      launch: enclosed.launch,
      mark: newMark(),
      pipePath: join(runDir, 'output.pipe'),
      timeoutMs: LIMITS.resolverMs,
      take: async (chunk) => void reader.push(chunk),
      clock,
      signal,
    });
    const [, started] = await Promise.all([job.end(), enclosed.settle()]);
    reader.end();
    const { ending } = job;
    const failure = (reason: string) => ({ reason, output: reader.excerpt() });
    if (ending.kind === 'aborted') return failure('was stopped');
    if (ending.kind === 'timed-out') return failure(`did not end within ${durationText(LIMITS.resolverMs)}`);
    if (ending.kind === 'unstarted' || !started) {
      const why = ending.kind === 'unstarted' ? ending.reason : reader.lastLine();
      throw new LaneFault('gate', `A resolver could not start: ${why}`, 'Run `merge-lane doctor`.');
    }
    if (ending.code === 0) return null;
    const full = await lowDiskFault(dir, minFreeDiskBytes);
    if (full)
      throw new CandidateFault(`a resolver ran out of space: ${full.message}`, full.remedy, [], 'disk');
    return failure(`failed with exit code ${ending.code}`);
  }

  return async (job, signal) => {
    const runDir = join(dir, 'run');
    await removeTree(runDir);
    await mkdir(runDir, { recursive: true, mode: 0o700 });
    const full = await lowDiskFault(dir, minFreeDiskBytes);
    if (full) throw full;
    return runIn(runDir, job, signal).finally(() => removeTree(runDir));
  };
}
