import Sqlite from 'better-sqlite3';
import { continuedClock } from '../../../src/daemon/continued-clock.ts';
import { LaneFault, Refusal } from '../../../src/domain/errors.ts';
import { createGitForge } from '../../../src/forges/git/forge.ts';
import { attemptPickerFor, createChecksGate } from '../../../src/gate/executors/checks/gate.ts';
import { createCandidateRefs } from '../../../src/git/candidate-refs.ts';
import { createEngine, type LaneParts, type ReloadableEngine } from '../../../src/lane/engine.ts';
import type { Clock } from '../../../src/ports/clock.ts';
import type { Authorizer, Engine } from '../../../src/ports/engine.ts';
import type { RunLogs } from '../../../src/ports/gate.ts';
import type { Logger } from '../../../src/ports/logger.ts';
import type { Store } from '../../../src/ports/store.ts';
import { migrate } from '../../../src/store/database.ts';
import { createStore } from '../../../src/store/store.ts';
import { forgeOn } from './forge.ts';
import { recorded, scriptedGate } from './gates.ts';
import { mirrorOn, remoteOn, resolverOn } from './git.ts';
import { Process } from './process.ts';
import type { Site } from './site.ts';
import { checkOf } from './suite.ts';
import { Wire } from './wire.ts';
import type { World } from './world.ts';

const EMPTY_DISK = migrate(new Sqlite(':memory:')).serialize();
const LONGEST_STOP_MS = 5 * 60_000;

const ignore = () => {};
const NO_LOGS: RunLogs = {
  open: async () => ({ write: async () => {}, close: async () => {} }),
  read: () => Promise.reject(new Error('no log is kept')),
  pathOf: (run) => run,
};

/** The product's own engine and store, started again whenever its process ends. */
export class Daemon {
  readonly #world: World;
  readonly #sites: readonly Site[];
  readonly #processes: Process[] = [];
  #engine!: ReloadableEngine;
  #openLanes!: () => LaneParts[];
  /** With a reload or a drain. */
  #isBusy = false;
  #stopping = false;

  constructor(world: World, sites: readonly Site[]) {
    this.#world = world;
    this.#sites = sites;
    this.#boot(EMPTY_DISK);
  }

  /** Null while it is down or stopping. */
  get engine() {
    return this.#process.alive && !this.#stopping ? this.#engine : null;
  }

