import assert from 'node:assert/strict';
import { join } from 'node:path';
import { type GateName, seesWholeTree } from '../domain/inputs.ts';
import { type ConfiguredGate, type LaneSettings, longestRetryMs } from '../domain/settings.ts';
import type { PickAttempt } from '../gate/executors/checks/attempts.ts';
import type { ChecksGateParts } from '../gate/executors/checks/gate.ts';
import type { CommandGateOptions } from '../gate/executors/local/gate.ts';
import type { Mirror } from '../git/mirror.ts';
import type { LaneAdapters } from '../lane/lane.ts';
import type { PullHost } from '../ports/forge.ts';
import type { Gate } from '../ports/gate.ts';

type ForCommands = Omit<CommandGateOptions, 'settings' | 'dir' | 'checkouts'>;
type ForChecks = Pick<ChecksGateParts, 'branch' | 'notes' | 'refs'> & { readonly host: PullHost | null };

interface Parts extends ForCommands, ForChecks {
  /** The lane's own folder in the state directory. */
  readonly dir: string;
  readonly mirror: Mirror;
}

/** The adapter of each of a lane's gates. Only the kinds that it uses are loaded. */
export async function openGates(
  lane: LaneSettings,
  parts: Parts,
): Promise<Pick<LaneAdapters, 'gates' | 'inputs'>> {
  const { dir, mirror, host, notes, refs } = parts;
  const inputs = mirror.inputs(lane);
  const slotsInUse = new Set<number>();
  let pickAttempt: PickAttempt | undefined;

  async function open({ name, inputs: patterns, settings, candidateRefs }: ConfiguredGate): Promise<Gate> {
    if (settings.kind === 'command') {
      const { createCommandGate } = await import('../gate/executors/local/gate.ts');
      return createCommandGate({
        ...parts,
        settings,
        slotsInUse,
        dir: name === undefined ? join(dir, 'gate') : join(dir, 'gates', name),
        checkouts: seesWholeTree(lane, patterns) ? mirror.checkouts : inputs.checkoutsFor(name),
      });
    }
    assert(host, 'the configuration allows checks only on a forge');
    const { createChecksGate, attemptPickerFor } = await import('../gate/executors/checks/gate.ts');
    const { repository } = mirror;
    pickAttempt ??= attemptPickerFor({ repository, host, notes });
    return createChecksGate({
      ...parts,
      settings,
      host,
      repository,
      pickAttempt,
      pollIntervalMs: longestRetryMs(lane),
      refs: { ...refs, publish: (purpose, commit) => refs.publish(purpose, commit, candidateRefs) },
    });
  }

  const gates = new Map<GateName, Gate>();
  for (const gate of lane.gates) gates.set(gate.name, await open(gate));
  return { gates, inputs };
}
