import { Refusal, UsageError } from '../../domain/errors.ts';
import type { PrId } from '../../domain/ids.ts';
import { canonicalPr } from '../../domain/pr-names.ts';
import { parseAddress } from '../../domain/repo-address.ts';

interface ConfiguredLane {
  readonly name: string;
  readonly repo: string;
}

function isPrOf(link: string, repo: string): boolean {
  try {
    canonicalPr(link, repo);
    return true;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

function lanesServing(links: readonly string[], lanes: readonly ConfiguredLane[]): ConfiguredLane[] {
  const serving = lanes.filter(({ repo }) => links.every((link) => isPrOf(link, repo)));
  // The host only breaks a tie, because a forge's SSH host may not be that of its pages.
  const onHost = serving.filter(({ repo }) =>
    links.every((link) => parseAddress(link).hostname === parseAddress(repo).hostname),
  );
  return onHost.length > 0 ? onHost : serving;
}

/** The lane that was named, else the only one, else the one whose repository the PRs' URLs name. */
export function chooseLane(
  lanes: readonly ConfiguredLane[],
  named: string | undefined,
  prs: readonly PrId[],
): string {
  const refusal = (cause: string, choices = lanes): UsageError =>
    new UsageError(cause, `Name one with --lane: ${choices.map(({ name }) => name).join(', ')}.`);
  if (named !== undefined) {
    if (lanes.some(({ name }) => name === named)) return named;
    throw refusal(`--lane: The configuration has no lane "${named}".`);
  }
  const links = prs.map(String).filter((pr) => /^https?:\/\//i.test(pr));
  const choices = lanes.length === 1 ? lanes : lanesServing(links, lanes);
  const [first, second] = choices;
  if (first === undefined) throw refusal("No one lane has the repository of every PR's URL.");
  if (second === undefined) return first.name;
  const what = links.length === 0 ? 'The configuration' : "The PRs' repository";
  throw refusal(`${what} has ${choices.length} lanes.`, choices);
}
