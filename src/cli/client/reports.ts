import { systemClock } from '../../daemon/system-clock.ts';
import { prName, shortSha } from '../../domain/ids.ts';
import type { AuditView } from '../../domain/views.ts';
import { EXIT } from '../exit-codes.ts';
import type { Colours } from '../text/colours.ts';
import { formatAge, prList } from '../text/phrases.ts';
import { gateSummary } from '../text/render-gates.ts';
import { renderPlan } from '../text/render-plan.ts';
import { safeLine } from '../text/safe-text.ts';
import { table } from '../text/table.ts';
import type { ClientContext } from './context.ts';

export async function plan(context: ClientContext): Promise<number> {
  const view = await context.call('lane.plan', { lane: context.lane });
  context.show(view, () => [renderPlan(view, context.output.colours)]);
  return EXIT.done;
}

export async function flakes(context: ClientContext): Promise<number> {
  const seen = await context.call('lane.flakes', { lane: context.lane });
  context.show(seen, () => {
    if (seen.length === 0) return ['No test has flaked.'];
    const rows = seen.map(({ count, last_seen, test, gate, came_in_with: origin }) => [
      String(count),
      `${formatAge(last_seen, systemClock.nowMs())} ago`,
      safeLine(
        `${gate === undefined ? '' : `${gate}: `}${test}${origin ? ` (came in with ${prName(origin)})` : ''}`,
      ),
    ]);
    return table([['FLAKES', 'LAST', 'TEST'].map(context.output.colours.dim), ...rows]);
  });
  return EXIT.done;
}

function auditLines(view: AuditView, colours: Colours): string[] {
  const tones = { certified: colours.green, step: colours.dim, outside: colours.yellow };
  const rows = view.commits.flatMap(({ commit, status, run_id, prs, subject, gates }) => [
    [shortSha(commit), tones[status](status), safeLine(run_id ?? ''), prList(prs), safeLine(subject)],
    ...gateSummary(gates).map((line) => ['', '', '', '', colours.dim(line)]),
  ]);
  const branch = safeLine(view.branch);
  return [
    ...table([['COMMIT', 'STATUS', 'RUN', 'PRS', 'SUBJECT'].map(colours.dim), ...rows]),
    '',
    view.tip_certified
      ? colours.green(`The tip of ${branch} is a tree that passed.`)
      : colours.red(`The tip of ${branch} has no certificate.`),
  ];
}

export async function audit(
  context: ClientContext,
  _: string[],
  options: { limit?: number },
): Promise<number> {
  const view = await context.call('lane.audit', { lane: context.lane, limit: options.limit });
  context.show(view, () => auditLines(view, context.output.colours));
  return view.tip_certified ? EXIT.done : EXIT.refused;
}
