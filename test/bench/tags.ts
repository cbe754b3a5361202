// What tags cost: the same batches through two running lanes, one on a remote with many tags and one on a remote
// with none. Usage: tags.ts [tags] [PRs] [rounds]
import { mkdtempSync, rmSync } from 'node:fs';
import { execFileSync } from 'node:child_process';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { openEngine } from '../../src/daemon/open-engine.ts';
import { createSecrets } from '../../src/domain/redaction.ts';
import { commitFiles, git, initBare } from '../support/bare-repo.ts';
import { gateSettings } from '../support/command-gate.ts';
import { POLICY } from '../support/sim/world.ts';

const TARGET = 2;
const COMMITS = 2000;
const [tags = 20_000, prs = 8, rounds = 9] = process.argv.slice(2).map(Number);
const dir = mkdtempSync(join(tmpdir(), 'lane-tags-'));
const ignore = () => {};

/** The tags are spread over the history, and every second one is annotated. */
function createRemote(path: string, tagCount: number) {
  const who = (at: number) => `Author <author@example.invalid> ${1_700_000_000 + at} +0000`;
  const history = Array.from(
    { length: COMMITS },
    (_, at) =>
      `commit refs/heads/main\nmark :${at + 1}\ncommitter ${who(at)}\ndata 0\nM 100644 inline count\ndata <<.\n${at}\n.\n`,
  );
  const names = Array.from({ length: tagCount }, (_, at) => {
    const from = `from :${(at % COMMITS) + 1}\n`;
    return at % 2 ? `reset refs/tags/v${at}\n${from}` : `tag v${at}\n${from}tagger ${who(at)}\ndata 0\n`;
  });
  initBare(path, { config: '[core]\nlogAllRefUpdates = false\n' });
  execFileSync('git', ['fast-import', '--quiet'], { cwd: path, input: [...history, ...names].join('\n') });
  git(path, 'pack-refs', '--all');
}

async function openLane(name: string, tagCount: number) {
  const repo = join(dir, `${name}.git`);
  createRemote(repo, tagCount);
  const ssh = { keyFile: null, knownHostsFile: null };
  const lane = {
    ...POLICY,
    candidateRefs: { prefix: 'lane/', keepMs: 0 },
    access: { repo, forge: 'git', apiUrl: null, tokenFile: null, githubApp: null, ssh },
    gates: [{ name: undefined, inputs: [], settings: gateSettings(dir, { command: 'true' }) }],
  };
  const retention = { logsMs: 86_400_000, maxLogBytes: 2 ** 30 };
  const logger = { debug: ignore, info: ignore, warn: console.warn, error: console.error };
  const engine = await openEngine(
    { stateDir: join(dir, name), k: 1, minFreeDiskBytes: 0, retention, lanes: [lane] },
    { mode: 'serve', logger, secrets: createSecrets(), env: process.env },
  );
  await engine.start();

  async function timeBatch(round: number) {
    const rows = Array.from({ length: prs }, (_, at) => ({ pr: `round${round}-pr${at}` }));
    for (const { pr } of rows) commitFiles(repo, pr, 'refs/heads/main^0', { [pr]: pr });
    const startMs = performance.now();
    await engine.lane().enqueue(rows, 'pushed');
    await engine.lane().settled();
    const ms = performance.now() - startMs;
    if (rows.some(({ pr }) => engine.lane().row(pr).state !== 'merged'))
      throw new Error('A PR did not land.');
    return ms;
  }
  return { timeBatch, stop: () => engine.stop() };
}

const [plain, tagged] = [await openLane('plain', 0), await openLane('tagged', tags)];
try {
  console.log(`${tags} tags, ${prs} PRs; ${cpus().length} cores, ${git(dir, '--version')}`);
  const ratios = [];
  for (let round = 0; round <= rounds; round++) {
    const [withoutMs, withMs] = [await plain.timeBatch(round), await tagged.timeBatch(round)];
    const note = round === 0 ? 'fills the mirror, not counted' : `load ${loadavg()[0]?.toFixed(1)}`;
    console.log(`without ${withoutMs.toFixed(0)} ms, with ${withMs.toFixed(0)} ms (${note})`);
    if (round > 0) ratios.push(withMs / withoutMs);
  }
  const median = ratios.toSorted((a, b) => a - b)[Math.floor(ratios.length / 2)] ?? NaN;
  console.log(`Median ratio: ${median.toFixed(2)}. Target: ${TARGET}.`);
  process.exitCode = median <= TARGET ? 0 : 1;
} finally {
  await Promise.all([plain.stop(), tagged.stop()]);
  rmSync(dir, { recursive: true, force: true });
}
