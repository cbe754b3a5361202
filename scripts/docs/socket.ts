import type * as z from 'zod';
import { REFUSAL_CODES } from '../../src/domain/errors.ts';
import { LaneEvent } from '../../src/domain/events.ts';
import { LIMITS } from '../../src/domain/limits.ts';
import { jsonSchemaOf } from '../../src/rpc/discover.ts';
import { type ErrorCode, errorNumber, PROTOCOL_CODES } from '../../src/rpc/errors.ts';
import { CALLBACKS, METHODS } from '../../src/rpc/methods.ts';
import { page, table } from './markdown.ts';

type Schema = z.core.JSONSchema.BaseSchema;

const COMMON_FIELDS: Readonly<Record<string, string>> = {
  seq: 'Counts from 1 with no gaps, over all lanes and through restarts.',
  store_id: 'Names the state directory. A new one counts from 1 again.',
  at: 'When it happened, in ISO 8601.',
  lane: "The lane's name.",
  type: 'One of the types below.',
  batch_id: 'The batch that caused it, if one did.',
};
const ROW_FIELDS: Readonly<Record<string, string>> = {
  row_id: 'As in the answer to `lane.batch`.',
  pr: 'An integer on a forge, a branch name on plain git.',
  head_sha: 'The pinned head.',
  requested_sha: 'The head first asked for. It differs once the lane has brought the PR up to date.',
  meta: "The caller's own JSON, or null.",
  final: 'Whether the row has ended. Each row has exactly one event where this is true.',
};

const size = (bytes: number): string => (bytes >= 2 ** 20 ? `${bytes / 2 ** 20} MiB` : `${bytes / 1024} KiB`);
const count = (value: number): string => value.toLocaleString('en-US');

function typeOf(schema: Schema): string {
  if (schema.oneOf) return '[event](events.md)';
  if (schema.anyOf) return [...new Set(schema.anyOf.map(typeOf))].join(' or ');
  if (schema.enum) return schema.enum.map((value) => `\`${value}\``).join(', ');
  if (schema.type === 'array') return `list of ${typeOf(schema.items as Schema)}`;
  if (schema.format === 'date-time') return 'time';
  return schema.pattern ? 'SHA' : [schema.type ?? 'any JSON'].flat().join(' or ');
}

/** One row per field, and below it the fields inside it. */
function fieldRows(schema: Schema, prefix = ''): string[][] {
  if (schema.anyOf) {
    const rows = schema.anyOf.flatMap((option) => fieldRows(option, prefix));
    return [...new Map(rows.map((row) => [row.join(), row])).values()];
  }
  if (schema.type === 'array') return fieldRows(schema.items as Schema, `${prefix}[]`);
  return Object.entries((schema.properties ?? {}) as Record<string, Schema>).flatMap(([key, field]) => {
    const name = prefix === '' ? key : `${prefix}.${key}`;
    const optional = schema.required?.includes(key) ? '' : ', optional';
    return [[`\`${name}\``, typeOf(field) + optional, field.description ?? ''], ...fieldRows(field, name)];
  });
}

function fields(heading: string, schema: z.ZodType): string[] {
  const rows = fieldRows(jsonSchemaOf(schema));
  return rows.length === 0 ? [] : [table([heading, 'Type', 'Notes'], rows)];
}

function sections(
  methods: Record<string, { description: string; params: z.ZodType; result: z.ZodType }>,
  suffix = '',
) {
  return Object.entries(methods).flatMap(([name, { description, params, result }]) => [
    `### ${name}${suffix}`,
    description,
    ...fields('Parameter', params),
    ...fields('Result', result),
  ]);
}

