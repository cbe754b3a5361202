import { type GateName, isException } from '../domain/inputs.ts';
import { LIMITS } from '../domain/limits.ts';
import type { ConfiguredGate, GateSettings, LaneSettings, SandboxSettings } from '../domain/settings.ts';
import type { KeyPath } from './problems.ts';
import { CHECKS_GATE_KEYS, COMMAND_GATE_KEYS, SANDBOX_KEYS } from './schema.ts';

/** Notes one problem. Paths start below the lane. */
export type Report = (path: KeyPath, cause: string, remedy: string, restsOn?: KeyPath) => void;
/** Tells a key that was written from one that has its default. */
export type Written = (...path: KeyPath) => boolean;

export function keyOfGate(name: GateName): KeyPath {
  return name === undefined ? ['gate'] : ['gates', name];
}

export function checkGates(lane: LaneSettings, written: Written, report: Report): void {
  const { gates, resolve, resolverSandbox } = lane;
  if (written('gate') && written('gates')) {
    report(
      ['gates'],
      'The lane has both `gate` and `gates`.',
      'Keep one of the two. The keys of `gate` go in each named gate that needs them.',
    );
  }
  if (gates.length > LIMITS.gates) {
    report(
      ['gates'],
      `There are ${gates.length} gates, and the most is ${LIMITS.gates}.`,
      'Join those with much the same inputs.',
    );
  }
  for (const [at, gate] of gates.entries()) {
    const key = keyOfGate(gate.name);
    const reportOwn: Report = (path, cause, remedy, restsOn) =>
      report([...key, ...path], cause, remedy, restsOn);
    // The first gate's sandbox confines the `run` rules too.
    const confines = at === 0 && resolve.some((rule) => rule.kind === 'run');
    const sandbox = gate.settings.kind === 'command' ? gate.settings : confines ? resolverSandbox : null;
    if (gate.name !== undefined) checkNamed(gate, gates.slice(0, at), reportOwn);
    checkGate(gate.settings, sandbox, (...path) => written(...key, ...path), reportOwn);
  }
}

function checkNamed(
  { name, inputs, settings }: ConfiguredGate,
  earlier: readonly ConfiguredGate[],
  report: Report,
): void {
  if (inputs.every(isException)) {
    report(
      ['inputs'],
      inputs.length === 0
        ? 'The gate has no inputs.'
        : 'Every pattern is an exception, so no path could match.',
      'Name the paths that it depends on, as in `inputs: [/api/, /lib/]`.',
    );
  }
  if (settings.kind === 'command' && settings.command === '')
    report(
      [],
      'The gate has nothing to run, so it could never pass.',
      'Give it a `command`, or the `checks` of a forge.',
    );
  const twin = earlier.find((other) => other.name?.toLowerCase() === name?.toLowerCase());
  if (twin)
    report(
      [],
      `Its name differs from "${twin.name}" only in case, and some disks would give the two one folder.`,
      'Rename one of them.',
    );
}

function checkGate(
  gate: GateSettings,
  sandbox: SandboxSettings | null,
  written: Written,
  report: Report,
): void {
  if (written('command') && written('checks')) {
    report(['checks'], 'A gate is a command or checks, and this has both.', 'Keep one of the two.');
    return;
  }
  if (gate.kind === 'checks' && gate.checks.length === 0) {
    report(
      ['checks'],
      'No check is named, so nothing could be green.',
      'Name the checks, or write `required`.',
    );
    return;
  }
  if (gate.kind === 'command' && gate.command === '') return;
  const [foreign, owner] =
    gate.kind === 'command' ? [CHECKS_GATE_KEYS, 'checks'] : [COMMAND_GATE_KEYS, 'command'];
  const cause = `This applies only to a gate with \`${owner}\``;
  for (const key of Object.keys(foreign).filter((each) => written(each))) {
    if (!(key in SANDBOX_KEYS)) report([key], `${cause}.`, 'Remove it.');
    else if (!sandbox)
      report([key], `${cause}, or to a \`run\` rule of \`resolve\`.`, 'Remove it.', ['resolve']);
  }
  if (sandbox?.sandbox === 'none' && !sandbox.network)
    report(
      ['network'],
      'Only the sandbox can cut the network, and `sandbox` is none.',
      'Remove one of the two.',
    );
  if (
    gate.kind === 'checks' &&
    gate.checks !== 'required' &&
    gate.checks.every((name) => gate.ignoreChecks.includes(name))
  )
    report(['ignore_checks'], 'Every check is ignored, so nothing could be green.', 'Leave at least one.');
}
