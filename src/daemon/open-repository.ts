import { type Mirror, type MirrorOptions, openMirror } from '../git/mirror.ts';
import type { Forge } from '../ports/forge.ts';
import { type ConnectOptions, connect } from './connect.ts';

export interface OpenRepository {
  readonly mirror: Mirror;
  readonly forge: Forge;
  /** Ends whatever git or the forge is still being asked, so that a silent one cannot hold up an exit. */
  readonly close: () => Promise<void>;
}

/** A mirror in `dir` and its forge, on the same credentials. Nothing here reaches the network. */
export async function openRepository(
  dir: string,
  options: ConnectOptions & Pick<MirrorOptions, 'database' | 'commit'>,
): Promise<OpenRepository> {
  const { access, database, commit, env, secrets, clock, logger } = options;
  const { repo, ssh } = access;
  const connection = await connect(options);
  const mirror = await openMirror({
    dir,
    database,
    commit,
    repo,
    ssh,
    login: connection.login,
    env,
    secrets,
    clock,
    logger,
  });
  const close = (): Promise<void> => {
    connection.close();
    return mirror.close();
  };
  return { mirror, forge: connection.forge(mirror.remote), close };
}
