import type { Command } from 'commander';

export function registerWorker(program: Command): void {
  program
    .command('worker')
    .description('Run one gate for a daemon. A Nomad job starts this; it is not for people.')
    .addHelpText(
      'after',
      '\nIts job tells it all that it needs, in variables.\n\nExample:\n  merge-lane worker',
    )
    .action(async () => {
      const { runWorker } = await import('../../worker/worker.ts');
      await runWorker(process.env);
    });
}
