// Named gates on real git: what hashing inputs costs beside the checkout that it saves, and an npm workspace with a gate
// for each package beside one gate for all. Usage: inputs.ts [files]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { systemClock } from '../../src/daemon/system-clock.ts';
import { createSecrets } from '../../src/domain/redaction.ts';
import { openMirror } from '../../src/git/mirror.ts';
import { commitFiles, git, initBare } from '../support/bare-repo.ts';
import { gitEnv } from '../support/git-env.ts';
import { sourceOf, workspaceFiles } from '../support/workspace.ts';

const ROUNDS = 7;
const TEST_MS = 2000;
const [fileCount = 50_000] = process.argv.slice(2).map(Number);
const cli = fileURLToPath(new URL('../../dist/src/cli/main.js', import.meta.url));
const dir = mkdtempSync(join(tmpdir(), 'lane-inputs-'));
const env = { ...process.env, ...gitEnv, HOME: dir };
const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]!;

async function timed(work: () => Promise<unknown>) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function hashing(gateCount: number) {
  const repo = join(dir, `${gateCount}.git`);
  const pathOf = (file: number) =>
    `packages/p${file % gateCount}/src/m${Math.floor(file / gateCount / 50)}/f${file}.js`;
  initBare(repo);
  commitFiles(
    repo,
    'main',
    null,
    Object.fromEntries(Array.from({ length: fileCount }, (_, file) => [pathOf(file), `${file}\n`])),
  );
  const gates = Array.from({ length: gateCount }, (_, at) => ({
    name: `p${at}`,
    inputs: [`/packages/p${at}/`, 'lib/'],
  }));
  const open = async (name: string) => {
    const logger = { debug() {}, info() {}, warn: console.warn, error: console.error };
    const ssh = { keyFile: null, knownHostsFile: null };
    return openMirror({
      repo,
      ssh,
      login: null,
      dir: join(dir, `${name}-${gateCount}`),
      secrets: createSecrets(),
      clock: systemClock,
      logger,
      env,
    });
  };
  const [whole, part] = [await open('whole'), await open('part')];
  const inputs = part.inputs({ gates, ungated: ['docs/', '*.md'] });

  async function round(number: number) {
    if (number > 0)
      commitFiles(repo, 'main', 'refs/heads/main^0', { [pathOf(number * gateCount)]: 'edited' });
    await whole.remote.fetch('main', []);
    const { commit, tree, parents } = (await part.remote.fetch('main', [])).tip;
    // With another base than the commit itself, a checkout does not check the whole repository's health.
    const request = [{ slot: 0, commit, base: parents[0]! }, new AbortController().signal] as const;
    const hashMs = await timed(() => inputs.hash([tree]));
    const savedMs =
      (await timed(() => whole.checkouts.prepare(...request))) -
      (await timed(() => inputs.sourcesFor('p0').checkouts.prepare(...request)));
    return { hashMs, savedMs };
  }
  const cold = await round(1);
  const warm = [];
  for (let number = 2; number < 2 + ROUNDS; number++) warm.push(await round(number));
  await Promise.all([whole.close(), part.close()]);
  for (const [name, rounds] of Object.entries({ cold: [cold], warm })) {
    const [hashMs, savedMs] = [
      median(rounds.map((each) => each.hashMs)),
      median(rounds.map((each) => each.savedMs)),
    ];
    console.log(
      `${gateCount} gates, ${name}: hashing ${hashMs.toFixed(0)} ms, checkout saved ${savedMs.toFixed(0)} ms: ${(hashMs / savedMs).toFixed(2)} (target 1)`,
    );
    if (hashMs > savedMs) process.exitCode = 1;
  }
}

/** Each PR lands by a `run` of its own, on the configuration that `init` writes. */
function workspace(name: string, ...flags: string[]) {
  const [repo, cwd] = [join(dir, `${name}.git`), join(dir, name)];
  const lane = (...args: string[]) =>
    execFileSync(process.execPath, [cli, ...args], { cwd, env, encoding: 'utf8', stdio: 'pipe' });
  initBare(repo);
  commitFiles(repo, 'main', null, workspaceFiles(TEST_MS));
  git(dir, 'clone', '-q', repo, cwd);
  lane('init', ...flags);
  const changes = [
    'docs',
    'mail',
    'search',
    'api',
    'docs',
    'cart',
    'mail',
    'money',
    'search',
    'tax',
    'api',
  ].map((what, at) => {
    commitFiles(
      repo,
      `pr${at}`,
      'refs/heads/main^0',
      what === 'docs' ? { 'docs/guide.md': `${at}` } : sourceOf(what, true, `${at}`),
    );
    const start = performance.now();
    const lines = lane('run', '--config', 'merge-lane.yaml', '--k', '2', '--json', `pr${at}`)
      .trim()
      .split('\n');
    const runs = lines.map((line) => JSON.parse(line)).filter(({ type }) => type === 'gate');
    return { waitMs: performance.now() - start, gateMs: runs.reduce((sum, run) => sum + run.duration_ms, 0) };
  });
  // The first run of a lane has no certificate to go by.
  const total = (key: 'waitMs' | 'gateMs') =>
    changes.slice(1).reduce((sum, change) => sum + change[key], 0) / 1000;
  return { wait: total('waitMs'), 'gate time': total('gateMs') };
}

try {
  for (const gateCount of [25, 256]) await hashing(gateCount);
  const [named, one] = [workspace('named', '--gates'), workspace('one')];
  for (const key of ['gate time', 'wait'] as const)
    console.log(
      `Workspace, ${key}: ${named[key].toFixed(1)} s against ${one[key].toFixed(1)} s: ${(named[key] / one[key]).toFixed(2)}`,
    );
} finally {
  rmSync(dir, { recursive: true, force: true });
}
