import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ClientContext } from '../client/context.ts';

function integer(text: string): number {
  if (!/^[+-]?\d{1,15}$/.test(text.trim())) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

function atLeast(least: number): (text: string) => number {
  return (text) => {
    if (integer(text) < least) throw new InvalidArgumentError(`Give ${least} or more.`);
    return integer(text);
  };
}

/** Adds what every client command has. `load` gives its work, which resolves with its exit code. */
function talks<Options>(
  command: Command,
  examples: readonly string[],
  load: () => Promise<(context: ClientContext, args: string[], options: Options) => Promise<number>>,
  { takesLane = true } = {},
): void {
  const heading = examples.length === 1 ? 'Example' : 'Examples';
  if (takesLane)
    command.option('--lane <name>', "the lane, where the daemon has several and no PR's URL names it");
  command
    .option('--json', 'print JSON, one value a line')
    .option(
      '--socket <path>',
      "the daemon's socket (default: MERGE_LANE_SOCKET, else that of ./merge-lane.yaml, else /run/merge-lane/lane.sock)",
    )
    .option('--config <file>', 'take the socket from this configuration')
    .addHelpText('after', `\n${heading}:\n${examples.map((line) => `  merge-lane ${line}`).join('\n')}`)
    .action(async () => {
      const [{ withDaemon }, work] = await Promise.all([import('../client/context.ts'), load()]);
      process.exitCode = await withDaemon(command.opts(), (context) =>
        work(context, command.args, command.opts() as Options),
      );
    });
}

/** The commands that talk to a running daemon. */
export function registerClientCommands(program: Command): void {
  const add = (usage: string, description: string): Command =>
    program.command(usage).description(description);
  const allLanes = (): Option => new Option('--all', 'every lane').conflicts('lane');
  const controls = () => import('../client/controls.ts');
  const reports = () => import('../client/reports.ts');

  talks(
    add('enqueue', 'Queue PRs in a running daemon.')
      .argument('<PR[@SHA]...>', 'a number, a URL, or a branch on plain git; @SHA pins the head')
      .option('--priority <n>', 'higher goes first (default: 0)', integer)
      .option('--alone', 'never batch these PRs')
      .option('--urgent', 'a hotfix: test it alone and next, even in a pause')
      .option('--retry', 'take a head again that has failed')
      .option('--meta <json>', "your own JSON, echoed in each PR's events")
      .option('--wait', 'wait until each PR has ended, and exit 0 only if all are on the branch'),
    ['enqueue 12 15@3f2a9c1 --wait', `enqueue fix-totals --meta '{"author":"bot-7"}'`],
    async () => (await import('../client/enqueue.ts')).enqueue,
  );
  talks(
    add('status', 'Show the alerts, batches and queue, or why one PR waits.')
      .argument('[PR]', 'only this PR')
      .option('--check', 'exit 3 while an alert stands'),
    ['status 12', 'status --check'],
    async () => (await import('../client/status.ts')).status,
  );
  talks(
    add('dequeue <PR>', 'Take one PR out of the lane.'),
    ['dequeue 12'],
    async () => (await controls()).dequeue,
  );
  talks(
    add('cancel <BATCH_ID>', 'Stop one batch. Its PRs stay queued.'),
    ['cancel batch-3'],
    async () => (await controls()).cancel,
  );
  talks(
    add('pause [REASON...]', 'Stop starting and landing batches. PRs are still accepted.').addOption(
      allLanes(),
    ),
    ['pause "release freeze"', 'pause --all "CI is down"'],
    async () => (await controls()).pause,
  );
  talks(
    add('resume', 'End a pause.').addOption(allLanes()),
    ['resume --lane app', 'resume --all'],
    async () => (await controls()).resume,
  );
  talks(
    add(
      'reload',
      'Have the daemon read its configuration again. A file with errors changes nothing, and exits 64.',
    ),
    ['reload'],
    async () => (await import('../client/daemon.ts')).reload,
    { takesLane: false },
  );
  talks(
    add('drain', 'Start no more runs, land what passes, and stop the daemon.').option(
      '--timeout <duration>',
      'stop after this long, whatever is still running (default: wait)',
    ),
    ['drain', 'drain --timeout 30m'],
    async () => (await import('../client/daemon.ts')).drain,
    { takesLane: false },
  );
  talks(
    add('watch', 'Print events as they happen, through restarts of the daemon.').option(
      '--after <seq>',
      'begin with the event after this one; 0 replays them all (default: from now)',
      atLeast(0),
    ),
    ['watch', 'watch --after 0 --json'],
    async () => (await import('../client/watch.ts')).watch,
  );
  talks(
    add('plan', 'Show the next candidate, its conflicts and its landing plan. Nothing is written.'),
    ['plan --lane app'],
    async () => (await reports()).plan,
  );
  talks(
    add('logs <PR_OR_RUN_ID>', "Print a gate run's log. For a PR: the run that failed it, else its latest.")
      .option('--failure', 'start at the first failure')
      .option('--follow', 'keep printing until the run ends'),
    ['logs 12 --failure', 'logs run-7 --follow'],
    async () => (await import('../client/logs.ts')).logs,
  );
  talks(
    add('flakes', 'List the tests that failed and then passed on the same tree.'),
    ['flakes --json'],
    async () => (await reports()).flakes,
  );
  talks(
    add('audit', "Say which of the branch's commits are certified. Exits 1 if the tip is not.").option(
      '--limit <n>',
      'how many commits (default: 50)',
      atLeast(1),
    ),
    ['audit --limit 20'],
    async () => (await reports()).audit,
  );
  talks(
    add('call <METHOD> [JSON]', 'Call any method of the socket, and print its result.'),
    ['call rpc.discover', `call lane.row '{"pr":12}'`],
    async () => (await import('../client/call.ts')).call,
  );
}
