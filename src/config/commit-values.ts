import { distance } from 'fastest-levenshtein';
import { PLACEHOLDERS, unknownPlaceholders } from '../domain/commit-message.ts';
import { because, refuse, Text } from './values.ts';

// The kinds of value under `commit` and `resolve`.

/** What other tools call the same things. */
const SYNONYMS = new Map([
  ['number', 'pr'],
  ['id', 'pr'],
  ['subject', 'title'],
  ['description', 'body'],
  ['user', 'author'],
  ['base', 'branch'],
  ['target', 'branch'],
  ['sha', 'head'],
  ['commit', 'head'],
]);

/** `{{title}}`, `${title}` and `%{title}` would leave their marks in every commit. */
const FOREIGN_PLACEHOLDER = /\{\{\w+\}\}|[$%]\{\w+\}/g;

function nearestPlaceholder(written: string): string {
  const words = written.toLowerCase().match(/[a-z]+/g) ?? [''];
  // In `{pr_title}` the last word says what is meant.
  const typed = words.at(-1) ?? '';
  const [nearest] = PLACEHOLDERS.toSorted((a, b) => distance(typed, a) - distance(typed, b));
  return `{${SYNONYMS.get(typed) ?? nearest}}`;
}

export const MessageTemplate = Text.superRefine((template, context) => {
  const unknown = [
    ...new Set([...(template.match(FOREIGN_PLACEHOLDER) ?? []), ...unknownPlaceholders(template)]),
  ];
  if (unknown.length === 0) return;
  const known = PLACEHOLDERS.map((name) => `{${name}}`).join(', ');
  refuse(
    context,
    `has the unknown placeholder${unknown.length > 1 ? 's' : ''} ${unknown.join(', ')}`,
    `Did you mean ${unknown.map(nearestPlaceholder).join(', ')}? The placeholders are ${known}.`,
  );
});

const Line = Text.refine(
  (text) => !/[\p{Cc}\p{Zl}\p{Zp}]/u.test(text),
  because('holds a line break or a control character', 'Write it on one line, as plain text.'),
);

/** Git drops `<` and `>` anywhere in a name or an address, and these at either end. */
const TRIMMED_BY_GIT = /^[ .,:;"'\\]|[ .,:;"'\\]$/;

export const PersonName = Line.refine(
  (text) => !/[<>]/.test(text),
  because('holds < or >, which git would drop', 'Give `name` and `email` apart, with no brackets.'),
).refine(
  (text) => text.trim() === '' || !TRIMMED_BY_GIT.test(text),
  because('starts or ends with a space or punctuation, which git would drop', 'Remove that character.'),
);

export const EmailAddress = PersonName.refine(
  (text) => /^[^\s@]+@[^\s@]+$/.test(text),
  because('is not an email address', 'Give the address alone, such as bot@example.com.'),
).meta({ title: 'address' });

/** Each of these is valid in `.gitignore`, and would match nothing in silence. */
export const PathPattern = Line.refine(
  (pattern) => !pattern.startsWith('#'),
  because('is a comment, as in .gitignore', 'Write \\# for a name that starts with #.'),
)
  .refine(
    (pattern) => !/(^!?|\/)\.\.?(\/|$)/.test(pattern),
    because(
      'can match no path',
      'Leave out `./` and `../`. A leading / stands for the root of the repository.',
    ),
  )
  .refine(
    (pattern) => !pattern.includes(', '),
    because('is one pattern, with a comma in it', 'Write several as a list, such as [a.lock, b.lock].'),
  );

export const InputPattern = PathPattern.refine(
  (pattern) => !/^!?(~\/|[A-Za-z]:[\\/]|\.\.?\\)/.test(pattern),
  because(
    'is not a path in the repository',
    'Write it from the root of the repository, with forward slashes.',
  ),
);
