import { loadConfig } from '../../config/load.ts';
import { createLogger } from '../../daemon/logger.ts';
import { systemClock } from '../../daemon/system-clock.ts';
import { createSecrets } from '../../domain/redaction.ts';
import { counted } from '../../domain/sentences.ts';
import { EXIT } from '../exit-codes.ts';
import { checkNotStopped, untilInterrupted } from '../interrupt.ts';
import type { Colours } from '../text/colours.ts';
import { createOutput } from '../text/output.ts';
import { safeLine } from '../text/safe-text.ts';
import { type Finding, ok } from './finding.ts';
import { examineLane } from './lane.ts';
import { examineMachine } from './machine.ts';

export interface DoctorOptions {
  readonly config: string;
  readonly json?: boolean;
}

const TONES = { ok: 'green', warning: 'yellow', failed: 'red' } as const;

function render({ check, result, detail, remedy }: Finding, colours: Colours): string {
  const line = `  ${colours[TONES[result]](result.padEnd(9))}${check.padEnd(15)}${safeLine(detail)}`;
  return remedy === null ? line : `${line}\n${' '.repeat(26)}${safeLine(remedy)}`;
}

/** Programs read `--json`, so a check keeps the name that it was released with. */
const JSON_NAMES: Readonly<Record<string, string>> = { sandbox: 'fence' };

/** `merge-lane doctor`. Resolves with the exit code. */
export function doctor(options: DoctorOptions): Promise<number> {
  return untilInterrupted((stop) => examineUntil(stop, options));
}

async function examineUntil(stop: AbortSignal, options: DoctorOptions): Promise<number> {
  const settings = loadConfig(options.config, process.env);
  const output = createOutput();
  const secrets = createSecrets();
  const tools = { env: process.env, secrets, clock: systemClock, logger: createLogger(secrets, 'silent') };

  // Each part is shown as it ends, since a silent remote takes a while to give up on.
  const all: (Finding & { lane: string | null })[] = [];
  const report = (lane: string | null, found: readonly Finding[]): void => {
    checkNotStopped(stop);
    const findings = found.map((finding) => ({ lane, ...finding, detail: secrets.redact(finding.detail) }));
    all.push(...findings);
    const title = output.colours.bold(lane === null ? 'This machine' : `Lane ${lane}`);
    if (!options.json)
      output.print([title, ...findings.map((each) => render(each, output.colours))].join('\n'));
  };
  report(null, [
    ok('configuration', `${options.config} has ${counted(settings.lanes.length, 'lane')}`),
    ...(await examineMachine(settings)),
  ]);
  for (const lane of settings.lanes)
    report(lane.name, await examineLane(lane, settings.workers, tools, stop));

  const failures = all.filter(({ result }) => result === 'failed').length;
  if (options.json)
    output.json(all.map((each) => ({ ...each, check: JSON_NAMES[each.check] ?? each.check })));
  else
    output.print(
      failures === 0 ? '\nReady for `merge-lane serve`.' : `\n${counted(failures, 'check')} failed.`,
    );
  return failures === 0 ? EXIT.done : EXIT.unfinished;
}
