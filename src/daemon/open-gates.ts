import assert from 'node:assert/strict';
import { join } from 'node:path';
import { UsageError } from '../domain/errors.ts';
import { type GateName, seesWholeTree } from '../domain/inputs.ts';
import { type ConfiguredGate, type LaneSettings, longestRetryMs } from '../domain/settings.ts';
import type { PickAttempt } from '../gate/executors/checks/attempts.ts';
import type { ChecksGateParts } from '../gate/executors/checks/gate.ts';
import type { CommandGateOptions } from '../gate/executors/local/gate.ts';
import type { NomadGateParts } from '../gate/executors/nomad/gate.ts';
import type { Workers } from '../gate/executors/nomad/run.ts';
import type { Mirror } from '../git/mirror.ts';
import type { LaneAdapters } from '../lane/lane.ts';
import type { PullHost } from '../ports/forge.ts';
import type { Gate, RunLogs } from '../ports/gate.ts';
import type { Store } from '../ports/store.ts';

type ForCommands = Omit<CommandGateOptions, 'settings' | 'dir' | 'checkouts'>;
type ForChecks = Pick<ChecksGateParts, 'branch' | 'refs'> & { readonly host: PullHost | null };

interface Parts extends ForCommands, ForChecks, Pick<NomadGateParts, 'outlivesProcess'> {
  /** The lane's own folder in the state directory. */
  readonly dir: string;
  readonly mirror: Mirror;
  readonly logs: RunLogs;
  readonly store: Pick<Store, 'notes' | 'events'>;
  /** Null without a listener for them. */
  readonly workers: Workers | null;
}

/** The adapter of each of a lane's gates. Only the kinds that it uses are loaded. */
export async function openGates(
  lane: LaneSettings,
  parts: Parts,
): Promise<Pick<LaneAdapters, 'gates' | 'inputs'>> {
  const { dir, mirror, host, store, refs, workers } = parts;
  const inputs = mirror.inputs(lane);
  const notes = store.notes(`checks/${lane.name}`);
  let pickAttempt: PickAttempt | undefined;

  async function open({ name, inputs: patterns, settings, candidateRefs }: ConfiguredGate): Promise<Gate> {
    const { checkouts, exportTree } = seesWholeTree(lane, patterns) ? mirror : inputs.sourcesFor(name);
    if (settings.kind === 'command' && settings.nomad) {
      if (!workers) {
        const remedy = 'Restart the daemon, which reads `workers` only as it starts.';
        throw new UsageError('A gate on Nomad needs the `workers` listener, which is not running.', remedy);
      }
      const { createNomadGate } = await import('../gate/executors/nomad/gate.ts');
      return createNomadGate({
        ...parts,
        env: parts.env ?? process.env,
        lane: lane.name,
        name,
        settings,
        nomad: settings.nomad,
        workers,
        exportTree,
        storeId: store.events.storeId,
        notes: store.notes(`nomad/${lane.name}`),
      });
    }
    if (settings.kind === 'command') {
      const { createCommandGate } = await import('../gate/executors/local/gate.ts');
      const own = name === undefined ? join(dir, 'gate') : join(dir, 'gates', name);
      return createCommandGate({ ...parts, settings, dir: own, checkouts });
    }
    assert(host, 'the configuration allows checks only on a forge');
    const { createChecksGate, attemptPickerFor } = await import('../gate/executors/checks/gate.ts');
    const { repository } = mirror;
    pickAttempt ??= attemptPickerFor({ repository, host, notes });
    return createChecksGate({
      ...parts,
      settings,
      host,
      notes,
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