  get #process() {
    return this.#processes.at(-1) as Process;
  }

  /** Undefined if the request was refused, or its process did not live to answer. */
  async call<T>(request: (engine: Engine) => T | Promise<T>) {
    const process = this.#process;
    try {
      const answer = this.engine ? await request(this.engine) : undefined;
      return process.alive ? answer : undefined;
    } catch (error) {
      const isExplained = error instanceof Refusal || (error instanceof LaneFault && error.kind === 'disk');
      if (process.alive && !isExplained) this.#problem(error);
      return undefined;
    }
  }

  crash() {
    this.#process.end('crash');
  }

  /** Replaces every lane with one of the same settings. The runs of `changedGates` are cancelled all the same. */
  reload(changedGates: readonly (string | undefined)[] = []) {
    if (this.#isBusy || this.#world.setup.mode === 'run') return false;
    const process = this.#process;
    const sameGates = ({ config }: LaneParts) =>
      new Set(config.gates.map(({ name }) => name).filter((name) => !changedGates.includes(name)));
    void this.call(async () => {
      this.#isBusy = true;
      this.#world.note(null, { kind: 'boot', isReload: true });
      const lanes = this.#openLanes().map((parts) => ({ ...parts, sameGates: sameGates(parts) }));
      await this.#engine.reconfigure(this.#world.setup.k, lanes, () => ['k']);
      if (process.alive) this.#isBusy = false;
    });
  }

  drain() {
    if (this.#isBusy || this.#world.setup.mode === 'run') return false;
    const process = this.#process;
    void this.call(async (engine) => {
      this.#isBusy = true;
      this.#world.note(null, { kind: 'draining' });
      await engine.drain();
      if (!process.alive) return;
      this.#isBusy = false;
      this.stop();
    });
  }

  stop() {
    if (this.#isBusy) return false;
    const process = this.#process;
    void this.call((engine) => {
      this.#stopping = true;
      process.clock.after(LONGEST_STOP_MS, () => {
        this.#problem('the engine did not stop');
        process.end('crash');
      });
      return engine.stop();
    });
  }

  /** Does what `run` does once its rows are queued: waits for the lane to settle, reads its status, and stops. */
  async stopWhenSettled(lane: string) {
    const status = await this.call(async (engine) => {
      await engine.lane(lane).settled();
      return engine.lane(lane).status();
    });
    if (!status || !this.engine) return;
    this.#world.note(lane, { kind: 'settled', status });
    this.stop();
  }

  /** Answers `lane.authorize`, for a caller or for the control plane. */
  authorizer(): Authorizer {
    const world = this.#world;
    const process = this.#process;
    return async ({ lane, pr, head_sha: head }, signal) => {
      await process.clock.sleep(world.dice.between(10, 5000));
      if (world.strikes('authorizer is gone', lane)) throw new Error('the connection has closed');
      if (world.strikes('authorizer is silent', lane)) await process.clock.sleep(3_600_000, signal);
      if (signal.aborted) throw new Error('the question was withdrawn');
      const authorized = !world.strikes('authorizer says no', lane);
      world.note(lane, { kind: 'authorization', pr, head, authorized });
      return { authorized };
    };
  }

  dispose() {
    for (const process of this.#processes) process.dispose();
  }

  #boot(disk: Buffer) {
    const world = this.#world;
    const process = new Process(world, disk, (left) =>
      world.later(world.dice.between(20, world.dice.chance(0.8) ? 3000 : 90_000), () => this.#boot(left)),
    );
    this.#processes.push(process);
    this.#stopping = this.#isBusy = false;
    world.note(null, { kind: 'boot' });
    const logger: Logger = {
      debug: ignore,
      info: ignore,
      warn: ignore,
      error: (fields) => process.alive && 'err' in fields && this.#problem(fields.err),
    };
    const store = createStore(process.database, process.clock);
    const clock = continuedClock(process.clock, store);
    const stores = new Map(this.#sites.map(({ name }) => [name, store.lane(name, 'daemon')]));
    const shared = { ...store, lane: (name: string) => stores.get(name)! };
    this.#openLanes = () => this.#sites.map((site) => laneOn(new Wire(site, process), shared, clock, logger));
    this.#engine = createEngine({
      k: world.setup.k,
      lanes: this.#openLanes(),
      store,
      logger,
      logs: NO_LOGS,
      clock,
      authorize: world.setup.controlPlane ? this.authorizer() : undefined,
    });
    process.hasStarted = true;
    void this.call((engine) => engine.start());
  }

  #problem(error: unknown) {
    this.#world.note(null, { kind: 'problem', what: String(error instanceof Error ? error.stack : error) });
  }
}

function laneOn(wire: Wire, store: Store, clock: Clock, logger: Logger): LaneParts {
  const { name, setup } = wire.site;
  const remote = remoteOn(wire);
  const repository = mirrorOn(wire);
  const forge = setup.forge ? forgeOn(wire, setup.forge) : createGitForge(remote);
  const refs = createCandidateRefs({
    settings: { prefix: 'lane/', keepMs: 0 },
    lane: name,
    storeId: 'store',
    notes: store.notes(`refs/${name}`),
    remote,
    clock,
    logger,
  });
  const notes = store.notes(`checks/${name}`);
  const pickAttempt = forge.host ? attemptPickerFor({ repository, host: forge.host, notes }) : undefined;
  const open = (gate: string | undefined) =>
    forge.host && setup.gate === 'checks'
      ? createChecksGate({
          settings: {
            kind: 'checks',
            checks: [checkOf(gate)],
            ignoreChecks: ['lint'],
            allowSkipped: [],
            timeout: setup.suite.timeout,
            startTimeoutMs: 60_000,
            trustForks: false,
            reuseHeadChecks: false,
          },
          branch: async () => 'main',
          host: forge.host,
          notes,
          pickAttempt,
          logs: NO_LOGS,
          secrets: { learn: ignore, redact: (text) => text },
          pollIntervalMs: setup.policy.pollIntervalMs,
          repository,
          refs: {
            ...refs,
            publish: (purpose, commit) =>
              refs.publish(purpose, commit, { prefix: gate ? `lane/${gate}/` : 'lane/', keepMs: 0 }),
          },
          clock,
          logger,
        })
      : scriptedGate(wire);
  const laneStore = store.lane(name, 'daemon');
  // Few histories last ten green runs, so most lanes begin with them.
  for (const { notes: own } of setup.policy.gates.map((gate) => laneStore.ofGate(gate.name)))
    if (setup.suite.greensMs.length > 0 && !own.get('history'))
      own.set('history', { greensMs: setup.suite.greensMs });
  const chore = () => wire.local(ignore);
  return {
    config: setup.policy,
    address: `https://forge.invalid/team/${name}`,
    store: laneStore,
    adapters: {
      remote,
      repository,
      resolver: resolverOn(wire),
      forge,
      refs,
      gates: new Map(setup.policy.gates.map((gate) => [gate.name, recorded(wire, open(gate.name))])),
      inputs: { ...wire.site.inputs, hash: (trees) => wire.local(() => wire.site.inputs.hash(trees)) },
      tidy: chore,
      disconnect: chore,
      close: chore,
    },
  };
}
