import type { Command } from 'commander';
import type { DoctorOptions } from '../doctor/doctor.ts';

const AFTER = `
It checks git, the disk and the socket, and for each lane the remote, the token's rights, the
branch's rules, what they ask of a commit, the signing key and the sandbox. On Nomad it runs
one trivial job. It changes nothing and runs no tests.
Run it as the daemon's user.
It exits 3 if a check fails; a warning does not count.

Example:
  merge-lane doctor --config /etc/merge-lane/merge-lane.yaml`;

export function registerDoctor(program: Command): void {
  program
    .command('doctor')
    .description('Check that the daemon could work here, and say how to mend what is wrong.')
    .option('--config <FILE>', 'the configuration', 'merge-lane.yaml')
    .option('--json', 'print the findings as a JSON array')
    .addHelpText('after', AFTER)
    .action(async (options: DoctorOptions) => {
      const { doctor } = await import('../doctor/doctor.ts');
      process.exitCode = await doctor(options);
    });
}
