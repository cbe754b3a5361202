import type { DaemonControl, Engine } from '../ports/engine.ts';
import { openRpcDocument } from './discover.ts';
import { AheadOfStore } from './errors.ts';
import type { MethodName, ParsedParams, Result } from './methods.ts';
import { enqueue, inLaneOf, lanesToPause } from './routing.ts';
import type { Session } from './session.ts';

const DEFAULT_AUDIT_COMMITS = 50;
const LINES_BEFORE_FAILURE = 3;

export type Handlers = {
  readonly [Name in MethodName]: (
    params: ParsedParams<Name>,
    session: Session,
  ) => Result<Name> | Promise<Result<Name>>;
};

/** `onWake` hears of each `lane.batch` that brings no rows. */
export function createHandlers(
  engine: Engine,
  control: DaemonControl,
  onWake: (lane: string) => void,
): Handlers {
  const slots = () => ({ in_flight: engine.inFlight(), k: engine.k });

  function setPause(action: 'pause' | 'resume', params: ParsedParams<'lane.pause'>): Result<'lane.pause'> {
    const lanes = lanesToPause(engine, params);
    for (const lane of lanes) lane[action](params.reason);
    const names = lanes.map(({ name }) => name);
    return { lane: names.join(', '), lanes: names, paused: action === 'pause' };
  }

  return {
    async 'lane.batch'({ lane: name, rows = [] }) {
      if (rows.length > 0) return { ...(await enqueue(engine, name, rows)), ...slots() };
      const lane = engine.lane(name);
      lane.wake();
      onWake(lane.name);
      return { accepted: [], ignored: [], ...slots() };
    },
    'lane.subscribe'({ lane, after }, session) {
      const { events } = engine;
      const name = lane === undefined ? undefined : engine.lane(lane).name;
      const last = { seq: events.lastSeq(), store_id: events.storeId };
      if (after !== undefined && after > last.seq) throw new AheadOfStore(after, last);
      session.subscribe(name, after ?? last.seq);
      return events.earlierIds.length === 0 ? last : { ...last, earlier_ids: [...events.earlierIds] };
    },
    'lane.status'({ lane }) {
      const lanes = lane === undefined ? engine.lanes : [engine.lane(lane)];
      const draining = control.isDraining && { draining: true };
      return { ...slots(), ...draining, lanes: lanes.map((each) => each.status()) };
    },
    'lane.row': (params) => inLaneOf(engine, params, (lane) => lane.row(params.pr)),
    async 'lane.log'({ run_id: runId, offset = 0, from_failure: fromFailure }) {
      const { logs } = engine;
      if (!fromFailure) return logs.read(runId, offset);
      const [first] = await logs.failures(runId);
      const start = first ? await logs.offsetOf(runId, first.line - LINES_BEFORE_FAILURE) : offset;
      return { ...(await logs.read(runId, start)), failure_line: first?.line ?? null };
    },
    'lane.plan': ({ lane }) => engine.lane(lane).plan(),
    'lane.dequeue': (params) => inLaneOf(engine, params, (lane) => lane.dequeue(params.pr)),
    'lane.cancel'({ batch_id }) {
      engine.cancel(batch_id);
      return { batch_id };
    },
    'lane.pause': (params) => setPause('pause', params),
    'lane.resume': (params) => setPause('resume', params),
    'lane.reload': () => control.reload(),
    async 'lane.drain'({ timeout_ms: timeoutMs, wait }) {
      const stopping = control.drain(timeoutMs);
      if (wait) await stopping;
      return slots();
    },
    'lane.request_merge'({ lane, ...request }, session) {
      if (lane !== undefined && !engine.lanes.some(({ name }) => name === lane)) {
        return { decision: 'direct', reason: 'no lane of that name is configured' };
      }
      return engine.lane(lane).requestMerge(request, session.authorize);
    },
    'lane.certificate': ({ lane, tree }) => engine.lane(lane).certificate(tree),
    'lane.flakes': ({ lane }) => engine.lane(lane).flakes(),
    'lane.audit': ({ lane, limit = DEFAULT_AUDIT_COMMITS }) => engine.lane(lane).audit(limit),
    'rpc.discover': openRpcDocument,
  };
}
