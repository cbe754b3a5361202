import { LIMITS } from '../../domain/limits.ts';
import { cutShort } from '../../domain/sentences.ts';
import { excerptFromStart } from './excerpt.ts';

// More than an excerpt holds, since other tasks' lines may be among them.
const CHARS_BEFORE = LIMITS.excerptBytes / 2;
const CHARS_AFTER = 3 * LIMITS.excerptBytes;
const LONGEST_LINE_BEFORE = 200;
const MOST_PASSAGES = 500;

/** Gives the excerpt around one line. It is complete once the stream has ended. */
export type Passage = () => string;

export interface Surroundings {
  push(text: string): void;
  /** Around the line at `offset` in the latest text. Only lines that hold `prefix` are shown. */
  around(offset: number, linesBefore: number, prefix: string): Passage | null;
}

/** Saves the text around chosen lines of a stream, before it is known which of them will be wanted. */
export function createSurroundings(): Surroundings {
  let earlier = '';
  let latest = '';
  let filling: { after: string }[] = [];
  let taken = 0;
  return {
    push(text) {
      earlier = latest.length >= CHARS_BEFORE ? latest : earlier + latest;
      if (earlier.length > 2 * CHARS_BEFORE) earlier = earlier.slice(-CHARS_BEFORE);
      latest = text;
      for (const each of filling) each.after += text.slice(0, CHARS_AFTER - each.after.length);
      filling = filling.filter(({ after }) => after.length < CHARS_AFTER);
    },
    around(offset, linesBefore, prefix) {
      if (taken >= MOST_PASSAGES) return null;
      taken += 1;
      const before = (earlier + latest.slice(0, offset)).slice(-CHARS_BEFORE);
      const saved = { after: latest.slice(offset, offset + CHARS_AFTER) };
      filling.push(saved);
      const own = (lines: string[]): string[] => lines.filter((line) => line.includes(prefix));
      return () => {
        const whole = before.split('\n').slice(before.length < CHARS_BEFORE ? 0 : 1, -1);
        const lead = own(whole)
          .slice(-linesBefore)
          .map((line) => cutShort(line, LONGEST_LINE_BEFORE));
        return excerptFromStart([...lead, ...own(saved.after.split('\n'))]);
      };
    },
  };
}
