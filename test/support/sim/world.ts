import Sqlite from 'better-sqlite3';
import type { LaneEvent } from '../../../src/domain/events.ts';
import type { Strategy } from '../../../src/domain/facts.ts';
import type { CommitSha, TreeHash } from '../../../src/domain/ids.ts';
import type { RowRequest } from '../../../src/domain/requests.ts';
import { Claims, type GateName } from '../../../src/domain/inputs.ts';
import { DEFAULT_COMMIT, type LaneConfig } from '../../../src/domain/settings.ts';
import type { Verdict } from '../../../src/domain/verdicts.ts';
import { createGitForge } from '../../../src/forges/git/forge.ts';
import { createEngine, type LaneParts } from '../../../src/lane/engine.ts';
import type { Gate, GateRequest } from '../../../src/ports/gate.ts';
import type { Remote } from '../../../src/ports/repository.ts';
import { migrate, type OpenDatabase } from '../../../src/store/database.ts';
import { createStore } from '../../../src/store/store.ts';
import { VirtualClock } from './clock.ts';
import { Graph } from './graph.ts';
import { inputsOf, repositoryOf } from './repository.ts';

export const POLICY: LaneConfig = {
  name: 'app',
  branch: 'main',
  strategy: 'adaptive',
  batchSize: 32,
  landing: 'auto',
  landingTimeoutMs: 2 * 3_600_000,
  mergeMethod: 'merge',
  commit: DEFAULT_COMMIT,
  resolve: [],
  gates: [{ name: undefined, inputs: [] }],
  ungated: [],
  label: null,
  holdLabel: 'hold',
  urgentLabel: null,
  priorityLabels: {},
  trustedBots: [],
  followHead: false,
  commentCommands: false,
  pollIntervalMs: 30_000,
  onConflict: 'skip',
  onFailure: 'continue',
  postStatus: false,
  statusComment: false,
  dashboardUrl: null,
  flakeIssues: false,
};

export interface Script {
  durationMs: number;
  /** The failing tests; none is green. */
  tests: string[];
  excerpt?: string;
  error?: string;
}

export interface WorldOptions {
  k?: number;
  policy?: Partial<LaneConfig>;
  strategy?: Strategy;
  timeout?: Gate['timeout'];
  /** The gate has a probe, and `gate` is asked about those runs too. */
  probes?: boolean;
  /** Opens the state at each start, in place of one database in memory. */
  open?: () => OpenDatabase;
  /** Decides each run as it starts. */
  gate: (run: GateRequest & { holds: (path: string) => boolean }) => Script;
}

export function memoryRemote(graph: Graph, branches: Map<string, CommitSha>): Remote {
  return {
    defaultBranch: async () => 'main',
    checkPushable: async () => {},
    branches: async (names) =>
      new Map(names.flatMap((name) => (branches.has(name) ? [[name, branches.get(name) as CommitSha]] : []))),
    fetch: async (branch) => ({ tip: graph.node(branches.get(branch) as CommitSha), missing: [] }),
    async push({ branch, from, to }) {
      const at = branches.get(branch) ?? null;
      if (at !== from && at !== to) return { kind: 'stale' };
      if (to === null) branches.delete(branch);
      else branches.set(branch, to);
      return { kind: 'pushed' };
    },
  };
}

