import { parsePrArgument } from '../../config/repo-url.ts';
import { systemClock } from '../../daemon/system-clock.ts';
import { Refusal } from '../../domain/errors.ts';
import { prName } from '../../domain/ids.ts';
import { withStop } from '../../domain/sentences.ts';
import type { LogPage } from '../../domain/views.ts';
import { RpcError } from '../../rpc/errors.ts';
import { EXIT } from '../exit-codes.ts';
import { safeText } from '../text/safe-text.ts';
import type { ClientContext } from './context.ts';

const POLL_MS = 300;

type Start = { readonly from_failure?: true };

async function firstPageOfPr({ call, lane }: ClientContext, text: string, start: Start): Promise<LogPage> {
  const row = await call('lane.row', { lane, pr: parsePrArgument(text).pr });
  const runId = row.events.findLast((event) => event.type === 'failed')?.run_id ?? row.run_ids.at(-1);
  if (runId !== undefined) return call('lane.log', { run_id: runId, ...start });
  throw new Refusal(
    'unknown_run',
    `No gate has run on ${prName(row.pr)}.`,
    `Its state is ${row.state}: ${withStop(row.reason)}`,
  );
}

async function firstPage(context: ClientContext, text: string, start: Start): Promise<LogPage> {
  if (!/^run-\d+$/.test(text)) return firstPageOfPr(context, text, start);
  try {
    return await context.call('lane.log', { run_id: text, ...start });
  } catch (error) {
    if (!(error instanceof RpcError) || error.code !== 'unknown_run') throw error;
    // A branch may be named like a run.
    return firstPageOfPr(context, text, start).catch(() => Promise.reject(error));
  }
}

export async function logs(
  context: ClientContext,
  [text = '']: string[],
  options: { follow?: boolean; failure?: boolean },
): Promise<number> {
  const { output } = context;
  let page = await firstPage(context, text, options.failure ? { from_failure: true } : {});
  if (page.failure_line === null)
    process.stderr.write(`merge-lane: The log of ${page.run_id} shows no failure, so this is all of it.\n`);
  while (!output.closed.aborted) {
    const last = page.eof && !(options.follow && page.running);
    if (!context.json) output.write(safeText(page.text));
    else if (page.text !== '' || last) output.json(page);
    if (last) break;
    await output.drained();
    if (page.eof) await systemClock.sleep(POLL_MS, output.closed);
    page = await context.call('lane.log', { run_id: page.run_id, offset: page.next_offset });
  }
  return EXIT.done;
}