export function renderSocket(): string {
  const codes = Object.entries({ ...PROTOCOL_CODES, ...REFUSAL_CODES }) as [ErrorCode, string][];
  return page(
    '# The socket',
    'The daemon speaks JSON-RPC 2.0 on a Unix socket of mode 0660: one message a line, in UTF-8. Whoever can open it can call every method. [Control planes and clients](../control-plane.md) has examples.',
    [
      '- Parameters go by name. `params` may be absent when nothing in it is required, and an unknown key is an error.',
      '- The calls of one connection are handled one at a time, in order. Open a second connection for a call that must not wait.',
      '- Numbers are read as doubles. Send an integer above 2^53 as a string, in an `id` and in `meta`.',
      '- A client that closes its sending half still gets its answers and its events.',
      '- A connection has one subscription per lane, or one to all lanes. A new one replaces those that it overlaps.',
      '- Later versions may add methods, events, fields and codes, so ignore what you do not know.',
    ].join('\n'),
    '## Methods',
    ...sections(METHODS),
    '## What the daemon sends',
    ...sections(CALLBACKS, ', from the daemon'),
    '## Errors',
    'An error has its cause in `message`, a stable word in `data.code` and what to do in `data.remedy`. An ignored row has one of the same words in `code`. The `id` is null where the message could not be read, as for one past a limit.',
    table(
      ['`data.code`', '`code`', 'Meaning'],
      codes.map(([code, meaning]) => [`\`${code}\``, String(errorNumber(code)), meaning]),
    ),
    '## Limits',
    'Past a limit the answer is `limit_exceeded`, with a message that names it. No other client is disturbed.',
    table(
      ['What', 'Limit', 'Past it'],
      [
        [
          'One message',
          `${size(LIMITS.messageBytes)}, nested ${LIMITS.messageDepth} deep`,
          'That line is refused unread, so the error has `id: null`. The connection goes on.',
        ],
        ['Calls in one JSON-RPC batch', count(LIMITS.callsPerMessage), 'None of them is run.'],
        ['Answers to one JSON-RPC batch', size(LIMITS.unsentBytes), 'The remaining calls are refused.'],
        ['Rows in one call', count(LIMITS.rowsPerCall), 'The call is refused.'],
        ['Rows waiting in a lane', count(LIMITS.waitingRows), 'Further rows are ignored.'],
        ['`meta` of a row', size(LIMITS.metaBytes), 'That row is ignored.'],
        ['Connections', count(LIMITS.connections), 'The new one is refused and closed.'],
        [
          'Unsent events of a subscriber that has stopped reading',
          size(LIMITS.unsentBytes),
          'It is cut, and can subscribe again with `after`. A replay does not count.',
        ],
      ],
    ),
  );
}

export function renderEvents(): string {
  const meanings = (known: Readonly<Record<string, string>>): string =>
    table(
      ['Field', 'Meaning'],
      Object.entries(known).map(([name, meaning]) => [`\`${name}\``, meaning]),
    );
  const types = LaneEvent.options.map((event) => {
    const aboutRow = 'row_id' in event.shape;
    const shared = Object.keys(aboutRow ? { ...COMMON_FIELDS, ...ROW_FIELDS } : COMMON_FIELDS);
    const own = fieldRows(jsonSchemaOf(event))
      .filter(([name]) => !shared.some((key) => name === `\`${key}\``))
      .map(([name, type]) => `${name} (${type})`);
    const all = [...(aboutRow ? ['the fields of a row'] : []), ...own];
    return [`\`${event.shape.type.value}\``, event.description ?? '', all.join('; ')];
  });
  return page(
    '# Events',
    'The same events go to subscribers, to the control plane, to `on_event`, and to standard output with `--json`. SHAs are in full.',
    '## In every event',
    meanings(COMMON_FIELDS),
    '## In an event about a row',
    meanings(ROW_FIELDS),
    '## Types',
    table(['`type`', 'Meaning', 'Fields'], types),
    `\`tests\` holds at most ${LIMITS.idsPerEvent} ids, and \`tests_total\` says how many there were. \`excerpt\` is the last ${LIMITS.excerptLines} lines of the log, at most ${size(LIMITS.excerptBytes)}, with secrets redacted. \`failure_excerpt\` has the same limits, and is [the log around the first failure](../gate-output.md#the-log-and-its-excerpts). \`fails_with\` is [a landed PR that this one breaks with](../gate-output.md#a-pr-that-breaks-only-with-another). \`develop_red\` and \`develop_green\` are about the lane's branch, whatever it is called.`,
  );
}
