import { Refusal } from './errors.ts';
import type { PrId } from './ids.ts';
import { parseAddress, segmentsOf } from './repo-address.ts';

const NUMBERED = /^[#!]?(\d{1,15})$/;
const LINKED =
  /^(https?:\/\/[^/]+\/.+?)\/(?:-\/)?(?:pulls?|merge_requests|pullrequest)\/(\d{1,15})(?:[/?#].*)?$/i;
const NOT_IN_A_BRANCH = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|^[-/]|\/$/u;

/** The lane's own name for a PR, from what a person or program wrote. `repo` is null on plain git. */
export function canonicalPr(written: PrId, repo: string | null): PrId {
  const text = String(written).trim();
  if (repo === null) {
    if (text !== '' && !NOT_IN_A_BRANCH.test(text)) return text.replace(/^refs\/heads\//, '');
    throw new Refusal(
      'invalid_pr',
      `${JSON.stringify(text)} is not a branch name`,
      'On plain git a PR is a branch: give its name.',
    );
  }
  const link = LINKED.exec(text);
  if (link?.[1] !== undefined && !sameProject(link[1], repo)) {
    throw new Refusal('invalid_pr', `${text} is a PR of another repository`, 'Name the lane that serves it.');
  }
  const number = Number(link?.[2] ?? NUMBERED.exec(text)?.[1]);
  if (number > 0) return number;
  throw new Refusal(
    'invalid_pr',
    `${JSON.stringify(text)} is not a PR number`,
    "Give the PR's number or URL.",
  );
}

export function isLink(written: PrId): written is string {
  return LINKED.test(String(written).trim());
}

/** The lanes whose repository holds every one of these PRs. */
export function lanesServing<Lane>(
  links: readonly string[],
  lanes: readonly Lane[],
  repoOf: (lane: Lane) => string,
): Lane[] {
  const projects = links.map((link) => LINKED.exec(link.trim())?.[1] ?? link);
  const serving = lanes.filter((lane) => projects.every((project) => sameProject(project, repoOf(lane))));
  // The host only breaks a tie, because a forge's SSH host may not be that of its pages.
  const onHost = serving.filter((lane) => projects.every((project) => isAtHost(project, repoOf(lane))));
  return onHost.length > 0 ? onHost : serving;
}

/** A PR as a description names it: `#12`, `owner/app#12` or its URL. `repo` is null for the first. */
export function readReference(text: string): { repo: string | null; pr: number } | null {
  const [, repo, number] = LINKED.exec(text) ?? /^(?:([\w./-]+)[#!]|[#!]?)(\d{1,15})$/.exec(text) ?? [];
  return Number(number) > 0 ? { repo: repo ?? null, pr: Number(number) } : null;
}

/** True too for a repository that is named with no host. */
export function isAtHost(repo: string, address: string): boolean {
  const { hostname } = parseAddress(repo);
  return hostname === '' || hostname === parseAddress(address).hostname;
}

/** Web and clone addresses differ in their front, so only the last two names are compared. */
export function sameProject(link: string, repo: string): boolean {
  const tail = (address: string): string => {
    const names = segmentsOf(parseAddress(address.toLowerCase())).filter((name) => name !== '_git');
    return names.slice(-2).join('/');
  };
  return tail(link) === tail(repo);
}
