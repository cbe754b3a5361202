import { resolve } from 'node:path';
import { type ConfigFile, openConfig } from '../../config/load.ts';
import { resolvePath, type Surroundings } from '../../config/paths.ts';
import { privatePaths } from '../../config/private-paths.ts';
import { isKeys, valueAt } from '../../config/problems.ts';
import { UsageError } from '../../domain/errors.ts';
import type { PrId } from '../../domain/ids.ts';
import { parseAddress } from '../../domain/repo-address.ts';
import { chooseLane } from './choose-lane.ts';
import {
  checkFlags,
  complaintOf,
  flagKeys,
  type RunOptions,
  type RunSettings,
  withOneLane,
} from './options.ts';
import { comesFromFlag, withFlags } from './overrides.ts';

interface Request {
  readonly options: RunOptions & { readonly config: string };
  readonly prs: readonly PrId[];
  /** The URL of --repo held a token. */
  readonly tokenInUrl: boolean;
}

/** A flag's path starts at the working directory, and would otherwise be read like the file's own. */
function withAbsolutePaths(options: RunOptions, here: Surroundings): RunOptions {
  const absolute = (path: string | undefined): string | undefined => {
    try {
      return path?.trim() ? resolvePath(path, here) : path;
    } catch (error) {
      // The same error comes again with the others, under the name of its flag.
      if (error instanceof UsageError) return path;
      throw error;
    }
  };
  const { repo, tokenFile, stateDir } = options;
  const isPath = repo !== undefined && parseAddress(repo).kind === 'local' && !/^file:/i.test(repo);
  return {
    ...options,
    repo: isPath ? absolute(repo) : repo,
    tokenFile: absolute(tokenFile),
    stateDir: absolute(stateDir),
  };
}

function lanesOf(file: ConfigFile): { name: string; repo: string }[] {
  const lanes = valueAt(file.data, ['lanes']);
  const written = Object.entries(isKeys(lanes) ? lanes : {}).map(([name, lane]) => {
    const repo = valueAt(lane, ['repo']);
    return { name, repo: typeof repo === 'string' ? repo : '' };
  });
  // A file with no lane is wrong, and loading it says how.
  if (written.length === 0) file.settings();
  return written;
}

/** One lane of a configuration with the flags laid over it, and what its sandbox must hide. */
export function settingsFromConfig(
  { options, prs, tokenInUrl }: Request,
  here: Surroundings,
): { settings: RunSettings; hidden: string[] } {
  checkFlags(options);
  const file = openConfig(options.config, here.env);
  const lane = chooseLane(lanesOf(file), options.lane, prs);
  const flags = flagKeys(withAbsolutePaths(options, here));
  const settings = withOneLane(
    file.settings({
      lane,
      data: withFlags(file.data, lane, flags, tokenInUrl || options.tokenFile !== undefined),
      claim: (problem) => (comesFromFlag(problem.path, lane, flags) ? complaintOf(problem) : null),
    }),
  );
  if (settings.lanes[0].strategy === 'direct') {
    throw file.refusal({
      path: ['lanes', lane, 'strategy'],
      cause: 'A direct lane lands nothing.',
      remedy: 'Choose adaptive, bisect or serialized with --strategy.',
    });
  }
  return { settings, hidden: [resolve(options.config), ...privatePaths(file.data, file.where)] };
}
