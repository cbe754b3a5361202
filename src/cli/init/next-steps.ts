import { dirname } from 'node:path';
import { parseRepo } from '../../config/repo-url.ts';
import { laneNameOf, needsToken, type Project, WEBHOOK_ADDRESS, WEBHOOK_SECRET_FILE } from './config-text.ts';

export function shellWord(text: string): string {
  return /^[\w@+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

const WEBHOOK_FORMS = {
  gitea:
    "in the repository's Settings > Webhooks, add one for push, pull request and status events, with that secret",
  github:
    "in the repository's Settings > Webhooks, add one for all events, as application/json, with that secret",
  gitlab:
    "in the project's Settings > Webhooks, add one for push, comment, merge request and pipeline events, with that secret token",
  azure:
    'in Project settings > Service hooks, add a Web Hook for each event of code, pull requests and builds, with that secret as the password',
};

function webhookSteps(project: Project, makeSecret: string): string[] {
  if (project.forge === 'git') return [];
  return [
    '# to have the lane act at once, add a webhook. Make a secret:',
    makeSecret,
    '# uncomment `webhooks` in the configuration, and restart the daemon;',
    `# ${WEBHOOK_FORMS[project.forge]};`,
    `# its URL must lead to http://${WEBHOOK_ADDRESS}/hooks/${laneNameOf(project)}, as through a proxy that adds TLS`,
  ];
}

export function foregroundSteps(project: Project, config: string): string[] {
  const flag = config === 'merge-lane.yaml' ? '' : ` --config ${shellWord(config)}`;
  return [
    ...(needsToken(project) ? ['export MERGE_LANE_TOKEN=...   # of an account that may merge'] : []),
    `merge-lane doctor${flag}`,
    `merge-lane serve${flag}`,
    project.forge === 'git'
      ? `merge-lane enqueue BRANCH --wait${flag}   # in another terminal`
      : '# then put the label `lane` on a PR, or comment `/lane merge`',
    ...webhookSteps(
      project,
      `(umask 077; mkdir -p ${dirname(WEBHOOK_SECRET_FILE)}; openssl rand -hex 32 > ${WEBHOOK_SECRET_FILE})`,
    ),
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
          '# with `webhooks`: install the secret as /etc/merge-lane/webhook-secret, with mode 600,',
          '# and name it as `secret_file: $CREDENTIALS_DIRECTORY/webhook-secret`',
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
    ...(project === null
      ? []
      : webhookSteps(
          project,
          "sudo sh -c 'umask 077; openssl rand -hex 32 > /etc/merge-lane/webhook-secret'",
        )),
  ];
}
