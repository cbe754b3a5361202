import { creditsFor, squashAuthor } from './authorship.ts';
import { type MessageValues, renderMessage, usesPlaceholder } from './commit-message.ts';
import type { Commit } from './commits.ts';
import type { CommitSha, PrId } from './ids.ts';
import { LIMITS } from './limits.ts';
import { nameAndEmail, type Person } from './people.ts';
import type { Pull } from './pulls.ts';
import type { Row } from './rows.ts';
import type { CommitSettings } from './settings.ts';

// The message and author of each commit that the lane makes, or has a forge make.

export type PullText = Pick<Row, 'title' | 'body' | 'author'>;

export interface Subject extends PullText, Pick<Row, 'pr' | 'head'> {
  /** The branch that it is merged with. */
  readonly branch: string;
  /** Its own commits, beginning with the first. */
  readonly work: readonly Commit[];
}

export interface Description {
  readonly message: string;
  readonly author: Person | null;
}

/** A description can be long, so a row keeps it only if a message needs it. */
export function textOf(
  { title, body, author, url }: Pull,
  { message }: CommitSettings,
): PullText & Pick<Row, 'url'> {
  return { title, author, url, body: usesPlaceholder(message, 'body') ? body : '' };
}

export function describeMerge(subject: Subject, settings: CommitSettings): Description {
  const template = `Merge {pr} into {branch}${isBranch(subject.pr) ? '' : '\n\n{title}'}`;
  return { message: messageOf(template, subject, settings, [`Head: ${subject.head}`]), author: null };
}

/** `stacked`: the heads of the PRs that were squashed into this one. */
export function describeSquash(
  subject: Subject,
  settings: CommitSettings,
  stacked: readonly CommitSha[],
): Description {
  const author = squashAuthor(subject.author ?? null, subject.work);
  const heads = [subject.head, ...stacked].map((head) => `Head: ${head}`);
  const template = isBranch(subject.pr) ? '{title}' : '{title} ({pr})';
  return {
    message: messageOf(template, subject, settings, [...heads, ...creditsFor(author, subject.work)]),
    author,
  };
}

/** For a merge of the branch into a PR. */
export function describeUpdate(subject: Subject, settings: CommitSettings): Description {
  return { message: messageOf('Merge {branch} into {pr}', subject, settings, []), author: null };
}

function isBranch(pr: PrId): boolean {
  return typeof pr === 'string';
}

function messageOf(
  usual: string,
  subject: Subject,
  settings: CommitSettings,
  trailers: readonly string[],
): string {
  const signOff = settings.signOff ? [`Signed-off-by: ${nameAndEmail(settings.committer)}`] : [];
  return renderMessage(settings.message ?? usual, valuesOf(subject), [...trailers, ...signOff]);
}

/** On plain git, the first commit stands in for the PR. */
function valuesOf({ pr, head, branch, title, body, author, work: [first] }: Subject): MessageValues {
  const [, ...paragraphs] = isBranch(pr) && first ? first.message.split(/\n\s*\n/) : [];
  return {
    pr,
    head,
    branch,
    title: (title ?? first?.subject ?? '').slice(0, LIMITS.titleChars),
    body: (body || paragraphs.join('\n\n')).slice(0, LIMITS.descriptionChars),
    author: (author?.login ?? first?.author.name ?? '').slice(0, LIMITS.titleChars),
  };
}
