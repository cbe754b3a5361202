import { Command, InvalidArgumentError, Option } from 'commander';
import { simulate } from './simulate.ts';
import { shorten, traceOf } from './trace.ts';

function whole(text: string) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give a whole number, from 1.');
  return Number(text);
}

const { count, first, seed, strategy, layout, k, reads, bail } = new Command('npm run simulate --')
  .description('Plays seeded histories against the engine, and checks its promises in each.')
  .option('--count <n>', 'how many seeds', whole, 10_000)
  .option('--first <seed>', 'the first of them', whole, 1)
  .option('--seed <seed>', 'replay this one, and print its trace', whole)
  .option('--reads', "put the lane's readings in the trace too")
  .addOption(new Option('--strategy <name>', 'for every lane').choices(['adaptive', 'bisect', 'serialized']))
  .addOption(new Option('--layout <name>', 'the gates of every lane').choices(['plain', 'named', 'ungated']))
  .option('--k <n>', 'the number of slots', whole)
  .option('--bail', 'stop at the first seed that fails')
  .parse()
  .opts();

let current = seed ?? first;
process.on('uncaughtExceptionMonitor', () => console.log(`seed ${current} threw:`));

let interrupted = false;
process.once('SIGINT', () => {
  interrupted = true;
});

const last = seed ?? first + count - 1;
let played = 0;
let failed = 0;
for (; current <= last && !interrupted && !(bail && failed > 0); current++) {
  const { violations, world } = await simulate(current, { strategy, layout, k });
  if (seed !== undefined) console.log(`${traceOf(world, reads)}\n`);
  for (const violation of violations.slice(0, seed === undefined ? 1 : undefined)) {
    console.log(`seed ${current}: ${shorten(violation)}`);
  }
  played += 1;
  if (violations.length > 0) failed += 1;
  if (played % 500 === 0 && current < last) console.error(`${played} of ${count}`);
}

const { user, system } = process.cpuUsage();
console.log(
  `${played} played, ${failed} with a violation, in ${Math.round((user + system) / 1e6)} CPU-seconds`,
);
if (failed > 0 && seed === undefined) console.log('Replay one with the same flags and --seed N.');
process.exitCode = failed > 0 || interrupted ? 1 : 0;
