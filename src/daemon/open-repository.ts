import { type Mirror, type MirrorOptions, openMirror } from '../git/mirror.ts';
import type { Forge } from '../ports/forge.ts';
import { type ConnectOptions, connect } from './connect.ts';

export interface OpenRepository {
  readonly mirror: Mirror;
  readonly forge: Forge;
  /** Cuts the calls to the remote and the forge, but leaves the mirror open. */
  readonly disconnect: () => Promise<void>;
  /** Ends whatever git or the forge is still being asked, so that a silent one cannot hold up an exit. */
  readonly close: () => Promise<void>;
}

/** A mirror in `dir` and its forge, on the same credentials. `earlier` has that folder open already. Nothing here reaches the network. */
export async function openRepository(
  dir: string,
  options: ConnectOptions & Pick<MirrorOptions, 'database' | 'commit'>,
  earlier?: Mirror,
): Promise<OpenRepository> {
  const { access, database, commit, env, secrets, clock, logger } = options;
  const { repo, ssh } = access;
  const connection = await connect(options);
  const settings = { dir, database, commit, repo, ssh, login: connection.login, env, secrets, clock, logger };
  const mirror = earlier?.reopen(settings) ?? (await openMirror(settings));
  const ending = (how: 'disconnect' | 'close') => (): Promise<void> => {
    connection.close();
    return mirror[how]();
  };
  return {
    mirror,
    forge: connection.forge(mirror.remote),
    disconnect: ending('disconnect'),
    close: ending('close'),
  };
}
