const DATE = String.raw`(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )`;
const TIME = String.raw`${DATE}?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?`;

/** These differ from line to line, and say nothing of who wrote it. */
const STAMP = new RegExp(
  `^(?:${[
    // GitHub puts the job and step before the time, and GitLab the stream after it.
    String.raw`(?:[^\t]{1,200}\t){0,3}${TIME}(?: \d\d[OE]\+| \d\d[OE](?: |$)| |$)`,
    String.raw`\[${TIME}\](?: |$)`,
    // A step of `docker build`, then Drone and Woodpecker.
    String.raw`#\d{1,4} \d{1,6}\.\d{1,3}(?: |$)`,
    String.raw`\[[^\s:\]]{1,100}:L\d{1,9}:\d{1,6}s\](?: |$)`,
  ].join('|')})`,
);

/** What wrappers put before the lines of each of their tasks. */
const LABELS = [
  // Docker Compose.
  /^[\w.-]{1,100} {1,60}\|(?: |$)/,
  // Turborepo's `package:task:`, and Nx's and Lerna's `package:`.
  /^(?!\d+:)(?<name>[\w@/.-]{1,214}):(?:(?!\d+:)[^\s:]\S{0,200}?:)?(?: |$)/,
  // pnpm.
  /^(?<folder>[\w@/.-]{1,214}) [^\s:]\S{0,200}?:(?: |$)/,
  // Yarn, then concurrently and npm-run-all.
  /^\[(?<name>[\w@/.-]{1,214})\]:(?: |$)/,
  /^\[(?:\d{1,3}|(?<name>[\w@/.:-]{1,214}) {0,60})\](?: |$)/,
  // A CI log's columns.
  /^\S[^\t]{0,200}\t[^\t]{1,200}(?:\t|$)/,
];
const LOG_LEVEL =
  /^\[?(?:DEBUG|INFO|WARN|WARNING|ERROR|FAIL|FAILED|FAILURE|Error|error|warning|panic)\b[\]: \t]/;
const MOST_WRAPPERS = 3;

/** The package whose task wrote a line, as its wrapper calls it. */
export interface Label {
  readonly name: string | null;
  readonly folder: string | null;
}

export const NO_LABEL: Label = { name: null, folder: null };

export interface Reading {
  /** The wrappers' prefixes that were taken off, without times. */
  readonly prefix: string;
  readonly label: Label;
  readonly text: string;
}

function withoutStamps(text: string): string {
  return text.replace(STAMP, '').replace(STAMP, '');
}

function unwrap({ prefix, label, text }: Reading): Reading | null {
  if (LOG_LEVEL.test(text)) return null;
  for (const pattern of LABELS) {
    const found = pattern.exec(text);
    if (!found) continue;
    const { name = null, folder = null } = found.groups ?? {};
    return {
      // Compose pads its names anew when a longer one appears.
      prefix: `${prefix}${found[0].trimEnd().replace(/ +(?=\|$)/, ' ')}\n`,
      label: /\w/.test(name ?? folder ?? '') ? { name, folder } : label,
      text: withoutStamps(text.slice(found[0].length)),
    };
  }
  return null;
}

/** The ways to read a line, from the most unwrapped to the least. Ordinary text may look like a prefix. */
export function readingsOf(line: string): Reading[] {
  const readings: Reading[] = [];
  let next: Reading | null = { prefix: '', label: NO_LABEL, text: withoutStamps(line.trimEnd()) };
  while (next !== null && readings.unshift(next) <= MOST_WRAPPERS) next = unwrap(next);
  return readings;
}

/** Nx can print each task's output whole, under a heading. Null for a line that is no heading. */
export function labelInHeading(line: string): Label | null {
  const name = /^> nx run ([\w@/.-]{1,214}):/.exec(line)?.[1];
  if (name !== undefined) return { name, folder: null };
  return line.startsWith(' NX   ') ? NO_LABEL : null;
}

export const HEADING_CUE = /nx run | NX {3}/;

/** Two packages may each have a test of one name. */
export function labelled(id: string, { name, folder }: Label): string {
  const label = name ?? folder;
  return label === null ? id : `${label}: ${id}`;
}
