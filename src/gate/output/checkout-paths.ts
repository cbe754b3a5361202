import { pathToFileURL } from 'node:url';
import { literal } from '../../domain/patterns.ts';

/** Makes every path into the checkout relative to the repository. The checkout itself becomes `.`. */
export type Shorten = (text: string) => string;

/** `roots`: each absolute path by which a gate may know its checkout. */
export function createShortener(roots: readonly string[]): Shorten {
  const forms = [...new Set(roots.flatMap((root) => [root, pathToFileURL(root).pathname]))];
  const anyForm = forms.map(literal).join('|');
  // The lookarounds leave alone a longer path that merely holds this one, such as that of slot-10 for slot-1.
  const pattern = new RegExp(
    `(?<![\\w./-])(?:file://)?(?:${anyForm})(?:(/)(?=[^\\s'"\`):,])|/|(?![\\w-]|\\.\\w))`,
    'g',
  );
  return (text) =>
    forms.some((form) => text.includes(form))
      ? text.replace(pattern, (_all, below?: string) => (below === undefined ? '.' : ''))
      : text;
}
