import { type Command, Option } from 'commander';
import { MERGE_METHODS } from '../../domain/settings.ts';
import type { PrMergeOptions } from '../pr/merge-command.ts';

export function registerPr(program: Command): void {
  program
    .command('pr')
    .description('Act on one pull request by hand.')
    .command('merge')
    .description("Merge one PR under the forge's rules, with no gate.")
    .argument('<number>', "the PR's number")
    .requiredOption('--repo <url>', "the repository's clone URL")
    .option('--sha <sha>', 'merge only if this is the head; exit 2 if it is not')
    .addOption(new Option('--merge-method <name>', 'how it lands').choices(MERGE_METHODS).default('merge'))
    .option('--forge <name>', 'github, gitlab, azure or gitea (default: from a well-known host name)')
    .option('--api-url <url>', "the forge's API, where it is not at the usual place")
    .option('--token-file <file>', "in place of MERGE_LANE_TOKEN or the forge's usual variable")
    .option('--hold-label <name>', 'a PR with this label is refused', 'hold')
    .addHelpText(
      'after',
      '\nExample:\n  merge-lane pr merge 12 --sha 3f9c2ab --repo https://github.com/acme/app',
    )
    .action(async (number: string, options: PrMergeOptions) => {
      const { runPrMerge } = await import('../pr/merge-command.ts');
      process.exitCode = await runPrMerge(number, options);
    });
}
