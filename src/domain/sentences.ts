// Any other first word may be a branch, a path or a command, whose case must stay.
const PLAIN_OPENING = /^(?:the|there|this|it|its|no|an|another|every|pushes) /;

export function withStop(text: string): string {
  return text === '' || /[.!?…]$/.test(text) ? text : `${text}.`;
}

/** A reason is worded to fit inside a sentence. This lets it stand alone. */
export function asSentence(text: string): string {
  return withStop(PLAIN_OPENING.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text);
}

/** `a, b, c and 4 more`. `total` is for a list that was already cut short. */
export function firstOf(most: number, names: readonly string[], total = names.length): string {
  const shown = names.slice(0, most);
  return shown.join(', ') + (total > shown.length ? ` and ${total - shown.length} more` : '');
}

/** Never ends in half of a character. */
export function cutShort(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

/** `1 PR`, `3 PRs`. */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}
