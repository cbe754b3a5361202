import { setMaxListeners } from 'node:events';
import type { Clock } from '../ports/clock.ts';
import type { Engine, LaneControl } from '../ports/engine.ts';
import type { Logger } from '../ports/logger.ts';
import type { ControlPlane } from '../rpc/control-plane.ts';
import { startOutbox } from './outbox.ts';
import { createRowPuller } from './row-puller.ts';

export interface ControlPlaneLinkOptions {
  readonly engine: Engine;
  readonly plane: ControlPlane;
  readonly clock: Clock;
  readonly logger: Logger;
}

export interface ControlPlaneLink {
  wake(lane: string): void;
  stop(): Promise<void>;
}

/** Rows come in and events go out beside the lane's work, which never waits for either. */
export function linkControlPlane({
  engine,
  plane,
  clock,
  logger,
}: ControlPlaneLinkOptions): ControlPlaneLink {
  const stopping = new AbortController();
  const { signal } = stopping;
  // Each lane's puller listens to this one signal.
  setMaxListeners(0, signal);
  const outbox = startOutbox({
    engine,
    cursorKey: 'control-plane/delivered',
    firstAfter: 0,
    task: 'deliver events to the control plane',
    deliver: (event, cut) => plane.deliver(event, cut),
    clock,
    logger,
  });
  const pullers = new Map<string, () => void>();
  function pull(lane: LaneControl): void {
    if (lane.status(0).strategy === 'direct') return;
    const puller = pullers.get(lane.name) ?? createRowPuller({ lane, plane, signal, clock, logger });
    pullers.set(lane.name, puller);
    puller();
  }
  const pullAll = (): void => {
    if (!signal.aborted) engine.lanes.forEach(pull);
  };

  // Slots are shared, so the one that a batch frees may serve any lane.
  const unsubscribe = engine.events.subscribe((event) => {
    if (event.type === 'outcome' || event.type === 'reloaded') queueMicrotask(pullAll);
  });
  pullAll();

  return {
    wake(lane) {
      pull(engine.lane(lane));
      outbox.hurry();
    },
    stop() {
      unsubscribe();
      stopping.abort();
      return outbox.stop();
    },
  };
}
