import { readFileSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
  type YAMLError,
} from 'yaml';
import { messageOf, UsageError } from '../domain/errors.ts';
import type { KeyPath } from './problems.ts';
import { dropMisreadMessages, misreadPattern, unquotedOn } from './unquoted.ts';

export interface Finding {
  readonly line: number;
  readonly cause: string;
  readonly remedy: string;
}

export interface ConfigDocument {
  /** Plain data in which every scalar is its text. Undefined if the YAML cannot be read at all. */
  readonly data: unknown;
  readonly findings: readonly Finding[];
  /** The line of that key, or of the nearest one above it that exists. */
  lineOf(path: KeyPath): number;
}

const QUOTE_IT = 'Check the indentation, and put a value in quotes if it holds ": " or starts with a symbol.';

const REMEDIES: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  MULTIPLE_DOCS: 'Remove the `---` line, and keep all lanes under one `lanes`.',
  BAD_DQ_ESCAPE: 'Use single quotes around text with a backslash.',
};

/** What copying and saving leave behind. YAML would misread it, or blame something else. */
const STRAYS: readonly (readonly [RegExp, cause: string, remedy: string])[] = [
  [/[\0\uFFFD]/, 'This line is not UTF-8, or UTF-16 with a byte-order mark.', 'Save the file as UTF-8.'],
  [/[\u00A0\u200B]/, 'This line holds a no-break or zero-width space.', 'Type it again with plain spaces.'],
  [/^```/, 'This line is a Markdown fence.', 'Remove it.'],
  [/^\/\//, 'This line is not a YAML comment.', 'Start a comment with #.'],
];

function readBytes(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    if (error instanceof Error && 'code' in error && error.code === 'ENOENT') {
      throw new UsageError(
        `There is no configuration at ${file}.`,
        'Write one with `merge-lane init`, or name another with --config.',
      );
    }
    throw new UsageError(
      `Cannot read ${file}: ${messageOf(error)}`,
      'Name a file that this user may read with --config.',
    );
  }
}

function decode(file: string): string {
  const text = legacyHookDecode(readBytes(file)).replace(/\r\n?/g, '\n');
  for (const [at, line] of text.split('\n').entries()) {
    const stray = /^\s*#/.test(line) ? undefined : STRAYS.find(([pattern]) => pattern.test(line));
    if (stray) throw new UsageError(`${file}:${at + 1}: ${stray[1]}`, stray[2]);
  }
  return text;
}

function offsetOf(document: Document, path: KeyPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.findLast((item) => isScalar(item.key) && item.key.value === key)
      : undefined;
    node = isSeq(node) && typeof key === 'number' ? node.items[key] : pair?.value;
    const place = pair?.key ?? node;
    if (isNode(place)) offset = place.range?.[0] ?? offset;
  }
  return offset;
}

/** Keeps each scalar as it was typed, and finds what YAML would drop in silence. */
function keepAsTyped(document: Document, lineAt: (offset: number) => number): Finding[] {
  const findings: Finding[] = [];
  visit(document, {
    Scalar(role, node) {
      const line = lineAt(node.range?.[0] ?? 0);
      // `command: ! grep TODO` would lose its `!`, and the gate would be turned on its head.
      if (node.tag?.startsWith('!')) {
        findings.push({
          line,
          cause: `YAML reads a leading ${node.tag} as a tag, and drops it.`,
          remedy: 'Put the whole value in quotes.',
        });
        node.value = `${node.tag} ${node.source ?? ''}`.trim();
      } else if (node.value === null && role !== 'key') node.value = undefined;
      else if (typeof node.value !== 'symbol') node.value = node.source ?? String(node.value);
    },
    Map(_role, node) {
      const seen = new Map<string, number>();
      for (const { key } of node.items) {
        if (!isScalar(key)) continue;
        const [name, line] = [key.source ?? '', lineAt(key.range?.[0] ?? 0)];
        const first = seen.get(name);
        if (first === undefined) seen.set(name, line);
        else
          findings.push({
            line,
            cause: `Duplicate key \`${name}\`; it is also on line ${first}.`,
            remedy: 'Keep one of the two.',
          });
      }
    },
  });
  return findings;
}

export function readDocument(file: string): ConfigDocument {
  const lineCounter = new LineCounter();
  const source = decode(file);
  const document = parseDocument(source, {
    lineCounter,
    prettyErrors: false,
    uniqueKeys: false,
    merge: true,
    logLevel: 'error',
  });
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const lineOf = (path: KeyPath): number => lineAt(offsetOf(document, path));
  // One slip makes the parser stumble over all that follows it.
  const [error] = document.errors;
  if (error !== undefined) {
    const message = error.code === 'MULTIPLE_DOCS' ? 'The file holds more than one document' : error.message;
    const line = lineAt(error.pos[0]);
    const remedy = REMEDIES[error.code];
    const unquoted = remedy === undefined ? unquotedOn(source.split('\n')[line - 1] ?? '') : null;
    const advice = unquoted ?? { cause: `Not valid YAML: ${message}.`, remedy: remedy ?? QUOTE_IT };
    return { data: undefined, findings: [{ line, ...advice }], lineOf };
  }
  const findings = [
    ...dropMisreadMessages(document, source).map(({ offset, ...advice }) => ({
      line: lineAt(offset),
      ...advice,
    })),
    ...keepAsTyped(document, lineAt),
  ];
  try {
    return { data: document.toJS() ?? {}, findings, lineOf };
  } catch (error) {
    const before = findings.length;
    visit(document, {
      Alias(_role, node) {
        if (node.resolve(document) === undefined)
          findings.push({ line: lineAt(node.range?.[0] ?? 0), ...misreadPattern(`*${node.source}`) });
      },
    });
    if (findings.length === before)
      findings.push({ line: 1, cause: `Not valid YAML: ${messageOf(error)}.`, remedy: QUOTE_IT });
    return { data: undefined, findings, lineOf };
  }
}
