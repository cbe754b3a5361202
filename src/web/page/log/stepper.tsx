import type { VNode } from 'preact';
import { Action } from '../pieces.tsx';
import { amount } from '../words.ts';

/** The line after or before `current`, going round at the ends. */
export function stepFrom(lines: readonly number[], current: number, direction: 1 | -1): number | undefined {
  return direction === 1
    ? (lines.find((line) => line > current) ?? lines[0])
    : (lines.findLast((line) => line < current) ?? lines.at(-1));
}

interface Props {
  readonly nouns: readonly [one: string, several: string];
  readonly lines: readonly number[];
  readonly more?: boolean;
  readonly current: number;
  readonly go: (line: number | undefined) => void;
}

export function Stepper({ nouns: [one, several], lines, more, current, go }: Props): VNode {
  const at = lines.indexOf(current) + 1;
  const all = `${lines.length === 0 ? 'No' : amount(lines.length)}${more ? '+' : ''} ${lines.length === 1 ? one : several}`;
  return (
    <span class="line stepper">
      <Action
        possible={lines.length > 0}
        label={`Previous ${one}`}
        act={() => go(stepFrom(lines, current, -1))}
      >
        ↑
      </Action>
      <Action possible={lines.length > 0} label={`Next ${one}`} act={() => go(stepFrom(lines, current, 1))}>
        ↓
      </Action>
      <span class="small" aria-live="polite">
        {at > 0 ? `${amount(at)} of ${all}` : all}
      </span>
    </span>
  );
}
