import { cutShort } from './sentences.ts';

const INVISIBLE = /[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const JOINER = '\u2060';
/** A code span, a PR, an address that would become a link, or a character with a meaning. */
const IN_PROSE = /`([^`]+)`|([\w./-]*)#(\d{1,15})\b|(?:\w+:\/\/|www\.)\S*[^\s,.;)]|[\\`*_[\]<>|~&$#!%]/g;

/**
 * Forges act on mentions, commands and markers in a comment, and differ on whether a code block shields them.
 * So besides the fence, each is broken by a character that has no width.
 */
function defuse(text: string): string {
  return text
    .replace(INVISIBLE, '')
    .replace(/@(?=[\w<])/g, `@${JOINER}`)
    .replace(/^([ \t]*)(?=\/|~~~|>>>)/gm, `$1${JOINER}`)
    .replaceAll('<!--', `<${JOINER}!--`);
}

/** Text from a PR or a log, as a code block that nothing in it can close. */
export function codeBlock(text: string, limit: number, keep: 'start' | 'end' = 'end'): string {
  const safe = defuse(text).replace(/`(?=`)/g, `\`${JOINER}`);
  const end = safe.length > limit ? `…${safe.slice(-limit).replace(/^[\udc00-\udfff]/, '')}` : safe;
  const kept = keep === 'end' ? end : cutShort(safe, limit);
  return `\`\`\`text\n${kept.trimEnd()}\n\`\`\``;
}

/** The same, within a line. */
export function codeSpan(text: string): string {
  // The backtick starts the line already, and people copy commands from here.
  const line = plainLine(text, 300).replace(new RegExp(`^${JOINER}`), '');
  return `\`${line.replaceAll('`', "'")}\``;
}

/**
 * One of the lane's own sentences, which may quote anyone's words. Its code spans stay, and so do the numbers of PRs,
 * as `mention` writes them. All else is plain text.
 */
export function prose(text: string, mention: (pr: number) => string): string {
  return plainLine(text, 1000).replace(IN_PROSE, (found, code?: string, repo?: string, pr?: string) => {
    if (code !== undefined) return codeSpan(code);
    if (pr !== undefined) return repo ? codeSpan(found) : mention(Number(pr));
    return found.length > 1 ? codeSpan(found) : `\\${found}`;
  });
}

/** For titles and statuses, which are not Markdown. */
export function plainLine(text: string, limit: number): string {
  const characters = Array.from(defuse(text.replace(/\s+/g, ' ')));
  return characters.length > limit ? `${characters.slice(0, limit - 1).join('')}…` : characters.join('');
}
