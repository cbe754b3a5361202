import { pathsNamedIn } from './hints.ts';
import type { GateName } from './inputs.ts';
import type { Failure } from './verdicts.ts';

const MOST_PATHS = 5;

/**
 * The files and folders that a failure names, that the repository has, and that the gate was not given. A module may be
 * named without its extension. A bare word is more likely prose than a folder.
 */
export function missingInputs(
  { excerpt, failureExcerpt = '' }: Failure,
  files: readonly string[],
  isGiven: (file: string) => boolean,
): string[] {
  const filesByName = new Map<string, string[]>();
  const note = (name: string, file: string): unknown =>
    filesByName.get(name)?.push(file) ?? filesByName.set(name, [file]);
  for (const file of files) {
    for (const name of new Set([file, file.replace(/(?<=[^/])\.\w+$/, '')])) note(name, file);
    for (const { index } of file.matchAll(/\//g)) note(file.slice(0, index), file);
  }
  const words = `${failureExcerpt}\n${excerpt}`.split(/\s+/).filter((word) => /\/|\w\.\w/.test(word));
  const named = new Set(
    pathsNamedIn(
      words.map((word) => word.replace(/\/(?!\w|[.@])/g, ' ')),
      filesByName,
    ),
  );
  const missing = [...named].flatMap((name) => {
    const under = filesByName.get(name) ?? [];
    const [first] = under;
    if (first === undefined || under.some(isGiven)) return [];
    return first.startsWith(`${name}/`) ? `${name}/` : first;
  });
  return [...new Set(missing)].slice(0, MOST_PATHS);
}

export function missingInputsAdvice(
  gate: GateName,
  paths: readonly string[],
  quote = (text: string): string => text,
): string {
  const them = paths.length === 1 ? 'it' : 'them';
  const remedy =
    gate === undefined ? `take ${them} out of \`ungated\`` : `add ${them} to \`gates.${gate}.inputs\``;
  return `The log names ${paths.map(quote).join(', ')}, which the gate was not given. If the tests need ${them}, ${remedy}.`;
}
