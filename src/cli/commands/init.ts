import { type Command, Option } from 'commander';
import type { InitOptions } from '../init/init.ts';

const AFTER = `
It reads the remote, the forge, the branch and the likely test command from the current
checkout. If a token is set, it asks the forge whether the branch needs squashing, and whether
each push needs a new approval. It never overwrites a file, and installs nothing.

Examples:
  merge-lane init
  merge-lane init --systemd --repo https://git.example/acme/app --forge gitea --gate 'make check'`;

export function registerInit(program: Command): void {
  program
    .command('init')
    .description('Write a short configuration for this checkout.')
    .option('--config <FILE>', 'the file to write', 'merge-lane.yaml')
    .option('--repo <URL|PATH>', "the repository (default: this checkout's origin)")
    .option('--forge <NAME>', 'needed for an HTTP host that is not well known')
    .option('--base <BRANCH>', "where PRs land (default: the repository's default branch)")
    .option('--gate <COMMAND>', "the tests (default: a guess from the project's files)")
    .addOption(new Option('--gates', 'a gate for each package of an npm or pnpm workspace').conflicts('gate'))
    .option('--merge-method <NAME>', 'merge, squash (default: merge, unless the branch allows only squash)')
    .option('--systemd', "also write systemd units beside it, with this installation's paths")
    .addHelpText('after', AFTER)
    .action(async (options: InitOptions) => {
      const { init } = await import('../init/init.ts');
      await init(options);
    });
}
