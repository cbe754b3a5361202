import { type CommitSha, shortSha } from './ids.ts';
import type { Commenter, Requester } from './pulls.ts';
import { requestedRank } from './ranks.ts';
import type { RowRequest } from './requests.ts';
import { awaitsRetry, isFinal, type Row } from './rows.ts';

// The `/lane` commands: what a line asks for, and whether whoever wrote it may.

/** An author could forge a later commit to match a shorter prefix. */
const UNFORGEABLE_DIGITS = 16;

type Options = Pick<RowRequest, 'urgent' | 'alone' | 'priority'>;

export type Command =
  | { readonly kind: 'merge'; readonly sha: string | null; readonly options: Options }
  | { readonly kind: 'pause'; readonly reason: string }
  | { readonly kind: 'retry' | 'cancel' | 'resume' | 'help' };

export interface Refused {
  readonly kind: 'refused';
  readonly reason: string;
}

export type Action =
  | { readonly kind: 'queue'; readonly request: Omit<RowRequest, 'pr'> }
  | { readonly kind: 'pause' | 'resume'; readonly reason: string }
  | { readonly kind: 'cancel' | 'help' }
  | Refused;

/** What is known of a comment's author and its PR. */
export interface Circumstances {
  readonly who: Commenter;
  readonly head: CommitSha;
  /** The lane itself saw this head before the comment was written. */
  readonly sawHeadFirst: boolean;
  readonly latest: Row | null;
  readonly trustedBots: readonly string[];
}

export function refused(reason: string): Refused {
  return { kind: 'refused', reason };
}

export function mayQueue({ by, mayMerge }: Requester, trustedBots: readonly string[]): boolean {
  return mayMerge || trustedBots.some((bot) => bot.toLowerCase() === by.toLowerCase());
}

export function parseCommand(line: string): Command | Refused {
  const [, written = 'help', ...rest] = line.trim().split(/\s+/);
  const kind = written.toLowerCase();
  switch (kind) {
    case 'merge':
      return parseMerge(rest);
    case 'pause':
      return { kind, reason: rest.join(' ') };
    case 'retry':
    case 'cancel':
    case 'resume':
    case 'help':
      return rest.length === 0
        ? { kind }
        : refused(`write \`/lane ${kind}\` with nothing after it on its line`);
    default:
      return refused('there is no such command; `/lane help` lists them');
  }
}

function parseMerge(words: readonly string[]): Command | Refused {
  let sha: string | null = null;
  const options: Options = {};
  for (const word of words.map((each) => each.toLowerCase())) {
    const priority = /^priority=([+-]?\d{1,9})$/.exec(word)?.[1];
    if (word === 'urgent' || word === 'alone') options[word] = true;
    else if (priority !== undefined) options.priority = Number(priority);
    else if (sha === null && /^[0-9a-f]{7,64}$/.test(word)) sha = word;
    else return refused('it takes only a commit of 7 or more digits, `urgent`, `alone` and `priority=N`');
  }
  return { kind: 'merge', sha, options };
}

export function judgeCommand(command: Command, circumstances: Circumstances): Action {
  const { who, trustedBots } = circumstances;
  const mayMerge = mayQueue(who, trustedBots);
  switch (command.kind) {
    case 'help':
      return { kind: 'help' };
    case 'pause':
    case 'resume': {
      if (!who.isAdmin) return refused(`only the repository's admins may ${command.kind} the lane`);
      const why = command.kind === 'pause' && command.reason !== '' ? `: ${command.reason}` : '';
      return { kind: command.kind, reason: `by ${who.by}${why}` };
    }
    case 'cancel':
      if (mayMerge || who.isAuthor) return { kind: 'cancel' };
      return refused("only the PR's author, or someone who may merge, can take it out");
    case 'merge':
    case 'retry':
      if (!mayMerge) return refused('only someone who may merge here can queue a PR; ask a reviewer to');
      return command.kind === 'merge' ? judgeMerge(command, circumstances) : judgeRetry(circumstances);
  }
}

/** A command counts only for the head that its author could see. */
function judgeMerge(
  { sha, options }: Extract<Command, { kind: 'merge' }>,
  { who, head, sawHeadFirst, latest }: Circumstances,
): Action {
  const remedy = `to land that, write \`/lane merge ${head}\``;
  if (sha !== null && !head.startsWith(sha)) return refused(`the PR's head is ${shortSha(head)}; ${remedy}`);
  const isPinned =
    sha === null
      ? (who.headCameFirst ?? sawHeadFirst)
      : sha.length >= UNFORGEABLE_DIGITS || who.headCameFirst !== false;
  if (!isPinned) return refused(`${shortSha(head)} may have been pushed after this comment; ${remedy}`);
  if (latest?.state === 'failed' && latest.head === head)
    return refused('this head has failed; push a fix, or write `/lane retry` to test it again');
  return { kind: 'queue', request: { head_sha: head, ...options } };
}

/** Someone has asked for this very head before, so the order of comment and push does not matter. */
function judgeRetry({ head, latest }: Circumstances): Action {
  if (latest?.head !== head) return refused('this head has not been queued yet; write `/lane merge`');
  if (latest.state !== 'failed' && !awaitsRetry(latest))
    return refused(
      `this head has not failed${isFinal(latest) ? '; write `/lane merge`' : ', and is still queued'}`,
    );
  const request = { head_sha: head, retry: true, alone: latest.alone, ...requestedRank(latest) };
  return { kind: 'queue', request };
}
