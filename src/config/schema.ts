import * as z from 'zod';
import { LIMITS } from '../domain/limits.ts';
import { LANE_IDENTITY } from '../domain/people.ts';
import {
  FORGE_NAMES,
  LANDING_MODES,
  MERGE_METHODS,
  SANDBOX_MODES,
  STRATEGY_NAMES,
} from '../domain/settings.ts';
import { EmailAddress, InputPattern, MessageTemplate, PathPattern, PersonName } from './commit-values.ts';
import {
  AutoOrDuration,
  BranchName,
  because,
  CheckoutPath,
  Command,
  count,
  DeleteOrDuration,
  Duration,
  NameOfGate,
  HostName,
  isUsableBranch,
  LaneName,
  ListenAddress,
  Login,
  listOf,
  Path,
  PublicUrl,
  Size,
  Switch,
  Text,
  VariableName,
  WholeNumber,
} from './values.ts';

// The JSON Schema, the reference page and the hints in error messages all come from these descriptions.

function optional<Schema extends z.ZodType>(schema: Schema, description: string, example?: unknown) {
  return schema.optional().meta({ description, ...(example === undefined ? {} : { examples: [example] }) });
}

function usually<Schema extends z.ZodType>(schema: Schema, value: z.input<Schema> & {}, description: string) {
  return schema.prefault(value).meta({ description, default: value });
}

const Mount = z.preprocess(
  (value) => (typeof value === 'string' ? { path: value } : value),
  z.strictObject({
    path: Path.meta({ description: 'It appears at the same place.', examples: ['/var/cache/app'] }),
    writable: usually(Switch, false, 'Lets the gate, and so any PR, write there.'),
  }),
);

/** These confine the `run` rules of `resolve` too. */
export const SANDBOX_KEYS = {
  sandbox: usually(
    z.enum(SANDBOX_MODES),
    'auto',
    'The bubblewrap sandbox. Where none is possible, `auto` makes `serve` refuse and `run` warn.',
  ),
  network: usually(Switch, true, "A sandboxed gate shares the host's network, loopback included."),
  env: optional(
    z.record(VariableName, z.string().meta({ type: ['string', 'number', 'boolean'] })),
    'Variables to set for the gate.',
    { NODE_ENV: 'test' },
  ),
  pass_env: optional(
    listOf(VariableName),
    "The daemon's variables to hand on. A sandboxed gate gets no other but PATH, the locale and the like.",
    ['NPM_CONFIG_CACHE'],
  ),
  mounts: optional(listOf(Mount.meta({ shorthand: true })), 'More paths to show inside the sandbox.'),
};

const Nomad = z.strictObject({
  address: PublicUrl.meta({ description: "The cluster's HTTP API.", examples: ['http://127.0.0.1:4646'] }),
  token_file: optional(
    Path,
    'Holds an ACL token, and is read again after a 403. Default: `NOMAD_TOKEN`.',
    './nomad-token',
  ),
  cpu: usually(count(10_000_000), 1000, 'What each job asks for, in MHz.'),
  memory: usually(
    Size.refine(
      (size) => size >= 128 * 2 ** 20,
      because('is too little for the worker itself', 'Give 128MiB more than the gate needs.'),
    ),
    '2GiB',
    'What each job asks for, and may use. The worker takes about 70 MiB of it.',
  ),
  namespace: usually(Text, 'default', "The jobs' namespace."),
  datacenters: optional(listOf(Text), 'Where jobs may run. Default: anywhere.', ['dc1']),
  node_pool: optional(Text, "The nodes that jobs may run on. Default: the namespace's pool.", 'ci'),
  user: optional(
    Text,
    "The worker's user on each node. Default: that of Nomad's agent, usually root.",
    'merge-lane',
  ),
  work_dir: optional(
    Path.refine(
      (path) => path.startsWith('/'),
      because('is not an absolute path', 'It is a folder on the nodes, so write it in full.'),
    ),
    "Holds each node's mirror, checkouts and kept paths. Default: `/var/tmp/merge-lane-<uid>`.",
    '/var/cache/merge-lane',
  ),
});

