import { Command } from 'commander';
import { registerChart } from './commands/chart.ts';
import { registerClientCommands } from './commands/client.ts';
import { registerDemo } from './commands/demo.ts';
import { registerDoctor } from './commands/doctor.ts';
import { registerInit } from './commands/init.ts';
import { registerParse } from './commands/parse.ts';
import { registerPr } from './commands/pr.ts';
import { registerRun } from './commands/run.ts';
import { registerServe } from './commands/serve.ts';
import { registerWorker } from './commands/worker.ts';
import { packageVersion } from './installation.ts';

/** Each command loads its work only when it runs, so that start-up stays quick. */
export function buildProgram(): Command {
  const program = new Command('merge-lane')
    .description('Lands pull requests in batches, only on the evidence of a tree that passed.')
    .version(packageVersion())
    .enablePositionalOptions()
    .showHelpAfterError('Add --help for the options and an example.')
    .exitOverride();
  registerRun(program);
  registerServe(program);
  registerClientCommands(program);
  registerPr(program);
  registerParse(program);
  registerInit(program);
  registerDoctor(program);
  registerDemo(program);
  registerChart(program);
  registerWorker(program);
  return program;
}
