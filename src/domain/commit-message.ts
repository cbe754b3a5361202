import { type CommitSha, type PrId, prName } from './ids.ts';

export const PLACEHOLDERS = ['pr', 'title', 'body', 'author', 'branch', 'head'] as const;
type Placeholder = (typeof PLACEHOLDERS)[number];

export interface MessageValues {
  readonly pr: PrId;
  readonly title: string;
  readonly body: string;
  readonly author: string;
  /** The lane's branch. */
  readonly branch: string;
  readonly head: CommitSha;
}

const PLACEHOLDER = /\{([^{}\n]*)\}/g;
const TRAILER = /^[A-Za-z][\w-]*: /;
const HEAD_TRAILER = /^Head: ([0-9a-f]{40}|[0-9a-f]{64})$/gm;
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const SKIP_MARKER = /\[\s*((?:skip[ _-]+\w+)|(?:\w+[ _-]+skip)|(?:no[ _-]+ci))\s*\]|\*{3,}(NO_CI)\*{3,}/gi;
const CLOSING_PHRASE =
  /(?<![a-z])((?:clos|resolv|complet)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|implement(?:s|ed|ing)?|reopen(?:s|ed)?)(:?\s+(?:issues?\s+)?|:)((?:[\w./-]*[#!]|GH-)\d+|https?:\/\/\S+\/\d+)/gi;
// Hooks and forges look for trailers on any line. To git, `---` ends the message, so what is above it becomes them.
const ACTS_IN_BODY = /^(?=[ \t]*(?:(?:\w+(?:-\w+)+|Head|Attempt)[ \t]*:|---|# -+ >8))/gim;
// `pre-commit: update the hooks` is an ordinary subject.
const ACTS_AS_SUBJECT = /^(?=(?:[\w-]+-by|Change-Id|skip-checks|Head|Attempt) *:|---)/i;

export function unknownPlaceholders(template: string): string[] {
  return [...template.matchAll(PLACEHOLDER)].flatMap(([text, name = '']) =>
    isPlaceholder(name) ? [] : [text],
  );
}

export function usesPlaceholder(template: string | null, name: Placeholder): boolean {
  return template?.includes(`{${name}}`) ?? false;
}

/** The first marker in the text that would make CI skip a commit. */
export function skipMarkerIn(text: string): string | null {
  return (text.match(SKIP_MARKER) ?? text.match(/^skip-checks: ?true$/im))?.[0] ?? null;
}

/** The heads that a commit's message says it brought. */
export function headsNamedIn(message: string): CommitSha[] {
  return [...message.matchAll(HEAD_TRAILER)].map(([, head]) => head as CommitSha);
}

/** 1, unless the commit is a copy that was made to have CI run again. */
export function attemptNumberIn(message: string): number {
  return Number(/^Attempt: (\d+)$/m.exec(message)?.[1] ?? 1);
}

/** Fills in the template and adds the trailers. Nothing in the values can act as a trailer or as a marker. */
export function renderMessage(template: string, values: MessageValues, trailers: readonly string[]): string {
  const { text, ownTrailers } = splitTemplate(template);
  const inLine = { ...values, body: oneLine(values.body) };
  const lines = [...ownTrailers.map((line) => fill(line, inLine)), ...trailers].map(oneLine);
  const filled = tidy(fill(text, values)) || prName(values.pr);
  const message = `${filled}\n\n${[...new Set(lines)].join('\n')}`.trimEnd();
  // A marker can be made of a value and the text around it, so the whole message is searched.
  const own = fill(template, { ...values, title: '', body: '', author: '' });
  const unlessOwn = (found: string, harmless: string): string => (own.includes(found) ? found : harmless);
  const unmarked = message.replace(SKIP_MARKER, (found, words?: string, word?: string) =>
    unlessOwn(found, `(${words ?? word})`),
  );
  // On plain git the text is from the PR's own commits, which would close the same issues.
  if (typeof values.pr === 'string') return `${unmarked}\n`;
  return `${unmarked.replace(CLOSING_PHRASE, (found, verb: string, gap: string, issue: string) =>
    unlessOwn(found, `${verb}${gap}(${issue})`),
  )}\n`;
}

/** A forge takes the subject and the rest apart. */
export function splitMessage(message: string): { subject: string; body: string } {
  const [subject = '', ...rest] = message.split('\n');
  return { subject, body: rest.join('\n').trim() };
}

function isPlaceholder(name: string): name is Placeholder {
  return PLACEHOLDERS.some((known) => known === name);
}

/** Git reads trailers only from the last paragraph, so a template's own must share it with the lane's. */
function splitTemplate(template: string): { text: string; ownTrailers: string[] } {
  const paragraphs = template.trim().split(/\n\s*\n/);
  const last = paragraphs.at(-1)?.split('\n') ?? [];
  return paragraphs.length > 1 && last.every((line) => TRAILER.test(line))
    ? { text: paragraphs.slice(0, -1).join('\n\n'), ownTrailers: last }
    : { text: template, ownTrailers: [] };
}

function fill(template: string, values: MessageValues): string {
  return template.replace(PLACEHOLDER, (text, name: string, at: number) => {
    if (!isPlaceholder(name)) return text;
    if (name === 'body') return printable(values.body).trim().replace(ACTS_IN_BODY, '> ');
    const before = template.slice(0, at);
    const value = name !== 'pr' ? values[name] : /[#!]$/.test(before) ? String(values.pr) : prName(values.pr);
    return /(^|\n)\s*$/.test(before) ? oneLine(value).replace(ACTS_AS_SUBJECT, '> ') : oneLine(value);
  });
}

function printable(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(UNPRINTABLE, '');
}

function oneLine(text: string): string {
  return printable(text).replace(/\s+/g, ' ').trim();
}

/** An empty value must not leave blank lines behind. */
function tidy(text: string): string {
  const lines = text.split('\n').map((line) => line.trimEnd());
  return lines
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}