export const COMMAND_GATE_KEYS = {
  command: optional(
    Command,
    "Runs through `sh -c` in the candidate's checkout. Exit 0 is green.",
    'npm ci && npm test',
  ),
  probe: optional(
    Command,
    'Runs only the tests whose ids are in `$MERGE_LANE_TESTS_FILE`, one a line, to find a culprit sooner. It lands nothing.',
    `xargs -d '\\n' pytest < "$MERGE_LANE_TESTS_FILE"`,
  ),
  ...SANDBOX_KEYS,
  setup: optional(
    Command,
    'Runs before each gate, outside the sandbox, in the folder of this file. Its failure is an error, not a red.',
    './db up',
  ),
  teardown: optional(
    Command,
    'Runs after each gate, also after a timeout, a cancel or a crash.',
    './db down',
  ),
  keep: optional(
    listOf(CheckoutPath),
    'Untracked paths that carry over between runs, and only from a run whose tree landed.',
    ['node_modules'],
  ),
  junit: optional(
    listOf(CheckoutPath),
    'Patterns for JUnit files that name the failing tests. Without them the log is read.',
    'reports/*.xml',
  ),
  nomad: optional(Nomad, 'Runs each run and probe as a batch job on a Nomad cluster. It needs `workers`.'),
};

export const CHECKS_GATE_KEYS = {
  checks: optional(
    listOf(Text),
    "The forge's checks that must pass on the candidate, or `required` for those that the branch requires.",
    ['build', 'test'],
  ),
  ignore_checks: optional(listOf(Text), 'Checks that PRs need but that never run on a candidate.', ['cla']),
  allow_skipped: optional(listOf(Text), 'Checks that count as passed when skipped.', ['docs']),
  start_timeout: usually(Duration, '10m', 'How long a check may take to appear before the lane is blocked.'),
  reuse_head_checks: usually(
    Switch,
    false,
    "Needs no run where a PR's head has the very tree of the candidate, and has passed these checks.",
  ),
  trust_forks: usually(
    Switch,
    false,
    "Takes PRs from forks, though CI runs them with the repository's secrets.",
  ),
};

const Gate = z.strictObject({
  timeout: usually(
    AutoOrDuration,
    '2h',
    'A run that takes longer is red. `auto`: twice the p95 of recent green runs, at least 30s, and 2h until there are ten.',
  ),
  ...COMMAND_GATE_KEYS,
  ...CHECKS_GATE_KEYS,
  candidate_prefix: usually(
    Text.refine(
      (prefix) => isUsableBranch(`${prefix}x`),
      because('cannot start a branch name', 'Write it like lane/.'),
    ),
    'lane/',
    'Starts the name of each branch that the lane publishes, for checks or for a batch PR.',
  ),
  candidate_refs: usually(DeleteOrDuration, 'delete', 'How long such a branch stays once it has served.'),
});

const NamedGate = z.strictObject({
  inputs: listOf(InputPattern).meta({
    description:
      'Patterns, as in `.gitignore`, for what it depends on. It also gets every path that no gate and no `ungated` pattern claims.',
    examples: [['/api/', '/lib/']],
  }),
  ...Gate.shape,
});
export type GateConfig = z.output<typeof Gate>;

const Commit = z.strictObject({
  message: optional(
    MessageTemplate,
    'A template, in quotes. Default: `Merge {pr} into {branch}`; for a squash `{title} ({pr})`, or `{title}` on plain git.',
    'chore: land {pr}',
  ),
  name: usually(PersonName, LANE_IDENTITY.name, "The committer's name."),
  email: usually(EmailAddress, LANE_IDENTITY.email, "The committer's address."),
  sign_off: usually(Switch, false, 'Adds a `Signed-off-by` trailer for the committer.'),
  signing_key_file: optional(Path, 'An SSH private key with no passphrase, to sign with.', './key'),
});

const ResolveRule = z.strictObject({
  paths: listOf(PathPattern).meta({
    description: 'Patterns, as in `.gitignore`. Quote one that starts with `*` or `!`.',
    examples: [['CHANGELOG.md', '*.lock']],
  }),
  with: optional(z.enum(['union']), 'Keeps the lines of both sides.', 'union'),
  run: optional(
    Command,
    "Writes those paths anew, in the gate's sandbox. A rule has either this or `with`.",
    'npm install --package-lock-only',
  ),
});

