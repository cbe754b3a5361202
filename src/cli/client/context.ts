import { systemClock } from '../../daemon/system-clock.ts';
import { ExplainedError, messageOf, UsageError } from '../../domain/errors.ts';
import { asSentence } from '../../domain/sentences.ts';
import { ConnectionError, connect, type LaneClient, RpcError } from '../../rpc/client.ts';
import { EXIT, exitCodeOf } from '../exit-codes.ts';
import { createOutput, type Output } from '../text/output.ts';
import { safeText } from '../text/safe-text.ts';
import { findSocket } from './find-socket.ts';

/** A daemon that hangs must not hang a monitor too. */
const QUICK_DEADLINE_MS = 30_000;
/** These may have to fetch from the repository, or wait for a landing or a run. */
const MAY_BE_SLOW = [
  'lane.batch',
  'lane.plan',
  'lane.audit',
  'lane.request_merge',
  'lane.reload',
  'lane.drain',
];
const NOT_REFUSALS = ['unreachable', 'shutting_down', 'internal_error'];

interface CommonOptions {
  readonly lane?: string;
  readonly json?: boolean;
  readonly socket?: string;
  readonly config?: string;
}

export interface ClientContext {
  readonly socket: string;
  readonly lane: string | undefined;
  readonly json: boolean;
  readonly output: Output;
  /** Connects at the first call, so that wrong usage is reported without a daemon. */
  readonly call: LaneClient['call'];
  readonly callUntyped: LaneClient['callUntyped'];
  hangUp(): void;
  /** Resolves when the daemon has closed the connection. */
  untilClosed(): Promise<unknown>;
  /** Prints the value with `--json`, else the lines, which must be safe for a terminal. */
  show(value: unknown, lines: () => readonly string[]): void;
}

export function parseJsonArgument(text: string, name: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new UsageError(
      `${name} is not JSON: ${messageOf(error)}`,
      `Put it in single quotes, with double quotes inside: '{"key":"value"}'.`,
    );
  }
}

/** The daemon's messages may quote a PR or a forge. */
function report(error: unknown): number {
  const remedy = error instanceof ExplainedError ? error.remedy : '';
  const hint = error instanceof RpcError && error.code === 'lane_required' ? 'Add --lane NAME.' : '';
  const lines = [`merge-lane: ${asSentence(messageOf(error))}`, remedy, hint].filter((line) => line !== '');
  process.stderr.write(`${safeText(lines.join('\n'))}\n`);
  if (error instanceof RpcError && error.code === 'invalid_config') return EXIT.usage;
  return error instanceof RpcError && !NOT_REFUSALS.includes(error.code) ? EXIT.refused : exitCodeOf(error);
}

/** Runs one client command, reports its error if it has one, and gives the exit code. */
export async function withDaemon(
  options: CommonOptions,
  work: (context: ClientContext) => Promise<number>,
): Promise<number> {
  const socket = await findSocket(options, process.env, process.cwd());
  const output = createOutput();
  const json = options.json ?? false;
  let client: LaneClient | null = null;

  async function callUntyped(method: string, params?: unknown): Promise<unknown> {
    client ??= await connect(socket);
    const answer = client.callUntyped(method, params);
    if (MAY_BE_SLOW.includes(method)) return answer;
    return new Promise((resolve, reject) => {
      const cause = `The daemon did not answer in ${QUICK_DEADLINE_MS / 1000} s.`;
      const callOff = systemClock.after(QUICK_DEADLINE_MS, () =>
        reject(new ConnectionError(cause, 'See its log.')),
      );
      answer.finally(callOff).then(resolve, reject);
    });
  }

  function hangUp(): void {
    client?.close();
    client = null;
  }

  try {
    const code = await work({
      socket,
      lane: options.lane,
      json,
      output,
      call: callUntyped as LaneClient['call'],
      callUntyped,
      hangUp,
      untilClosed: async () => client?.closed,
      show: (value, lines) => (json ? output.json(value) : output.print(lines().join('\n'))),
    });
    await output.drained();
    return code;
  } catch (error) {
    return report(error);
  } finally {
    hangUp();
  }
}
