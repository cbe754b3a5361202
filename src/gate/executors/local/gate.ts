import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { UsageError } from '../../../domain/errors.ts';
import type { TreeHash } from '../../../domain/ids.ts';
import type { Gate } from '../../../ports/gate.ts';
import { createKeyedLock, type KeyedLock } from '../../../system/keyed-lock.ts';
import { chooseEnclosure, type EnclosureOptions } from './choose-enclosure.ts';
import type { GateContext } from './context.ts';
import { digestOf } from './digest.ts';
import { type HostVariables, secretValues } from './environment.ts';
import { createKept } from './kept.ts';
import { recoverRuns, runGate } from './run.ts';
import { guardSpace } from './space.ts';
import { commandTraits } from './traits.ts';

export interface CommandGateOptions
  extends Omit<GateContext, 'env'>,
    Pick<EnclosureOptions, 'hidden' | 'whenUnsandboxed'> {
  readonly env?: HostVariables;
  /** Default: `kept` in `dir`. */
  readonly keptDir?: string;
  readonly sharing?: Sharing;
}

/** For the gates that use the same folders: those of one lane, before and after a reload, or on one node. */
export interface Sharing {
  readonly slotsInUse: Set<number>;
  /** By the folder of kept paths. */
  readonly inTurn: KeyedLock;
}

export interface CommandGate extends Gate {
  /** Oldest first. */
  landed(...inputs: TreeHash[]): Promise<void>;
}

export async function createCommandGate(options: CommandGateOptions): Promise<CommandGate> {
  const { slotsInUse, inTurn } = options.sharing ?? {
    slotsInUse: new Set<number>(),
    inTurn: createKeyedLock(),
  };
  const { keptDir = join(options.dir, 'kept') } = options;
  const context = { ...options, env: options.env ?? process.env };
  const { settings, dir, logger } = context;
  if (settings.command.trim() === '') {
    throw new UsageError(
      'The gate command is empty, so it would pass anything.',
      'Give the command that runs your tests.',
    );
  }
  for (const value of secretValues(context.env, settings)) context.secrets.learn(value);
  await mkdir(dir, { recursive: true, mode: 0o700 });
  const enclosure = await chooseEnclosure({
    ...context,
    subject: 'The gate',
    hidden: () => [...context.hidden(), dir],
    mountsExist: settings.setup === null ? 'always' : 'after setup',
  });
  const kept = createKept({
    dir: keptDir,
    inTurn: (work) => inTurn(keptDir, work),
    paths: settings.keep,
    sandboxed: enclosure.sandboxed,
    logger,
  });
  const digest = digestOf(settings, enclosure.sandboxed);
  const space = guardSpace(context, kept, slotsInUse);

  return {
    digest: () => digest,
    ...commandTraits(settings),
    recover: (resumed) => recoverRuns(context, resumed),
    async preflight() {
      await enclosure.check();
      await mkdir(dir, { recursive: true, mode: 0o700 });
      await space.ensure();
    },
    start: (request, signal) =>
      space.during(context.checkoutSlot ?? request.slot, () =>
        runGate({ ...context, enclosure, kept }, request, signal),
      ),
    attach: null,
    // Aborting its `start` has ended the run already.
    cancel: async () => {},
    landed: (...trees) => kept.landed(trees),
  };
}