/** The product's own engine and store, on a repository in memory, a scripted gate and virtual time. */
export async function createWorld(options: WorldOptions) {
  const clock = new VirtualClock();
  const graph = new Graph();
  const branches = new Map([['main', graph.root]]);
  const remote = memoryRemote(graph, branches);
  const db = migrate(new Sqlite(':memory:'));
  const events: LaneEvent[] = [];
  const policy = { ...POLICY, ...options.policy };
  const claims = new Claims(policy);
  const runs: { gate: GateName; tree: TreeHash; result: Verdict['result']; usedMs: number }[] = [];
  const probes: typeof runs = [];
  const problems: object[] = [];

  const gate: Gate = {
    digest: () => 'scripted',
    admitsForks: true,
    timeout: options.timeout ?? 2 * 3_600_000,
    canProbe: options.probes ?? false,
    hidesOtherFiles: true,
    attach: null,
    cancel: async () => {},
    recover: async () => {},
    preflight: async () => {},
    landed: async () => {},
    async start(request, signal) {
      const startedAtMs = clock.nowMs();
      const script = options.gate({ ...request, holds: (path) => graph.holds(request.inputs, path) });
      await clock.sleep(Math.min(script.durationMs, request.timeoutMs), signal);
      const verdict = signal.aborted ? ({ result: 'cancelled' } as const) : verdictOf(script, request);
      const usedMs = clock.nowMs() - startedAtMs;
      (request.probe ? probes : runs).push({
        gate: request.gate,
        tree: request.tree,
        result: verdict.result,
        usedMs,
      });
      return verdict;
    },
  };
  const adapters: LaneParts['adapters'] = {
    remote,
    gates: new Map(policy.gates.map(({ name }) => [name, gate])),
    inputs: inputsOf(graph, (name, path) => claims.touchedBy([path]).includes(name)),
    repository: repositoryOf(graph),
    resolver: { resolve: () => Promise.reject(new Error('unused')) },
    forge: createGitForge(remote),
    refs: {
      publish: () => Promise.reject(new Error('unused')),
      release: async () => {},
      held: () => [],
      sweep: async () => {},
    },
    tidy: async () => {},
    disconnect: async () => {},
    close: async () => {},
  };

  async function boot() {
    const store = createStore(options.open?.() ?? { db, close: () => {} }, clock);
    const ignore = () => {};
    const engine = createEngine({
      k: options.k ?? 1,
      lanes: [
        {
          config: policy,
          address: 'memory',
          store: store.lane(policy.name, 'daemon'),
          adapters,
          strategy: options.strategy,
        },
      ],
      store,
      clock,
      logs: { failures: async () => [], pathOf: (id) => id } as never,
      logger: {
        debug: ignore,
        info: ignore,
        warn: ignore,
        error: (fields) => {
          if ('err' in fields) problems.push(fields);
        },
      },
    });
    engine.events.subscribe((event) => events.push(event));
    await engine.start();
    return engine;
  }

  const world = {
    clock,
    graph,
    branches,
    adapters,
    events,
    runs,
    probes,
    /** Errors that the lane did not expect. */
    problems,
    engine: await boot(),
    get lane() {
      return world.engine.lane();
    },
    /** Starts a branch on the tip of another, with one commit that edits these paths. */
    branch(name: string, paths = [name], from = 'main') {
      const head = graph.edit(branches.get(from) as CommitSha, ...paths);
      branches.set(name, head);
      return head;
    },
    queue: (...rows: (string | RowRequest)[]) =>
      world.lane.enqueue(
        rows.map((row) => (typeof row === 'string' ? { pr: row, head_sha: branches.get(row) } : row)),
        'pushed',
      ),
    settle: (withinMs?: number) => clock.finish(world.lane.settled(), withinMs),
    async restart() {
      await clock.finish(world.engine.stop());
      world.engine = await boot();
    },
    eventsOf: <Type extends LaneEvent['type']>(type: Type) =>
      events.filter((event): event is Extract<LaneEvent, { type: Type }> => event.type === type),
  };
  return world;
}

export type World = Awaited<ReturnType<typeof createWorld>>;

function verdictOf(script: Script, { commit, timeoutMs }: GateRequest): Verdict {
  const { excerpt = '', error } = script;
  const timedOut = script.durationMs > timeoutMs;
  const tests = timedOut && script.tests.length === 0 ? ['gate'] : script.tests;
  if (error !== undefined) return { result: 'error', reason: error };
  if (tests.length === 0) return { result: 'green', commit };
  return { result: 'red', failure: { tests, testsTotal: tests.length, excerpt, timedOut, url: null } };
}
