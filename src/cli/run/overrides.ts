import { isKeys, type KeyPath, startsWith, valueAt } from '../../config/problems.ts';
import { CHECKS_GATE_KEYS, COMMAND_GATE_KEYS, SANDBOX_KEYS } from '../../config/schema.ts';
import type { FlagKeys, Keys } from './options.ts';

// Lays the flags over a file's data, which is not yet checked and so may have any shape.

function given(keys: Keys): Keys {
  return Object.fromEntries(Object.entries(keys).filter(([, value]) => value !== undefined));
}

/** A value of the wrong shape stays, to be reported with its line. */
function overlay(written: unknown, flags: Keys, replaced: readonly string[] = []): unknown {
  if (written !== undefined && !isKeys(written)) return written;
  const kept = Object.entries(written ?? {}).filter(([key]) => !replaced.includes(key));
  return { ...Object.fromEntries(kept), ...given(flags) };
}

/** The keys of the other kind of gate go with it. Those of the sandbox stay for a `run` rule. */
function replacedGateKeys(lane: unknown, flags: Keys): string[] {
  const rules = valueAt(lane, ['resolve']);
  const resolves = Array.isArray(rules) && rules.some((rule) => valueAt(rule, ['run']) !== undefined);
  if (flags.command !== undefined) return Object.keys(CHECKS_GATE_KEYS);
  if (flags.checks === undefined) return [];
  return Object.keys(COMMAND_GATE_KEYS).filter((key) => !(resolves && key in SANDBOX_KEYS));
}

/** `hasToken`: the command line gives a token, which replaces the lane's own way to sign in. */
export function withFlags(data: unknown, name: string, flags: FlagKeys, hasToken: boolean): unknown {
  const lanes = valueAt(data, ['lanes']);
  const lane = valueAt(lanes, [name]);
  const written = valueAt(lane, ['gate']);
  const gate = overlay(
    typeof written === 'string' ? { command: written } : written,
    flags.gate,
    replacedGateKeys(lane, flags.gate),
  );
  // A gate from the command line takes the place of the named ones. Its other flags apply to each of them.
  const replacesGates = (flags.gate.command ?? flags.gate.checks) !== undefined;
  const named = valueAt(lane, ['gates']);
  const gates =
    isKeys(named) && !replacesGates
      ? {
          gates: Object.fromEntries(
            Object.entries(named).map(([key, each]) => [key, overlay(each, flags.gate)]),
          ),
        }
      : { gate };
  const replaced = [...(hasToken ? ['token_file', 'github_app'] : []), ...(replacesGates ? ['gates'] : [])];
  const changed = overlay(lane, { ...flags.lane, ...gates }, replaced);
  return overlay(data, { ...flags.engine, lanes: overlay(lanes, { [name]: changed }) });
}

export function comesFromFlag(path: KeyPath, name: string, { engine, lane, gate }: FlagKeys): boolean {
  const among = (keys: Keys, ...parent: string[]): boolean =>
    Object.keys(given(keys)).some((key) => startsWith(path, [...parent, key]));
  return (
    among(engine) ||
    among(lane, 'lanes', name) ||
    among(gate, 'lanes', name, 'gate') ||
    among(gate, 'lanes', name, 'gates', String(path[3]))
  );
}
