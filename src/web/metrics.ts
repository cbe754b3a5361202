import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { FailureKind, type LaneEvent, RunResult } from '../domain/events.ts';
import { wallMs } from '../domain/time.ts';
import { Alert } from '../domain/views.ts';
import type { Clock } from '../ports/clock.ts';
import type { Engine } from '../ports/engine.ts';
import { Waits } from './views/waits.ts';

const OPEN_STATES = ['waiting', 'not_ready', 'testing', 'landing'] as const;
const FINAL_STATES = ['merged', 'failed', 'superseded', 'closed', 'dequeued'] as const;
const SECONDS = [10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14_400, 43_200, 86_400];

export interface Metrics {
  readonly contentType: string;
  add(event: LaneEvent): void;
  render(): Promise<string>;
}

/** Counters follow the events since this process began. Gauges are read from the lanes at each scrape. */
export function createMetrics(engine: Engine, clock: Clock): Metrics {
  const registry = new Registry();
  const named = (name: string, help: string, ...labelNames: string[]) => ({
    name: `merge_lane_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const depth = new Gauge(named('queue_depth', 'Rows that have not ended.', 'lane', 'state'));
  const oldest = new Gauge(named('oldest_row_seconds', 'Age of the oldest row that has not ended.', 'lane'));
  const slots = new Gauge(named('slots', 'Batches that may be in flight at once (k).'));
  const inUse = new Gauge(named('slots_in_use', 'Batches in flight.', 'lane'));
  const alerts = new Gauge(named('alerts', '1 while an alert stands.', 'lane', 'type'));
  const paused = new Gauge(named('paused', '1 while the lane is paused.', 'lane'));
  const ended = new Counter(named('rows_ended_total', 'Rows that reached a final state.', 'lane', 'state'));
  const failed = new Counter(named('failures_total', 'Rows that failed.', 'lane', 'kind'));
  const runs = new Counter(named('gate_runs_total', 'Gate runs that ended.', 'lane', 'result'));
  const probes = new Counter(named('probes_total', 'Probes that ended.', 'lane', 'result'));
  const flakes = new Counter(
    named('flakes_total', 'Tests that failed, and then passed with the same PRs.', 'lane'),
  );
  const timed = (name: string, help: string) =>
    new Histogram({ ...named(name, help, 'lane'), buckets: SECONDS });
  const wait = timed('wait_seconds', 'Time from queued to merged.');
  const gateTime = timed('gate_duration_seconds', 'Time of a gate run that gave a verdict.');

  // A series that first appears at 1 shows no increase, so each starts at 0.
  const known = new Set<string>();
  function startSeries(lane: string): void {
    if (known.has(lane)) return;
    known.add(lane);
    for (const state of FINAL_STATES) ended.inc({ lane, state }, 0);
    for (const kind of FailureKind.options) failed.inc({ lane, kind }, 0);
    for (const result of RunResult.options)
      for (const counter of [runs, probes]) counter.inc({ lane, result }, 0);
    flakes.inc({ lane }, 0);
    wait.zero({ lane });
    gateTime.zero({ lane });
  }
  const waits = new Waits(engine.lanes.flatMap((lane) => lane.status().rows));

  return {
    contentType: registry.contentType,
    add(event) {
      const { lane } = event;
      startSeries(lane);
      const waitMs = waits.add(event);
      if ('final' in event && event.final) ended.inc({ lane, state: event.type });
      if (event.type === 'merged' && waitMs !== null) wait.observe({ lane }, waitMs / 1000);
      if (event.type === 'failed') failed.inc({ lane, kind: event.kind });
      if (event.type === 'flake') flakes.inc({ lane });
      if (event.type === 'probe') probes.inc({ lane, result: event.result });
      if (event.type !== 'gate') return;
      runs.inc({ lane, result: event.result });
      if (event.result === 'green' || event.result === 'red')
        gateTime.observe({ lane }, event.duration_ms / 1000);
    },
    render() {
      const nowMs = wallMs(clock);
      slots.set(engine.k);
      // A reload may have removed a lane.
      for (const gauge of [depth, alerts, oldest, inUse, paused]) gauge.reset();
      for (const status of engine.lanes.map((each) => each.status())) {
        const { name: lane, rows } = status;
        startSeries(lane);
        for (const state of OPEN_STATES)
          depth.set({ lane, state }, rows.filter((row) => row.state === state).length);
        for (const type of Alert.shape.type.options) {
          alerts.set({ lane, type }, Number(status.alerts.some((alert) => alert.type === type)));
        }
        const firstMs = rows.reduce((first, row) => Math.min(first, Date.parse(row.queued_at)), nowMs);
        oldest.set({ lane }, (nowMs - firstMs) / 1000);
        inUse.set({ lane }, status.batches.length);
        paused.set({ lane }, Number(status.paused));
      }
      return registry.metrics();
    },
  };
}
