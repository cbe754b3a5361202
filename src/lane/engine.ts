import { messageOf, Refusal } from '../domain/errors.ts';
import type { Strategy } from '../domain/facts.ts';
import { gateLabel, type GateName } from '../domain/inputs.ts';
import type { LaneConfig } from '../domain/settings.ts';
import type { Clock } from '../ports/clock.ts';
import type { Authorizer, Engine, LaneControl } from '../ports/engine.ts';
import type { LogReader } from '../ports/gate.ts';
import type { Logger } from '../ports/logger.ts';
import type { LaneStore, Store } from '../ports/store.ts';
import { adaptive } from '../strategies/adaptive/strategy.ts';
import { bisect } from '../strategies/bisect.ts';
import type { Inspector } from './batch/batches.ts';
import { LiveRuns } from './batch/live-runs.ts';
import { directLane } from './direct-lane.ts';
import { LaneHandle } from './handle.ts';
import { type Carryover, createLane, type Lane, type LaneAdapters } from './lane.ts';
import { locate } from './locate.ts';
import { Slots } from './schedule/slots.ts';

interface Closable {
  /** Cuts whatever they are still reading from the forge or the remote. A run on this machine goes on. */
  disconnect(): Promise<void>;
  /** Ends all their work. */
  close(): Promise<void>;
}

export interface LaneParts {
  readonly config: LaneConfig;
  readonly address: string;
  readonly store: LaneStore;
  /** Null for a `direct` lane. */
  readonly adapters: (LaneAdapters & Closable) | null;
  /** In place of the one that the configuration names. */
  readonly strategy?: Strategy;
  /** At a reload, the gates that are as they were, and whose runs therefore go on. */
  readonly sameGates?: ReadonlySet<GateName>;
}

export interface EngineParts {
  readonly k: number;
  readonly lanes: readonly LaneParts[];
  readonly store: Store;
  readonly logs: LogReader;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly authorize?: Authorizer | undefined;
  readonly inspect?: Inspector | undefined;
  /** Ends whatever else uses the store, once the lanes have stopped. */
  readonly beforeClosing?: () => Promise<void>;
}

export interface ReloadableEngine extends Engine {
  /**
   * Replaces each lane that is given other parts than it has. `keysOf` gives the keys for a lane's `reloaded` event.
   * One call must end before the next, or a stop.
   */
  reconfigure(k: number, lanes: readonly LaneParts[], keysOf: (lane: string) => string[]): Promise<void>;
}

interface Entry {
  readonly parts: LaneParts;
  /** Null for a `direct` lane. */
  readonly lane: Lane | null;
  readonly handle: LaneHandle;
  readonly carryover: Carryover;
}

