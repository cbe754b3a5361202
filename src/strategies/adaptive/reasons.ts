import type { Choice } from './candidates.ts';
import type { Situation } from './situation.ts';

/** A run that is less likely to pass than this is made for the tests that it will name. */
const HOPELESS = 0.1;

/** Says why a candidate was chosen, in one sentence for `status` and `plan`. */
export function explain(choice: Choice, situation: Situation): string {
  const odds = `${Math.min(99, Math.max(1, Math.round(choice.green * 100)))}% likely to pass`;
  const ahead = choice.prefix.length > 0 ? ', on top of a batch in flight' : '';
  return `${purpose(choice, situation)}${ahead}; ${odds}`;
}

function purpose({ prefix, added, green }: Choice, { findings, suspects, nonSuspects }: Situation): string {
  const rows = new Set([...prefix, ...added]);
  const open = findings.clues.filter((red) => red.rows.some((row) => added.includes(row)));
  if (open.some((red) => red.hinted.some((row) => !rows.has(row)))) {
    return 'a red batch without the PR whose files the failure names';
  }
  if (green > HOPELESS && open.some((red) => red.rows.every((row) => rows.has(row))))
    return 'a rerun, in case the red was a flake';
  if (open.some((red) => !suspects.some(({ id }) => red.rows.includes(id)))) {
    return 'part of a red batch, to find the culprit';
  }
  if (added.every((row) => findings.cleared.has(row))) return 'PRs that passed on an older base';
  if (added.some((row) => findings.firstReds.has(row))) return 'a red batch without its suspect';
  return nonSuspects.every(({ id }) => rows.has(id))
    ? 'every PR that is ready'
    : 'as many PRs as the failure rate and the batch size allow';
}
