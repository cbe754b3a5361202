import { type PrId, prName, shortSha } from '../../domain/ids.ts';
import { counted, asSentence } from '../../domain/sentences.ts';
import type { PlanView } from '../../domain/views.ts';
import type { Colours } from './colours.ts';
import { describeResolutions } from './describe-event.ts';
import { listed, prsOrBase } from './phrases.ts';
import { gateRows } from './render-gates.ts';
import { safeLine } from './safe-text.ts';
import { table } from './table.ts';

const nameOf = (pr: PrId): string => safeLine(prName(pr));

function section(title: string, rows: string[][]): string[] {
  return rows.length === 0 ? [] : ['', title, ...table(rows, '  ')];
}

function whatItNeeds({ certified, gates }: NonNullable<PlanView['candidate']>): string {
  if (certified) return 'That tree has already passed.';
  if (!gates) return 'That tree must pass the gate first.';
  return `It needs a run of ${gates.filter(({ state }) => state === 'needed').length} of ${counted(gates.length, 'gate')}.`;
}

/** Several lines, safe for a terminal, with no newline at the end. */
export function renderPlan(plan: PlanView, colours: Colours): string {
  const { candidate } = plan;
  const base = `${safeLine(plan.branch)} at ${shortSha(plan.base)}`;
  const heading = candidate
    ? [
        colours.bold(`Next candidate: ${counted(candidate.prs.length, 'PR')} on ${base}`),
        `Commit ${shortSha(candidate.commit)}, tree ${shortSha(candidate.tree)}. ` + whatItNeeds(candidate),
      ]
    : [colours.bold(`No candidate: nothing can be merged onto ${base}`)];

  const steps = plan.steps.map((step) => [
    `${step.position}.`,
    nameOf(step.pr),
    `head ${shortSha(step.head_sha)}`,
    colours.dim(`tree ${shortSha(step.tree_before)} -> ${shortSha(step.tree_after)}`),
  ]);
  const conflicts = plan.conflicts.map(({ pr, paths, conflicts_with: others }) => [
    nameOf(pr),
    `with ${prsOrBase(others)}${paths.length > 0 ? ` in ${listed(paths)}` : ''}`,
  ]);
  const resolved = plan.steps.flatMap(({ pr, resolved: how }) =>
    how ? [[nameOf(pr), describeResolutions(how)]] : [],
  );
  const leftOut = plan.left_out.map(({ pr, reason }) => [nameOf(pr), safeLine(reason)]);

  return [
    ...heading,
    ...(plan.why ? [colours.dim(safeLine(asSentence(plan.why)))] : []),
    ...section(`Landing plan (${safeLine(plan.landing)}):`, steps),
    ...section('Gates:', gateRows(candidate?.gates)),
    ...section('Resolved:', resolved),
    ...section(colours.red('Conflicts:'), conflicts),
    ...section(colours.yellow('Left out:'), leftOut),
  ].join('\n');
}
