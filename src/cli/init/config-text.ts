import { stringify } from 'yaml';
import { parseRepo, repoName } from '../../config/repo-url.ts';
import type { ForgeName, MergeMethodName } from '../../domain/settings.ts';
import { DEFAULT_SOCKET } from '../../rpc/socket-path.ts';
import { packagePath } from '../installation.ts';
import { slug } from '../run/options.ts';

export interface Project {
  readonly repo: string;
  readonly forge: ForgeName;
  readonly branch: string | null;
  readonly command: string;
  /** Null leaves the default. */
  readonly mergeMethod: MergeMethodName | null;
}

export function needsToken({ repo, forge }: Project): boolean {
  return forge !== 'git' || parseRepo(repo).kind === 'http';
}

/** `stateDir` is null under systemd, which supplies it along with the socket and the token. */
export function renderConfig(project: Project, stateDir: string | null): string {
  const systemd = stateDir === null;
  const lane = {
    repo: project.repo,
    forge: project.forge,
    token_file: systemd && needsToken(project) ? '$CREDENTIALS_DIRECTORY/token' : undefined,
    integration_branch: project.branch ?? undefined,
    merge_method: project.mergeMethod ?? undefined,
    label: project.forge === 'git' ? undefined : 'lane',
    gate: { command: project.command },
  };
  const config = {
    ...(systemd ? { socket: DEFAULT_SOCKET } : { state_dir: stateDir }),
    lanes: { [slug(repoName(project.repo), 'app')]: lane },
  };
  return `# yaml-language-server: $schema=${packagePath('merge-lane.schema.json')}\n${stringify(config, { lineWidth: 0 })}`;
}
