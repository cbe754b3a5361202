import { parseRepo } from '../../config/repo-url.ts';
import { needsToken, type Project } from './config-text.ts';

function shellWord(text: string): string {
  return /^[\w@+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function foregroundSteps(project: Project, config: string): string[] {
  const flag = config === 'merge-lane.yaml' ? '' : ` --config ${shellWord(config)}`;
  return [
    ...(needsToken(project) ? ['export MERGE_LANE_TOKEN=...   # of an account that may merge'] : []),
    `merge-lane doctor${flag}`,
    `merge-lane serve${flag}`,
    project.forge === 'git'
      ? `merge-lane enqueue BRANCH --wait${flag}   # in another terminal`
      : '# then put the label `lane` on a PR',
  ];
}

/** `project` is null where the configuration was there before. */
export function systemdSteps(project: Project | null, dir: string): string[] {
  const file = (suffix: string): string => shellWord(`${dir}/merge-lane.${suffix}`);
  const kind = project && parseRepo(project.repo).kind;
  return [
    ...(project === null
      ? [
          '# in the configuration: set `socket: /run/merge-lane/lane.sock`, remove `state_dir`,',
          '# and name a token as `token_file: $CREDENTIALS_DIRECTORY/token`',
        ]
      : []),
    ...(kind === 'ssh'
      ? ['# the service has no ~/.ssh: set `ssh.key_file` and `ssh.known_hosts_file` in the configuration']
      : []),
    ...(kind === 'local'
      ? ['# the service may write only its state: add ReadWritePaths= for the repository to the unit']
      : []),
    `sudo install -D -m 644 ${file('sysusers.conf')} /etc/sysusers.d/merge-lane.conf`,
    'sudo systemd-sysusers',
    `sudo install -m 644 ${file('service')} ${file('socket')} /etc/systemd/system/`,
    ...(project === null || needsToken(project)
      ? ['sudo install -D -m 600 YOUR_TOKEN_FILE /etc/merge-lane/token']
      : []),
    'sudo systemctl enable --now merge-lane.service',
    'sudo usermod -aG merge-lane "$USER"   # to use the socket, from the next login',
  ];
}
