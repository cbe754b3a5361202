import { type PrId, prName, type RunId } from './ids.ts';
import { codeBlock, codeSpan, plainLine } from './markdown.ts';

const LISTED = 30;
export const LIST_CHARS = 6000;

/** What a comment must know of its lane, to say what its reader can do. */
export interface Setting {
  readonly lane: string;
  readonly branch: string;
  readonly dashboardUrl: string | null;
  readonly label: string | null;
  readonly commands: boolean;
  /** The PR's label stays, and queues each new head. */
  readonly followsHead: boolean;
  /** The path that asked for the PR's merge, if one did. */
  readonly path: string | null;
  readonly mention: (pr: number) => string;
}

/** Completes "To land it, …". */
export function howToQueue(pr: PrId, setting: Setting): string {
  return waysToAsk(pr, setting, '/lane merge');
}

export function howToRetry(pr: PrId, setting: Setting): string {
  return waysToAsk(pr, setting, '/lane retry');
}

function waysToAsk(pr: PrId, { label, commands, path, followsHead }: Setting, command: string): string {
  if (path !== null) return `have ${codeSpan(path)} ask for its merge again`;
  const ways = [
    commands && `comment \`${command}\``,
    label !== null && `${followsHead ? 'remove and ' : ''}set the label ${codeSpan(label)} again`,
  ];
  if (!ways.some(Boolean)) return `queue it again (${codeSpan(`merge-lane enqueue ${pr} --retry`)})`;
  return ways.filter(Boolean).join(', or ');
}

/** The dashboard's page for a PR or a run. Null if people have no address for it. */
export function linkTo(
  { dashboardUrl, lane }: Pick<Setting, 'dashboardUrl' | 'lane'>,
  subject: { pr: PrId } | { run: RunId },
): string | null {
  if (dashboardUrl === null) return null;
  const query = new URLSearchParams([
    ['lane', lane],
    'pr' in subject ? ['pr', String(subject.pr)] : ['run', subject.run],
  ]);
  return `${dashboardUrl.replaceAll('(', '%28').replaceAll(')', '%29')}#${query.toString()}`;
}

export function list(heading: string, items: readonly string[], total = items.length): string {
  if (items.length === 0) return '';
  const shown = items.slice(0, LISTED).map((item) => plainLine(item, LIST_CHARS / LISTED - 10));
  const more = total > shown.length ? `\n\n…and ${total - shown.length} more.` : '';
  return `${heading}:\n\n${codeBlock(shown.join('\n'), LIST_CHARS)}${more}`;
}

/** As code, because a link would leave a note on each of those PRs. */
export function names(prs: readonly PrId[]): string {
  const shown = prs.slice(0, 2 * LISTED).map((pr) => codeSpan(prName(pr)));
  return prs.length > shown.length ? `${shown.join(', ')} and others` : shown.join(', ');
}

export function paragraphs(...parts: string[]): string {
  return parts.filter((part) => part !== '').join('\n\n');
}
