import { type Document, isCollection, isPair, isScalar, Scalar, visit } from 'yaml';

// Commit messages and path patterns are full of characters that mean something to YAML.

interface Advice {
  readonly cause: string;
  readonly remedy: string;
}

const QUOTE_MESSAGE = 'Put the whole message in quotes, as in `message: "chore: {title} (#{pr})"`.';

export function misreadPattern(text: string): Advice {
  const reading = text.startsWith('*') ? 'a reference to an anchor, and there is none of that name' : 'a tag';
  return {
    cause: `Not valid YAML: without quotes, ${text} is read as ${reading}.`,
    remedy: `If it is a pattern, put it in quotes: '${text}'.`,
  };
}

/** For a line that does not parse: the value on it that lacks its quotes, if there is one. */
export function unquotedOn(line: string): Advice | null {
  if (/(^|[\s{,])message:\s+[^\s"'|>]/.test(line)) {
    return {
      cause: 'Not valid YAML: without quotes, a brace or ": " in a message is read as a set of keys.',
      remedy: QUOTE_MESSAGE,
    };
  }
  const pattern = /(?:^\s*-\s+|\b(?:paths|inputs|ungated):\s+(?:\[(?:[^\]]*?,)?\s*)?)([*!][^\s,\]]*)/.exec(
    line,
  )?.[1];
  return pattern === undefined ? null : misreadPattern(pattern);
}

function misreading(value: unknown, source: string): string | null {
  if (isCollection(value))
    return value.flow ? 'Without quotes, YAML reads this message as a set of keys or a list.' : null;
  if (!isScalar(value) || value.type !== Scalar.PLAIN) return null;
  // A comment cannot be told from the rest of the message, so none may follow.
  const cut = /^[ \t]*#/.test(source.slice(value.range?.[1]));
  return cut ? 'Without quotes, YAML cuts this message at " #", and takes the rest for a comment.' : null;
}

/** Takes out each `commit.message` that parses as something other than what was typed, and says where it was. */
export function dropMisreadMessages(document: Document, source: string): (Advice & { offset: number })[] {
  const found: (Advice & { offset: number })[] = [];
  visit(document, {
    Pair(_role, { key, value }, ancestors) {
      // `message: {pr}: {title}` also leaves a pair with no key behind.
      if (found.length > 0 && isScalar(key) && key.source === '') return visit.REMOVE;
      const parent = ancestors.findLast(isPair)?.key;
      if (!isScalar(key) || key.value !== 'message' || !isScalar(parent) || parent.value !== 'commit')
        return undefined;
      const cause = misreading(value, source);
      if (cause === null) return undefined;
      found.push({ offset: key.range?.[0] ?? 0, cause, remedy: QUOTE_MESSAGE });
      return visit.REMOVE;
    },
  });
  return found;
}
