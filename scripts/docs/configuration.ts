import { type ConfigKey, configKeys } from '../../src/config/json-schema.ts';
import { inlineYaml } from '../../src/config/problems.ts';
import { PLACEHOLDERS } from '../../src/domain/commit-message.ts';
import { page, table } from './markdown.ts';

const TYPES: Record<string, string> = {
  string: 'text',
  integer: 'number',
  boolean: '`true`, `false`',
  array: 'list',
  object: 'keys',
};

const INTRO = `\`serve\` and \`doctor\` read \`./merge-lane.yaml\`, or the file given with \`--config\`; \`run\` reads only a file that it is given. It is YAML, so JSON also works. A lane needs only \`repo\` and \`gate\`:

\`\`\`yaml
lanes:
  app:
    repo: https://github.com/acme/app
    gate: npm ci && npm test
\`\`\`

All errors are reported at once, each with its line and a remedy, and the command exits 64. Unknown and duplicate keys are errors, and so are keys that contradict each other. For editors, the package has a JSON Schema, \`merge-lane.schema.json\`.`;

const VALUES = table(
  ['Kind', 'How to write it'],
  [
    [
      'path',
      'Relative to the file. It may start with `~` or with a variable, such as `$CREDENTIALS_DIRECTORY`.',
    ],
    ['duration', 'With a unit: `500ms`, `90s`, `30m`, `1h30m`, `14d`, `2 weeks`.'],
    ['size', 'With a unit: `500MiB`, `2GiB`, `2G`; or `0`. Each step is 1024, also for `MB` and `GB`.'],
    ['list', '`[a, b]`, or a single item alone.'],
    ['text', 'Taken as typed: a branch `1.10` stays `1.10`. A key with no value counts as left out.'],
    ['command', 'Text for `sh -c`. Quote it if it starts with a symbol, or holds `: ` or ` #`.'],
  ],
);

const PLACEHOLDER_MEANINGS: Record<(typeof PLACEHOLDERS)[number], string> = {
  pr: "`#12` on a forge, or `12` after a `#` or `!`. On plain git, the name of the PR's branch.",
  title: "The PR's title. On plain git, the subject of the branch's first commit.",
  body: "The PR's description. On plain git, the body of that commit.",
  author: "The PR's author.",
  branch: "The lane's branch.",
  head: "The SHA of the PR's head.",
};

function row({ path, required, schema }: ConfigKey, depth: number): string[] {
  const code = (value: unknown): string => `\`${inlineYaml(value)}\``;
  const kind = schema.title ?? schema.enum?.map(code).join(', ') ?? TYPES[String(schema.type)] ?? '';
  const usual = typeof schema.default === 'object' ? undefined : schema.default;
  const example = schema.examples?.map((value) => ` Example: ${code(value)}.`).join('') ?? '';
  return [
    `\`${path.slice(depth).join('.').replace('.*', '[]')}\``,
    kind,
    required ? 'required' : usual === undefined ? '' : code(usual),
    `${schema.description ?? ''}${example}`,
  ];
}

export function renderConfiguration(): string {
  const keys = configKeys().filter(({ schema }) => schema.description !== undefined);
  const inLane = keys.filter(({ path }) => path[0] === 'lanes' && path.length > 1);
  const inGate = inLane.filter(({ path }) => path[2] === 'gate' && path.length > 3);
  const inNamedGate = inLane.filter(({ path }) => path[2] === 'gates' && path.length > 3);
  const section = (rows: ConfigKey[], depth: number): string =>
    table(
      ['Key', 'Value', 'Default', 'Meaning'],
      rows.map((key) => row(key, depth)),
    );
  return page(
    '# Configuration',
    INTRO,
    '## Values',
    VALUES,
    '## The daemon',
    section(
      keys.filter((key) => !inLane.includes(key)),
      0,
    ),
    '## A lane',
    'Under `lanes.<name>`. A name is up to 64 letters, digits, dots, dashes and underscores. State is kept by name, so a renamed lane starts empty.',
    section(
      inLane.filter((key) => !inGate.includes(key) && !inNamedGate.includes(key)),
      2,
    ),
    '## A commit message',
    'Put `commit.message` in quotes, since YAML gives a meaning to braces, `: ` and ` #`. With a checks gate or `landing: batch_pr`, it may hold no marker that makes CI skip a commit, such as `[skip ci]`.',
    table(
      ['Placeholder', 'Stands for'],
      PLACEHOLDERS.map((name) => [`\`{${name}}\``, PLACEHOLDER_MEANINGS[name]]),
    ),
    '## A gate',
    'Under `lanes.<name>.gate`. A gate has either `command`, with the keys from there to `junit`, or `checks`, with the keys from there to `trust_forks`. The keys from `sandbox` to `mounts` also confine the `run` rules of `resolve`, so a checks gate takes them if the lane has such a rule.',
    section(inGate, 3),
    '## A named gate',
    "Under `lanes.<name>.gates.<name>`, with every key of a gate and this one. [Named gates](../named-gates.md) explains them. The first gate's settings also serve for batch PRs and for the `run` rules of `resolve`.",
    section(
      inNamedGate.filter(({ path }) => path[4] === 'inputs'),
      4,
    ),
  );
}
