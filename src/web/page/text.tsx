import type { ComponentChildren, VNode } from 'preact';

// Anyone's words may be written from right to left, and must not reorder what stands around them.

const DIRECTION_MARKS = /[\u202a-\u202e\u2066-\u2069]/g;
const RTL_LETTER = String.raw`[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]`;
const RTL_WORD = String.raw`(?=[^\s,;:()]*${RTL_LETTER})[^\s,;:()]+`;
const RTL_PHRASE = new RegExp(String.raw`(?<![^\s,;:()])(${RTL_WORD}(?: ${RTL_WORD})*)`);

/** A mark that overrides the direction could make one name look like another, so it is shown as a stray character. */
function tamed(text: string): string {
  return text.replace(DIRECTION_MARKS, '\ufffd');
}

/** A name or a title, in its own direction. */
export function Name({ text, class: style }: { text: string; class?: string }): VNode {
  return <bdi class={style}>{tamed(text)}</bdi>;
}

function withIsolatedNames(text: string): ComponentChildren {
  const parts = tamed(text).split(RTL_PHRASE);
  return parts.map((part, index) => (index % 2 === 0 ? part : <bdi key={index}>{part}</bdi>));
}

/** Text from left to right, which may hold names. */
export function Plain({ text }: { text: string }): VNode {
  return <bdi dir="ltr">{withIsolatedNames(text)}</bdi>;
}

/** The lane's own words, in which commands stand between backticks. */
export function Sentence({ text }: { text: string }): VNode {
  const parts = text.split(/`([^`]+)`/).map(withIsolatedNames);
  return (
    <bdi dir="ltr">
      {parts.map((part, index) => (index % 2 === 0 ? part : <code key={index}>{part}</code>))}
    </bdi>
  );
}
