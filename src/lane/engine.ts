import { Refusal } from '../domain/errors.ts';
import type { Strategy } from '../domain/facts.ts';
import type { LaneConfig } from '../domain/settings.ts';
import type { Clock } from '../ports/clock.ts';
import type { Authorizer, Engine, LaneControl } from '../ports/engine.ts';
import type { LogReader } from '../ports/gate.ts';
import type { Logger } from '../ports/logger.ts';
import type { LaneStore, Store } from '../ports/store.ts';
import { adaptive } from '../strategies/adaptive/strategy.ts';
import { bisect } from '../strategies/bisect.ts';
import type { Inspector } from './batch/batches.ts';
import { directLane } from './direct-lane.ts';
import { createLane, type Lane, type LaneAdapters } from './lane.ts';
import { locate } from './locate.ts';
import { Slots } from './schedule/slots.ts';

export interface LaneParts {
  readonly config: LaneConfig;
  readonly address: string;
  readonly store: LaneStore;
  /** Null for a `direct` lane. `close` cuts whatever they are still reading. */
  readonly adapters: (LaneAdapters & { close(): Promise<void> }) | null;
  /** In place of the one that the configuration names. */
  readonly strategy?: Strategy;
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
}

/** The lanes and the slots that they share. `run`, `serve`, the simulation and the benchmark all drive this. */
export function createEngine(parts: EngineParts): Engine {
  const { k, store, logs, clock, logger, inspect } = parts;
  const slots = new Slots(k);
  const lanes: Lane[] = [];
  const controls: LaneControl[] = parts.lanes.map(({ adapters, strategy, ...rest }): LaneControl => {
    if (!adapters) return directLane(rest.config);
    const lane: Lane = createLane({
      ...rest,
      ...adapters,
      strategy: strategy ?? (rest.config.strategy === 'adaptive' ? adaptive : bisect),
      otherLanesBranches: () =>
        parts.lanes
          .filter(({ address, config }) => address === rest.address && config !== rest.config)
          .flatMap(({ config }) => config.branch ?? pick(controls, config.name).status(0).branch ?? []),
      otherPeers: () => lanes.flatMap((other) => (other === lane ? [] : (other.peer ?? []))),
      onRowEnded() {
        for (const each of lanes) each.recheckDependencies();
      },
      controlPlane: parts.authorize,
      slots,
      clock,
      logger: withFields(logger, { lane: rest.config.name }),
      inspect,
    });
    lanes.push(lane);
    return lane.control;
  });

  let stopped: Promise<void> | undefined;
  async function stop(): Promise<void> {
    for (const lane of lanes) lane.lifecycle.halt();
    await Promise.all(lanes.map((lane) => lane.lifecycle.quiet()));
    await Promise.all(parts.lanes.map(async ({ adapters }) => adapters?.close()));
    await Promise.all(lanes.map((lane) => lane.lifecycle.ended()));
    store.close();
  }

  return {
    k,
    lanes: controls,
    events: store.events,
    notes: store.notes('daemon'),
    lane: (name) => pick(controls, name),
    async laneOf(link) {
      const onForges = lanes.flatMap(({ control, peer }) => (peer ? [{ ...peer, control }] : []));
      return (await locate(link, onForges)).control;
    },
    inFlight: () => slots.inFlight,
    logs,
    cancel(batchId) {
      const lane = lanes.find(({ batches }) => batches.get(batchId));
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
      for (const lane of lanes) lane.start();
    },
    stop: () => (stopped ??= stop()),
  };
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