/** The lanes and the slots that they share. `run`, `serve`, the simulation and the benchmark all drive this. */
export function createEngine(given: EngineParts): ReloadableEngine {
  const { store, logs, clock, logger, inspect } = given;
  const slots = new Slots(given.k);
  /** Removed lanes stay here, for their handles. */
  const entries = new Map<string, Entry>();
  let names = given.lanes.map(({ config }) => config.name);
  let isDraining = false;
  let stopped: Promise<void> | undefined;
  const current = (): Entry[] => names.flatMap((name) => entries.get(name) ?? []);
  const lanes = (): Lane[] => current().flatMap(({ lane }) => lane ?? []);
  const controls = (): LaneControl[] => current().map(({ handle }) => handle.control);

  function install(parts: LaneParts): Lane | null {
    const { adapters, strategy, config, address } = parts;
    const before = entries.get(config.name);
    const carryover = before?.carryover ?? { liveRuns: new LiveRuns(), callers: new Map() };
    const others = (): Entry[] => current().filter((other) => other.parts.config.name !== config.name);
    const lane =
      adapters &&
      createLane({
        ...parts,
        ...adapters,
        ...carryover,
        strategy: strategy ?? (config.strategy === 'adaptive' ? adaptive : bisect),
        otherLanesBranches: () =>
          others()
            .filter((other) => other.parts.address === address)
            .flatMap((other) => other.parts.config.branch ?? other.handle.control.status(0).branch ?? []),
        otherPeers: () => others().flatMap((other) => other.lane?.peer ?? []),
        onRowEnded: recheckDependencies,
        controlPlane: given.authorize,
        isDraining: () => isDraining,
        slots,
        clock,
        logger: withFields(logger, { lane: config.name }),
        inspect,
      });
    const control = lane?.control ?? directLane(config);
    const handle = before?.handle ?? new LaneHandle(control);
    handle.pointTo(control);
    entries.set(config.name, { parts, lane, handle, carryover });
    return lane;
  }

  function recheckDependencies(): void {
    for (const lane of lanes()) lane.recheckDependencies();
  }

  /** The same as a restart of this lane alone, but for what it carries over. With no `next`, it is removed. */
  async function replace(
    { parts, lane, handle, carryover }: Entry,
    next: LaneParts | undefined,
  ): Promise<void> {
    const reservations = lane?.batches.all.map(({ context }) => slots.reserve(context.slot)) ?? [];
    lane?.handOver((gate) => whyCancelled(gate, next));
    await lane?.lifecycle.quiet();
    if (!next?.adapters) await carryover.liveRuns.keepOnly([]);
    await (next?.adapters ? parts.adapters?.disconnect() : parts.adapters?.close());
    await lane?.lifecycle.ended();
    lane?.leaveSlots();
    if (next) install(next)?.start();
    else {
      handle.pointTo(null);
      names = names.filter((name) => name !== parts.config.name);
    }
    for (const release of reservations) release();
  }

  /** The reload has happened by now, so a store that fails costs only the event. */
  function announce(lane: string, changed: string[]): void {
    try {
      if (changed.length > 0) entries.get(lane)?.parts.store.append({ type: 'reloaded', changed });
    } catch (error) {
      logger.warn({ lane, reason: messageOf(error) }, 'a `reloaded` event was lost');
    }
  }

  async function stop(): Promise<void> {
    const all = lanes();
    for (const lane of all) lane.lifecycle.halt();
    await Promise.all(all.map((lane) => lane.lifecycle.quiet()));
    await Promise.all(current().map(({ carryover }) => carryover.liveRuns.keepOnly([])));
    await Promise.all(current().map(async ({ parts }) => parts.adapters?.close()));
    await Promise.all(all.map((lane) => lane.lifecycle.ended()));
    await given.beforeClosing?.();
    store.close();
  }

  for (const parts of given.lanes) install(parts);
  return {
    get k() {
      return slots.k;
    },
    get lanes() {
      return controls();
    },
    events: store.events,
    notes: store.notes('daemon'),
    lane: (name) => pick(controls(), name),
    async laneOf(link) {
      const onForges = current().flatMap(({ lane, handle: { control } }) =>
        lane?.peer ? [{ ...lane.peer, control }] : [],
      );
      return (await locate(link, onForges)).control;
    },
    inFlight: () => slots.inFlight,
    logs,
    cancel(batchId) {
      const lane = lanes().find(({ batches }) => batches.get(batchId));
      const batch = lane?.batches.get(batchId);
      if (!lane || !batch) {
        throw new Refusal(
          'unknown_batch',
          `${batchId} is not in flight`,
          'See `merge-lane status` for the batches that are.',
        );
      }
      lane.batches.stop(batch, { type: 'cancel', reason: 'the batch was cancelled' });
    },
    async start() {
      for (const lane of lanes()) lane.start();
    },
    async reconfigure(k, wanted, keysOf) {
      const concerned = new Set([...names, ...wanted.map(({ config }) => config.name)]);
      const partsFor = new Map(wanted.map((parts) => [parts.config.name, parts]));
      slots.resize(k);
      await Promise.all(
        current().map(async (entry) => {
          const next = partsFor.get(entry.parts.config.name);
          if (next !== entry.parts) await entry.handle.betweenCalls(() => replace(entry, next));
        }),
      );
      // Last, since a new lane may have the branch of one that was removed.
      const added = wanted.filter(({ config }) => !names.includes(config.name)).map(install);
      names = [...partsFor.keys()];
      for (const lane of added) lane?.start();
      recheckDependencies();
      for (const name of concerned) announce(name, keysOf(name));
    },
    async drain() {
      isDraining = true;
      do await Promise.all(lanes().map((lane) => lane.lifecycle.settled()));
      while (slots.inFlight > 0 && !stopped);
    },
    stop: () => (stopped ??= stop()),
  };
}

function whyCancelled(gate: GateName, next: LaneParts | undefined): string | null {
  if (!next?.adapters) return next ? 'the lane is `direct` now' : 'the lane was removed';
  return next.sameGates?.has(gate) ? null : `the settings of ${gateLabel(gate)} changed`;
}

function withFields(logger: Logger, fields: object): Logger {
  const at = (level: keyof Logger) => (more: object, message: string) =>
    logger[level]({ ...fields, ...more }, message);
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

function pick(lanes: readonly LaneControl[], name: string | undefined): LaneControl {
  const found = lanes.find((lane) => (name === undefined ? lanes.length === 1 : lane.name === name));
  if (found) return found;
  const remedy = `Name one of: ${lanes.map((lane) => lane.name).join(', ')}.`;
  throw name === undefined
    ? new Refusal('lane_required', 'there are several lanes', remedy)
    : new Refusal('unknown_lane', `there is no lane ${JSON.stringify(name)}`, remedy);
}
