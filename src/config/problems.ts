import { distance } from 'fastest-levenshtein';
import { stringify } from 'yaml';
import type * as z from 'zod';
import { lastOfEach } from '../domain/lists.ts';
import { type ConfigKey, configKeys } from './json-schema.ts';

export type KeyPath = readonly PropertyKey[];

/** One thing that is wrong with a configuration. */
export interface Problem {
  readonly path: KeyPath;
  readonly cause: string;
  readonly remedy: string;
  /** Another key that the finding rests on. If that one is wrong, this may be only an echo of it. */
  readonly restsOn?: KeyPath;
}

const EXPECTED: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a whole number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a set of keys',
  record: 'a set of keys',
};

export function isKeys(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function valueAt(root: unknown, path: KeyPath): unknown {
  return path.reduce<unknown>(
    (value, key) => (typeof value === 'object' && value !== null ? Reflect.get(value, key) : undefined),
    root,
  );
}

/** A value as it would be written on one line of the file. */
export function inlineYaml(value: unknown): string {
  return stringify(value, { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 }).trim();
}

function matches(pattern: readonly string[], path: KeyPath): boolean {
  return pattern.length === path.length && pattern.every((part, at) => part === '*' || part === path[at]);
}

export function startsWith(path: KeyPath, start: KeyPath): boolean {
  return start.every((key, at) => key === path[at]);
}

function nameOf(key: ConfigKey): string {
  return key.path.at(-1) ?? '';
}

function childrenOf(keys: readonly ConfigKey[], path: KeyPath): ConfigKey[] {
  return keys.filter((key) => matches(key.path.slice(0, -1), path) && nameOf(key) !== '$schema');
}

function unknownKey(keys: readonly ConfigKey[], parent: KeyPath, name: string): Problem {
  const typed = name.toLowerCase().replaceAll('-', '_');
  // `branch` is nearer to `integration_branch` than to any key of its own length.
  const gap = (known: string): number =>
    Math.min(
      distance(typed, known),
      known.split('_').includes(typed) || typed.startsWith(`${known}s`) ? 1.5 : 99,
    );
  const [nearest = ''] = childrenOf(keys, parent)
    .map(nameOf)
    .sort((a, b) => gap(a) - gap(b));
  const home = gap(nearest) <= 1 ? undefined : keys.find((key) => nameOf(key) === typed);
  const place = home?.path.slice(0, -1).join('.').replace('*', '<name>').replace('.*', '');
  const remedy =
    place === undefined
      ? `The nearest known key is \`${nearest}\`.`
      : `It belongs ${place === '' ? 'at the top level' : `under \`${place}\``}; check the indentation. The nearest known key here is \`${nearest}\`.`;
  return { path: [...parent, name], cause: 'Unknown key.', remedy };
}

function howToWrite(keys: readonly ConfigKey[], path: KeyPath): string {
  const keyAt = (at: KeyPath): ConfigKey | undefined => keys.find((each) => matches(each.path, at));
  // A name that the user chose, as under `priority_labels`, is shown by the example of the key above it.
  const key = keyAt(path) ?? (typeof path.at(-1) === 'string' ? keyAt(path.slice(0, -1)) : undefined);
  const children = childrenOf(keys, path).map(nameOf);
  if (children.length > 0)
    return `It takes the keys ${children.slice(0, 4).join(', ')}${children.length > 4 ? ' and more' : ''}.`;
  const example = key?.schema.examples?.[0] ?? key?.schema.default;
  if (key === undefined || example === undefined)
    return 'Give it one value, in quotes if it holds a colon or a bracket.';
  return `Write it like \`${nameOf(key)}: ${inlineYaml(example)}\`.`;
}

function quoted(value: unknown): string {
  if (Array.isArray(value)) return 'A list';
  if (typeof value === 'object') return 'A set of keys';
  const text = JSON.stringify(value) ?? '';
  return text.length > 60 ? `${text.slice(0, 60)}…"` : text;
}

function explain(issue: z.core.$ZodIssue, value: unknown, usualRemedy: string): Omit<Problem, 'path'> {
  if (value === undefined && issue.code !== 'custom')
    return { cause: 'A value is missing.', remedy: usualRemedy };
  const it = quoted(value);
  switch (issue.code) {
    case 'custom':
      return { cause: `${it} ${issue.message}.`, remedy: String(issue.params?.remedy) };
    case 'invalid_value':
      return { cause: `${it} is not one of the choices.`, remedy: `Choose from ${issue.values.join(', ')}.` };
    case 'invalid_type':
      return { cause: `${it} is not ${EXPECTED[issue.expected] ?? issue.expected}.`, remedy: usualRemedy };
    case 'too_small':
      return { cause: `${it} is too small.`, remedy: `The least is ${issue.minimum}.` };
    case 'too_big':
      return { cause: `${it} is too large.`, remedy: `The most is ${issue.maximum}.` };
    default:
      return { cause: 'This is not an http or https URL.', remedy: usualRemedy };
  }
}

/** Says what the schema found in plain words, once per place. */
export function explainIssues(issues: readonly z.core.$ZodIssue[], input: unknown): Problem[] {
  const keys = configKeys();
  const problems = issues.flatMap((issue): Problem[] => {
    if (issue.code === 'unrecognized_keys')
      return issue.keys.map((name) => unknownKey(keys, issue.path, name));
    if (issue.code === 'invalid_key') {
      return issue.issues.map((inner) => ({ path: issue.path, ...explain(inner, issue.path.at(-1), '') }));
    }
    // A shorthand's text stands where the schema sees a list or a set of keys.
    const end = issue.path.findIndex(
      (_key, at) => typeof valueAt(input, issue.path.slice(0, at)) === 'string',
    );
    const path = end === -1 ? issue.path : issue.path.slice(0, end);
    return [{ path, ...explain(issue, valueAt(input, path), howToWrite(keys, path)) }];
  });
  return lastOfEach(problems, (problem) => problem.path.join('\0'));
}
