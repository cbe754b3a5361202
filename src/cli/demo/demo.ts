import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openEngine } from '../../daemon/open-engine.ts';
import { systemClock } from '../../daemon/system-clock.ts';
import { createSecrets } from '../../domain/redaction.ts';
import type { EngineSettings } from '../../domain/settings.ts';
import type { Engine } from '../../ports/engine.ts';
import { EXIT } from '../exit-codes.ts';
import { packagePath } from '../installation.ts';
import { untilInterrupted } from '../interrupt.ts';
import { settingsFrom } from '../run/options.ts';
import { settleRows } from '../run/settle.ts';
import { renderSummary } from '../run/summary.ts';
import { humanView } from '../run/views.ts';
import { createOutput } from '../text/output.ts';
import { judgeDemo } from './judge.ts';
import { createProject } from './project.ts';
import { readStory } from './story.ts';

export interface DemoOptions {
  readonly strategy?: string;
  readonly dashboard?: boolean;
}

/** The tests take a moment, which is too short to watch. */
const SLOW_START = 'for step in Installing Building Testing; do echo "$step the shop"; sleep 1; done; ';

const PROBE = `sed 's/[][\\\\.*+?^$(){}|]/\\\\&/g; s/.*/--test-name-pattern=^&$/' "$MERGE_LANE_TESTS_FILE" | tr '\\n' '\\0' | xargs -0 "$DEMO_NODE" --test`;

function demoSettings(repo: string, dir: string, { strategy, dashboard }: DemoOptions): EngineSettings {
  // The project is our own, so it needs no sandbox, and the demo runs where there can be none.
  const options = {
    repo,
    base: 'main',
    gate: `${dashboard ? SLOW_START : ''}"$DEMO_NODE" --test`,
    probe: `${dashboard ? 'sleep 1; ' : ''}${PROBE}`,
    sandbox: 'none',
    timeout: '1m',
    strategy,
  };
  const settings = settingsFrom(options, { dir, env: {} });
  const [lane] = settings.lanes;
  const env = { DEMO_NODE: process.execPath, PRICE_CACHE: join(dir, 'price-cache') };
  const gates = lane.gates.map((gate) => ({ ...gate, settings: { ...gate.settings, env } }));
  const resolve = [{ paths: ['CHANGELOG.md'], kind: 'union' } as const];
  return { ...settings, minFreeDiskBytes: 0, lanes: [{ ...lane, name: 'shop', gates, resolve }] };
}

async function play(dir: string, options: DemoOptions, stop: AbortSignal): Promise<number> {
  const fixtureDir = packagePath('fixtures/demo');
  const story = readStory(fixtureDir);
  const waves = story.map(({ branches }) => branches.map(({ name }) => name));
  const project = await createProject(fixtureDir, waves.flat(), dir);

  const output = createOutput();
  const { colours } = output;
  const secrets = createSecrets();
  const view = humanView(output, secrets);
  const settings = demoSettings(project.repo, dir, options);
  const engine = await openEngine(settings, { mode: 'run', logger: view.logger, secrets, env: process.env });

  const tell = async (engine: Engine): Promise<number> => {
    output.print(
      'A small shop in a temporary git repository. The gate is `node --test`, a probe runs only the tests that failed, and CHANGELOG.md has a `union` rule.',
    );
    const startedMs = systemClock.nowMs();
    const rows = waves.map((names) => names.map((pr) => ({ pr })));
    const onWave = (at: number): void => view.say(`\n${colours.bold(story[at]?.intro ?? '')}`);
    const report = await settleRows(engine, rows, { ...view, onWave }, stop);
    const elapsedMs = systemClock.nowMs() - startedMs;
    if (report.interrupted) return EXIT.unfinished;
    output.print(`\n${renderSummary(report, { branch: 'main', elapsedMs, logPath: null, colours })}\n`);

    const faults = judgeDemo(story, report.events, await project.facts());
    if (faults.length > 0) {
      output.print([colours.red('The outcome is wrong.'), ...faults].join('\n  '));
      return EXIT.refused;
    }
    output.print(
      `${colours.green('The outcome is right:')} git shows the good branches on main, which only ever moved to a tree that passed.`,
    );
    output.print("Now try your own: merge-lane run --gate 'npm ci && npm test' BRANCH...");
    return EXIT.done;
  };
  if (!options.dashboard) return tell(engine);
  const { withDashboard } = await import('./dashboard.ts');
  return withDashboard({ engine, secrets, logger: view.logger, output, stop }, tell);
}

/** `merge-lane demo`. Resolves with the exit code. */
export function demo(options: DemoOptions): Promise<number> {
  return untilInterrupted(async (stop) => {
    const dir = await mkdtemp(join(tmpdir(), 'merge-lane-demo-'));
    try {
      return await play(dir, options, stop);
    } finally {
      await rm(dir, { recursive: true, force: true, maxRetries: 3 });
    }
  });
}
