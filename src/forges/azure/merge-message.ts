// Azure DevOps refuses completion options whose JSON is over 4,000 characters. The rest is for the other options.
const LONGEST_ENCODED = 3500;
const CUT = '…';

/** A message that is too long loses the end of its text, and keeps its last paragraph, where the trailers are. */
export function fittedMessage(message: string): string {
  if (encodedLength(message) <= LONGEST_ENCODED) return message;
  const lastBreak = message.trimEnd().lastIndexOf('\n\n');
  const last = lastBreak < 0 ? '' : message.slice(lastBreak);
  const kept = encodedLength(last) < LONGEST_ENCODED - 500 ? last : '';
  let room = LONGEST_ENCODED - encodedLength(CUT + kept);
  let text = '';
  for (const character of message.slice(0, message.length - kept.length)) {
    room -= encodedLength(character);
    if (room < 0) break;
    text += character;
  }
  return text.trimEnd() + CUT + kept;
}

/** At its longest: an encoder may write any of these characters as `\uXXXX`. */
function encodedLength(text: string): number {
  return text.replace(/[^\n -~]|["&'+<>`]/g, '\\uXXXX').replace(/[\n/]|\\(?!uXXXX)/g, '\\n').length;
}
