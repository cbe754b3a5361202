import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../../domain/errors.ts';
import { DEFAULT_SOCKET } from '../../rpc/socket-path.ts';

const SocketKey = z.object({ socket: z.string().default('./lane.sock') });

/** Reads that one key: the rest may name things, such as `$CREDENTIALS_DIRECTORY`, that only the daemon has. */
async function configuredSocket(file: string, env: NodeJS.ProcessEnv): Promise<string> {
  const [{ readDocument }, { resolvePath }] = await Promise.all([
    import('../../config/document.ts'),
    import('../../config/paths.ts'),
  ]);
  const { data } = readDocument(file);
  // This throws, with each line that is not YAML.
  if (data === undefined) (await import('../../config/load.ts')).openConfig(file, env);
  const { data: config } = SocketKey.safeParse(data);
  if (config) return resolvePath(config.socket, { dir: dirname(file), env });
  throw new UsageError(
    `Cannot read \`socket\` from ${file}.`,
    'Find the error with `merge-lane doctor`, or name the socket with --socket.',
  );
}

export async function findSocket(
  options: { readonly socket?: string; readonly config?: string },
  env: NodeJS.ProcessEnv,
  cwd: string,
): Promise<string> {
  if (options.socket !== undefined) return options.socket;
  if (options.config !== undefined) return configuredSocket(resolve(cwd, options.config), env);
  if (env.MERGE_LANE_SOCKET) return env.MERGE_LANE_SOCKET;
  const nearby = resolve(cwd, 'merge-lane.yaml');
  return existsSync(nearby) ? configuredSocket(nearby, env) : DEFAULT_SOCKET;
}
