import { parsePrArgument } from '../../config/repo-url.ts';
import { openEngine } from '../../daemon/open-engine.ts';
import { withProbe } from '../../daemon/probe.ts';
import { systemClock } from '../../daemon/system-clock.ts';
import { createSecrets } from '../../domain/redaction.ts';
import { EXIT } from '../exit-codes.ts';
import { createOutput } from '../text/output.ts';
import { renderPlan } from '../text/render-plan.ts';
import { unlessStopped, untilInterrupted } from '../interrupt.ts';
import type { RunOptions } from './options.ts';
import { exitCodeOfRun } from './report.ts';
import { settleRows } from './settle.ts';
import { setUpRun } from './setup.ts';
import { renderSummary } from './summary.ts';
import { humanView, jsonView } from './views.ts';

/** `merge-lane run`. Resolves with the exit code. */
export function run(prs: readonly string[], options: RunOptions): Promise<number> {
  return untilInterrupted((stop) => runUntil(stop, prs, options));
}

async function runUntil(stop: AbortSignal, prs: readonly string[], options: RunOptions): Promise<number> {
  const startedMs = systemClock.nowMs();
  const rows = prs.map(parsePrArgument);
  const setup = await setUpRun(
    options,
    rows.map(({ pr }) => pr),
  );
  const { settings, env, hidden } = setup;

  const output = createOutput();
  const secrets = createSecrets();
  const view = options.json ? jsonView(output, secrets) : humanView(output, secrets);
  const { logger } = view;

  // The branch is settled first, so that the state is the same whether or not --base spells it out.
  const [lane] = settings.lanes;
  const { access } = lane;
  const branch =
    lane.branch ??
    (await withProbe({ access, env, secrets, clock: systemClock, logger }, ({ remote }) =>
      unlessStopped(remote.defaultBranch(), stop),
    ));
  const { name, stateDir } = setup.placeFor(branch);
  const engine = await openEngine(
    { ...settings, stateDir, lanes: [{ ...lane, name, branch }] },
    { mode: 'run', logger, secrets, env, hidden },
  );

  if (options.dryRun) {
    const plan = await unlessStopped(engine.lane().plan(rows), stop).finally(() => engine.stop());
    if (options.json) output.json(plan);
    else output.print(renderPlan(plan, output.colours));
    return EXIT.done;
  }

  const report = await settleRows(engine, [rows], view, stop);
  if (!options.json) {
    const elapsedMs = systemClock.nowMs() - startedMs;
    const logPath = (runId: string): string => engine.logs.pathOf(runId);
    output.print(`\n${renderSummary(report, { branch, elapsedMs, logPath, colours: output.colours })}`);
  }
  return exitCodeOfRun(report);
}
