import { UsageError } from '../domain/errors.ts';
import { defaultStatePath, resolvePath, type Surroundings } from './paths.ts';
import { valueAt } from './problems.ts';
import { DEFAULT_SOCKET_PATH } from './schema.ts';

const CREDENTIAL_KEYS = [
  ['token_file'],
  ['github_app', 'private_key_file'],
  ['ssh', 'key_file'],
  ['commit', 'signing_key_file'],
];

/**
 * What a daemon on this configuration hides from a gate: its state, its sockets and all its credentials. They are
 * read from the data as typed, so a path counts even if its lane is not in use or a flag replaces it.
 */
export function privatePaths(data: unknown, where: Surroundings): string[] {
  const lanes: unknown[] = Object.values(valueAt(data, ['lanes']) ?? {});
  const gates = lanes.flatMap((lane) => [
    valueAt(lane, ['gate']),
    ...Object.values(valueAt(lane, ['gates']) ?? {}),
  ]);
  const written = [
    valueAt(data, ['state_dir']) ?? defaultStatePath(where.env),
    valueAt(data, ['socket']) ?? DEFAULT_SOCKET_PATH,
    valueAt(data, ['control_plane', 'socket']),
    valueAt(data, ['webhooks', 'secret_file']),
    ...lanes.flatMap((lane) => CREDENTIAL_KEYS.map((key) => valueAt(lane, key))),
    ...gates.map((gate) => valueAt(gate, ['nomad', 'token_file'])),
  ];
  return written.flatMap((path) => {
    try {
      return typeof path === 'string' ? resolvePath(path, where) : [];
    } catch (error) {
      // A variable that only the daemon has leads nowhere from here.
      if (error instanceof UsageError) return [];
      throw error;
    }
  });
}
