import { UsageError } from '../../domain/errors.ts';
import type { PrId } from '../../domain/ids.ts';
import { isLink, lanesServing } from '../../domain/pr-names.ts';

interface ConfiguredLane {
  readonly name: string;
  readonly repo: string;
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
  const links = prs.filter(isLink);
  const choices = lanes.length === 1 ? lanes : lanesServing(links, lanes, ({ repo }) => repo);
  const [first, second] = choices;
  if (first === undefined) throw refusal("No one lane has the repository of every PR's URL.");
  if (second === undefined) return first.name;
  const what = links.length === 0 ? 'The configuration' : "The PRs' repository";
  throw refusal(`${what} has ${choices.length} lanes.`, choices);
}