const Lane = z.strictObject({
  repo: Text.meta({
    title: 'URL or path',
    description: 'The repository, as for `git clone`.',
    examples: ['https://github.com/acme/app'],
  }),
  forge: optional(
    z.string().meta({ enum: [...FORGE_NAMES] }),
    'Default: from a well-known host name; `git` for a path or another SSH host. Any other HTTP host needs it.',
  ),
  api_url: optional(
    z.url({ protocol: /^https?$/ }).meta({ title: 'URL' }),
    "The forge's API, where it does not follow from `repo`.",
    'https://ghe.example/api/v3',
  ),
  token_file: optional(
    Path,
    "Holds the token, and is read again after a 401. Default: `MERGE_LANE_TOKEN`, or the forge's usual variable.",
    './token',
  ),
  github_app: optional(
    z.strictObject({
      app_id: count(Number.MAX_SAFE_INTEGER).meta({ description: "The App's id.", examples: [12345] }),
      private_key_file: Path.meta({ description: "The App's private key.", examples: ['./app.pem'] }),
    }),
    'Signs in as a GitHub App, in place of a token.',
  ),
  ssh: optional(
    z.strictObject({
      key_file: optional(Path, 'The private key, with no passphrase.', './id'),
      known_hosts_file: optional(Path, "Holds the host's key.", './known_hosts'),
    }),
    'For a repository reached over SSH.',
  ),
  integration_branch: optional(
    BranchName,
    "Where PRs land. Default: the repository's default branch.",
    'develop',
  ),
  strategy: usually(z.enum(STRATEGY_NAMES), 'adaptive', 'How rows are batched and culprits found.'),
  batch_size: usually(count(LIMITS.waitingRows), 32, 'The most rows in one candidate.'),
  landing: usually(
    z.enum(LANDING_MODES),
    'auto',
    'How a passed candidate reaches the branch. `auto` is `push` on plain git and `per_pr` on a forge.',
  ),
  landing_timeout: usually(
    Duration,
    '2h',
    'How long a batch PR, or the front of a serialized lane, may wait.',
  ),
  merge_method: usually(
    z.enum(MERGE_METHODS),
    'merge',
    'Whether a PR lands as a merge commit, or squashed into one commit. The lane never switches by itself.',
  ),
  commit: Commit.prefault({}).describe(
    'For the commits that the lane makes, and the message that it gives a forge.',
  ),
  resolve: optional(
    z.array(ResolveRule),
    `Up to ${LIMITS.resolveRules} rules for conflicts that need no person. The first that matches a path applies.`,
    [{ paths: ['CHANGELOG.md'], with: 'union' }],
  ),
  label: optional(Text, 'PRs with this label are queued.', 'lane'),
  hold_label: usually(Text, 'hold', 'Stops a PR from merging, by any path.'),
  urgent_label: optional(Text, 'Makes a queued PR urgent.', 'hotfix'),
  priority_labels: optional(
    z.record(Text, WholeNumber),
    'The priority that each label gives a queued PR. Higher goes first, and the usual is 0.',
    { p1: 10 },
  ),
  trusted_bots: optional(
    listOf(Login),
    'Logins whose labels and commands count as those of someone who may merge.',
    ['renovate[bot]'],
  ),
  follow_head: usually(
    Switch,
    false,
    "While `label` stands, each new head is queued anew. Only the branch's rules then hold back a push that nobody has read.",
  ),
  comment_commands: usually(Switch, false, 'Takes `/lane` commands from comments on PRs.'),
  status_comment: usually(Switch, false, 'Keeps one comment on each queued PR, which says how it stands.'),
  poll_interval: optional(
    Duration,
    'The longest gap between polls of labels, comments and waiting rows. Default: `30s`, or `5m` on a forge with `webhooks`.',
    '1m',
  ),
  on_conflict: usually(
    z.enum(['skip', 'stop']),
    'skip',
    'Whether a candidate leaves a conflicting row out, or ends before it.',
  ),
  on_failure: usually(z.enum(['continue', 'pause']), 'continue', 'What the lane does once a row has failed.'),
  post_status: usually(
    Switch,
    false,
    'Posts a `merge-lane` status on each head. It never counts in readiness.',
  ),
  flake_issues: usually(Switch, false, 'Files one forge issue per flaky test.'),
  gate: z
    .preprocess((value) => (typeof value === 'string' ? { command: value } : value), Gate)
    .meta({ shorthand: true })
    .prefault({})
    .describe('What judges a candidate. Text alone is its `command`. Only a `direct` lane needs none.'),
  gates: optional(
    z.record(NameOfGate, NamedGate),
    `In place of \`gate\`: up to ${LIMITS.gates} gates, each under its name. Each takes every key of \`gate\`, and runs only when its inputs change.`,
    { api: { command: 'make -C api test', inputs: ['/api/', '/lib/'] } },
  ),
  ungated: optional(
    listOf(InputPattern),
    "Patterns for the paths that no test depends on. A gate's own `inputs` win over them.",
    ['/docs/', '*.md'],
  ),
});
export type LaneConfig = z.output<typeof Lane>;

