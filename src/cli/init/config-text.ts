import { Document, visit } from 'yaml';
import { parseRepo, repoName } from '../../config/repo-url.ts';
import type { ForgeName, MergeMethodName } from '../../domain/settings.ts';
import { DEFAULT_SOCKET } from '../../rpc/socket-path.ts';
import { packagePath } from '../installation.ts';
import { slug } from '../run/options.ts';
import type { OfferedGates } from './workspace-gates.ts';

export const WEBHOOK_ADDRESS = '127.0.0.1:7338';
/** Outside the checkout, from where it could be committed. */
export const WEBHOOK_SECRET_FILE = '~/.config/merge-lane/webhook-secret';

export interface Project {
  readonly repo: string;
  readonly forge: ForgeName;
  readonly branch: string | null;
  /** Null where `offered` takes its place. */
  readonly command: string | null;
  /** For a workspace. Beside a `command`, they are written as a comment. */
  readonly offered?: OfferedGates | null;
  /** Null leaves the default. */
  readonly mergeMethod: MergeMethodName | null;
  /** Null turns `follow_head` on, on a forge. */
  readonly whyNotFollow: string | null;
}

export function needsToken({ repo, forge }: Project): boolean {
  return forge !== 'git' || parseRepo(repo).kind === 'http';
}

export function laneNameOf({ repo }: Project): string {
  return slug(repoName(repo), 'app');
}

function steeringLines({ whyNotFollow, forge }: Project): string[] {
  return [
    'urgent_label: hotfix',
    'status_comment: true',
    'comment_commands: true',
    'post_status: true',
    '# Keeps a labelled PR queued after a push. Safe where each push needs a new approval.',
    ...(whyNotFollow === null ? ['follow_head: true'] : [`# ${whyNotFollow}`, '# follow_head: true']),
    '# priority_labels: { p1: 10 }',
    // Only on GitHub is such a name out of the reach of whoever signs up.
    `# trusted_bots: ["${forge === 'github' ? 'renovate[bot]' : 'LOGIN OF YOUR BOT'}"]`,
  ].map((line) => `    ${line}`);
}

/** A list takes one line. */
function toYaml(value: object): string {
  const document = new Document(value);
  visit(document, { Seq: (_key, list) => void (list.flow = true) });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

function offerLines({ command, offered }: Project): string[] {
  if (command === null || !offered) return [];
  const lines = toYaml(offered).trimEnd().split('\n');
  return ['To test only the packages that a PR can break, put these in place of `gate`.', ...lines].map(
    (line) => `    # ${line}`,
  );
}

function listenerLines(systemd: boolean): string[] {
  const secretFile = systemd ? '$CREDENTIALS_DIRECTORY/webhook-secret' : WEBHOOK_SECRET_FILE;
  return [
    '# The web page. PRs link to `url`, so make that the address at which people reach it.',
    '# dashboard: { listen: 127.0.0.1:7337, url: https://lane.example.com }',
    '# With a webhook the lane acts at once, and polls less.',
    `# webhooks: { listen: ${WEBHOOK_ADDRESS}, secret_file: ${secretFile} }`,
  ];
}

/** `stateDir` is null under systemd, which supplies it along with the socket and the secrets. */
export function renderConfig(project: Project, stateDir: string | null): string {
  const systemd = stateDir === null;
  const onForge = project.forge !== 'git';
  const lane = {
    repo: project.repo,
    forge: project.forge,
    token_file: systemd && needsToken(project) ? '$CREDENTIALS_DIRECTORY/token' : undefined,
    integration_branch: project.branch ?? undefined,
    merge_method: project.mergeMethod ?? undefined,
    ...(project.command === null ? project.offered : { gate: { command: project.command } }),
    label: onForge ? 'lane' : undefined,
  };
  const config = {
    ...(systemd ? { socket: DEFAULT_SOCKET } : { state_dir: stateDir }),
    lanes: { [laneNameOf(project)]: lane },
  };
  const more = [
    ...offerLines(project),
    ...(onForge ? [...steeringLines(project), ...listenerLines(systemd)] : []),
  ];
  return [
    `# yaml-language-server: $schema=${packagePath('merge-lane.schema.json')}\n`,
    toYaml(config),
    ...more.map((line) => `${line}\n`),
  ].join('');
}
