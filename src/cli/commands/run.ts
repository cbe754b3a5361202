import type { Command } from 'commander';
import { FORGE_NAMES, LANDING_MODES, MERGE_METHODS, SANDBOX_MODES } from '../../domain/settings.ts';
import type { RunOptions } from '../run/options.ts';

const AFTER = `
It needs no daemon and no configuration, and works on the named PRs and no others.
With --config it takes one lane's settings and the state directory from that file; flags override.
It exits 0 if every one is on the branch, 1 if not, and 3 if it could not finish.

Examples:
  merge-lane run --gate 'npm ci && npm test' fix-totals add-export
  merge-lane run --repo https://github.com/acme/app --checks build,test 12 15@4f9c2ab
  merge-lane run --config merge-lane.yaml --lane app --merge-method squash 12 15`;

// Values are judged by the configuration's own schema, which also holds the defaults.
export function registerRun(program: Command): void {
  program
    .command('run')
    .description('Test some PRs together, land those that pass, and exit.')
    .argument('<PR[@SHA]...>', "a branch on plain git; a PR's number or URL on a forge")
    .option('--config <FILE>', 'take the settings from this configuration, in place of the defaults below')
    .option('--lane <NAME>', "which of its lanes (default: the only one, or that of a PR's URL)")
    .option('--repo <URL|PATH>', "the repository (default: this checkout's origin)")
    .option('--base <BRANCH>', "where PRs land (default: the repository's default branch)")
    .option('--gate <COMMAND>', "the tests, run through sh -c in the candidate's checkout")
    .option(
      '--probe <COMMAND>',
      'runs only the tests named in $MERGE_LANE_TESTS_FILE, to find a culprit sooner',
    )
    .option('--checks <NAME,...>', "the forge's checks, or `required`, in place of --gate")
    .option('--forge <NAME>', `${FORGE_NAMES.join(', ')} (default: from the host name)`)
    .option('--api-url <URL>', "the forge's API, where it does not follow from --repo")
    .option(
      '--token-file <FILE>',
      "holds the token (default: MERGE_LANE_TOKEN, or the forge's usual variable)",
    )
    .option('--strategy <NAME>', 'adaptive, bisect, serialized (default: adaptive)')
    .option('--landing <MODE>', `${LANDING_MODES.join(', ')} (default: auto)`)
    .option('--merge-method <NAME>', `${MERGE_METHODS.join(', ')} (default: merge)`)
    .option('--k <N>', 'how many batches may be in flight (default: 1)')
    .option('--batch-size <N>', 'the most PRs in one candidate (default: 32)')
    .option('--timeout <DURATION>', 'for one gate run, or auto (default: 2h)')
    .option('--sandbox <MODE>', `${SANDBOX_MODES.join(', ')} (default: auto)`)
    .option('--pass-env <NAME,...>', 'variables to hand to a sandboxed gate')
    .option('--junit <PATTERN>', 'JUnit files that name the failing tests')
    .option('--state-dir <DIR>', 'default: one per repository and branch under $XDG_STATE_HOME/merge-lane')
    .option('--min-free-disk <SIZE>', 'with less free there, no gate starts (default: 2GiB)')
    .option('--dry-run', 'print the plan; test and land nothing')
    .option('--json', 'print only the events, one a line')
    .addHelpText('after', AFTER)
    .action(async (prs: string[], options: RunOptions) => {
      const { run } = await import('../run/run.ts');
      process.exitCode = await run(prs, options);
    });
}