export const DEFAULT_SOCKET_PATH = './lane.sock';

export const Config = z.strictObject({
  $schema: optional(z.string(), 'For editors. The lane ignores it.'),
  socket: usually(Path, DEFAULT_SOCKET_PATH, 'The Unix socket that the daemon listens on, with mode 0660.'),
  socket_group: optional(Text, 'The group that may use the socket.', 'agents'),
  state_dir: optional(
    Path,
    'Holds the database, mirrors, checkouts and logs. Default: `$STATE_DIRECTORY`, else `./state`.',
  ),
  k: usually(count(1024), 1, 'How many batches may be in flight, over all lanes.'),
  min_free_disk: usually(
    Size,
    '2GiB',
    'With less free, the lane is blocked. Checked before a gate and after a red.',
  ),
  retention: z
    .strictObject({
      logs: usually(Duration, '14d', 'How long a gate log is kept.'),
      max_log_bytes: usually(Size, '2GiB', 'The most that all gate logs may take. The oldest go first.'),
    })
    .prefault({}),
  control_plane: optional(
    z.strictObject({
      socket: Path.meta({
        description: 'The daemon pulls rows from here, and delivers every event.',
        examples: ['/run/cp.sock'],
      }),
    }),
    'A program that queues rows and consumes events.',
  ),
  dashboard: optional(
    z.strictObject({
      listen: ListenAddress.meta({
        description: 'Serves the dashboard and `/metrics`.',
        examples: ['127.0.0.1:7337'],
      }),
      allow_remote: usually(Switch, false, 'Permits an address beyond loopback. The dashboard has no login.'),
      url: optional(
        PublicUrl,
        'Where people reach it, for the links on PRs. Its host name needs no entry in `hosts`.',
        'https://lane.example.com',
      ),
      hosts: optional(
        listOf(HostName),
        'Further names under which it is reached, such as that of a proxy. Other names are refused.',
        ['lane.example.com'],
      ),
    }),
    'The read-only web page.',
  ),
  webhooks: optional(
    z.strictObject({
      listen: ListenAddress.meta({
        description: "Takes a forge's webhooks, as `POST /hooks/<lane>`.",
        examples: ['127.0.0.1:7338'],
      }),
      secret_file: Path.meta({
        description: 'Holds the secret that the forge is given too. It is read at start.',
        examples: ['./hook-secret'],
      }),
      allow_remote: usually(Switch, false, 'Permits an address beyond loopback. The listener has no TLS.'),
    }),
    'Lets a forge say when to read, so that polls can be rare.',
  ),
  workers: optional(
    z.strictObject({
      listen: ListenAddress.meta({
        description: 'Gives Nomad jobs their candidates, and takes their logs and verdicts.',
        examples: ['127.0.0.1:7339'],
      }),
      url: optional(PublicUrl, 'Where the nodes reach it. Default: `listen`.', 'https://lane.internal'),
      allow_remote: usually(Switch, false, 'Permits an address beyond loopback. The listener has no TLS.'),
    }),
    'The listener for gates that run on Nomad.',
  ),
  on_event: optional(
    Command,
    'Runs in the folder of this file, with each event as JSON on standard input.',
    './notify.sh',
  ),
  lanes: z.record(LaneName, Lane).meta({
    description: 'Each lane, under its name.',
    examples: [{ app: { repo: 'https://github.com/acme/app', gate: 'npm test' } }],
  }),
});
export type Config = z.output<typeof Config>;
