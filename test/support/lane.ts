import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { openEngine } from '../../src/daemon/open-engine.ts';
import { LaneEvent } from '../../src/domain/events.ts';
import type { PrId } from '../../src/domain/ids.ts';
import { createSecrets } from '../../src/domain/redaction.ts';
import type { RowRequest } from '../../src/domain/requests.ts';
import type {
  AccessSettings,
  CommandGateSettings,
  EngineSettings,
  GateSettings,
  LaneSettings,
} from '../../src/domain/settings.ts';
import type { Clock } from '../../src/ports/clock.ts';
import type { Authorizer } from '../../src/ports/engine.ts';
import { recordingLogger, scratchDir, until } from './basics.ts';
import { gateSettings } from './command-gate.ts';
import { POLICY } from './sim/world.ts';

/** Each file named BROKEN… is one failing test. */
export const NO_BROKEN_FILES = `failed=$(ls -d BROKEN* 2>/dev/null | paste -sd, -)
[ -z "$failed" ] || { echo "GATE_RESULT red failed=$failed"; exit 1; }`;

export interface LaneSetup extends Partial<Omit<LaneSettings, 'access' | 'gates'>> {
  /** The gate's script. `$OUTSIDE` is a folder that outlives the checkout. */
  check?: string;
  gate?: Partial<CommandGateSettings> | GateSettings;
  /** The inputs of each named gate. They all run `check`, or these checks. */
  gates?: Record<string, string[] | { inputs: string[]; checks: string[] }>;
  engine?: Partial<EngineSettings>;
  mode?: 'run' | 'serve';
  clock?: Clock;
  authorize?: Authorizer;
}

export function plainGit(repo: string): AccessSettings {
  return {
    repo,
    forge: 'git',
    apiUrl: null,
    tokenFile: null,
    githubApp: null,
    ssh: { keyFile: null, knownHostsFile: null },
  };
}

/** The gate keeps its own record of what passed, and waits while the file `hold` exists. */
export function laneSettings(access: AccessSettings, outside: string, setup: LaneSetup = {}): LaneSettings {
  const { check = NO_BROKEN_FILES, gate, gates, ...policy } = setup;
  const command = `OUTSIDE=${outside}
while [ -e $OUTSIDE/hold ]; do touch $OUTSIDE/held; sleep 0.02; done
(${check}) || exit
[ ! -e .git ] || git rev-parse HEAD^{tree} >> $OUTSIDE/passed`;
  const settings = gate?.kind === 'checks' ? gate : gateSettings(outside, { command, ...gate });
  const { candidateRefs = { prefix: 'lane/', keepMs: 0 } } = policy;
  const named = Object.entries(gates ?? {}).map(([name, own]) =>
    Array.isArray(own)
      ? { name, inputs: own, settings, candidateRefs }
      : {
          name,
          inputs: own.inputs,
          settings: { ...settings, checks: own.checks },
          candidateRefs: { prefix: `lane/${name}/`, keepMs: 0 },
        },
  );
  return {
    ...POLICY,
    resolverSandbox: gateSettings(outside, gate?.kind === 'checks' ? {} : gate),
    candidateRefs,
    ...policy,
    access,
    gates: gates ? named : [{ name: undefined, inputs: [], settings, candidateRefs }],
  };
}

export function engineSettings(
  stateDir: string,
  lanes: LaneSettings[],
  more: Partial<EngineSettings> = {},
): EngineSettings {
  return {
    stateDir,
    k: 1,
    minFreeDiskBytes: 0,
    retention: { logsMs: 86_400_000, maxLogBytes: 2 ** 30 },
    lanes,
    ...more,
  };
}

/** The real engine with one lane, on real git and a real shell. It stops when the test ends. */
export async function startLane(access: AccessSettings, setup: LaneSetup = {}) {
  const outside = scratchDir();
  const stateDir = join(outside, 'state');
  const logger = recordingLogger();
  const events: LaneEvent[] = [];
  const file = (name: string) => join(outside, name);

  async function boot(changes: LaneSetup = {}) {
    const { mode = 'serve', clock, authorize, engine: more, ...rest } = { ...setup, ...changes };
    const settings = engineSettings(stateDir, [laneSettings(access, outside, rest)], more);
    const engine = await openEngine(settings, {
      mode,
      logger,
      secrets: createSecrets(),
      env: process.env,
      clock,
      authorize,
    });
    engine.events.subscribe((event) => events.push(event));
    await engine.start();
    return engine;
  }

  const eventsOf = <Type extends LaneEvent['type']>(type: Type) =>
    events.filter((event): event is Extract<LaneEvent, { type: Type }> => event.type === type);
  const lane = {
    engine: await boot(),
    get control() {
      return lane.engine.lane();
    },
    stateDir,
    logger,
    events,
    eventsOf,
    /** A path in `$OUTSIDE`. */
    file,
    touch: (name: string) => writeFileSync(file(name), ''),
    queue: (...rows: (PrId | RowRequest)[]) =>
      lane.control.enqueue(
        rows.map((row) => (typeof row === 'object' ? row : { pr: row })),
        'pushed',
      ),
    settle: () => lane.control.settled(),
    async land(...rows: (PrId | RowRequest)[]) {
      await lane.queue(...rows);
      await lane.settle();
    },
    /** Queues the rows, and acts while their first gate run waits. */
    async midGate(rows: (PrId | RowRequest)[], act: () => unknown) {
      writeFileSync(file('hold'), '');
      rmSync(file('held'), { force: true });
      await lane.queue(...rows);
      await until(() => existsSync(file('held')));
      await act();
      rmSync(file('hold'));
    },
    reload: (changes: LaneSetup) =>
      lane.engine.reload(
        engineSettings(stateDir, [laneSettings(access, outside, { ...setup, ...changes })], setup.engine),
        () => [],
      ),
    async restart(changes?: LaneSetup) {
      await lane.engine.stop();
      lane.engine = await boot(changes);
    },
    state: (pr: PrId) => lane.control.row(pr).state,
    states: (...prs: PrId[]) => prs.map((pr) => lane.state(pr)),
    reason: (pr: PrId) => lane.control.row(pr).reason,
    merged: () => eventsOf('merged').map((event) => event.pr),
    failed: () => eventsOf('failed').map((event) => event.pr),
    runs: () => eventsOf('gate').map((event) => event.result),
    alerts: () => lane.control.status().alerts.map((alert) => alert.type),
    /** By the gate's own record, not the lane's. */
    passedTrees: () =>
      existsSync(file('passed')) ? readFileSync(file('passed'), 'utf8').trim().split('\n') : [],
  };

  onTestFinished(async () => {
    await lane.engine.stop();
    expect(logger.lines.filter(({ fields }) => 'err' in fields)).toEqual([]);
    expect(events.map((event) => LaneEvent.parse(event).seq)).toEqual(events.map((_, index) => index + 1));
  });
  return lane;
}

export type TestLane = Awaited<ReturnType<typeof startLane>>;
