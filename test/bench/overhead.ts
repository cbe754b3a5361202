// The lane's own cost around the gate: one warm batch of green PRs through the whole `merge-lane run`, by each merge
// method, beside a shell script that lands the same PRs with `git merge`. Usage: overhead.ts [files] [PRs] [rounds]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gitEnv } from '../support/git-env.ts';

const TARGET = 0.22;
const METHODS = ['merge', 'squash'];
const ORIGINS = [...METHODS, 'script'].map((name) => `${name}.git`);
const FILES_PER_FOLDER = 100;
const [files = 50_000, prs = 32, rounds = 7] = process.argv.slice(2).map(Number);
const cli = fileURLToPath(new URL('../../dist/src/cli/main.js', import.meta.url));
const dir = mkdtempSync(join(tmpdir(), 'lane-overhead-'));
const env = { ...process.env, ...gitEnv };

const SCRIPT = `set -e
cd work
git fetch -q origin
git checkout -q -B candidate origin/main
for pr in "$@"; do git merge -q --no-ff -m "Merge $pr" "origin/$pr" >/dev/null; done
true
git push -q origin candidate:main`;

function git(args: string[], input = '') {
  return execFileSync('git', args, { cwd: dir, env, input, encoding: 'utf8' }).trim();
}

function pathOf(file: number) {
  const folder = Math.floor(file / FILES_PER_FOLDER);
  return `part${folder % 20}/module${folder}/file${file}.txt`;
}

const data = (text: string) => `data ${text.length}\n${text}\n`;
const write = (path: string, text: string) => `M 100644 inline ${path}\n${data(text)}`;

/** The same commits go to every origin, so all sides do the same work. */
function importCommits(commits: { branch: string; changes: string }[], onMain: boolean) {
  const stream = commits.map(
    ({ branch, changes }) =>
      `commit refs/heads/${branch}\ncommitter Author <author@example.invalid> 1700000000 +0000\n${data(branch)}` +
      `${onMain ? 'from refs/heads/main^0\n' : ''}${changes}\n`,
  );
  for (const origin of ORIGINS) git(['-C', origin, 'fast-import', '--quiet'], stream.join(''));
}

/** Each PR edits two files and adds one. */
function openPrs(round: number, count: number) {
  const commits = Array.from({ length: count }, (_, at) => {
    const branch = `round${round}-pr${at}`;
    const edited = [0, 1].map((nth) => pathOf(Math.floor(((2 * at + nth) * files) / (2 * count))));
    const paths = [...edited, `added/${branch}.txt`];
    return { branch, changes: paths.map((path) => write(path, `${branch} ${path}\n`)).join('') };
  });
  importCommits(commits, true);
  return commits.map(({ branch }) => branch);
}

/** The shell's `times` gives the CPU time of the command and of everything that it waited for. */
function measure(command: string[]) {
  const start = performance.now();
  const script = '"$@" >/dev/null || exit; times';
  const report = execFileSync('bash', ['-c', script, 'measure', ...command], {
    cwd: dir,
    env,
    stdio: 'pipe',
  });
  const wall = (performance.now() - start) / 1000;
  const times = [...report.toString().matchAll(/(\d+)m([\d.,]+)s/g)];
  const cpu = times.reduce((sum, [, min, sec]) => sum + 60 * Number(min) + Number(sec?.replace(',', '.')), 0);
  return { wall, cpu };
}

function runRound(round: number, count: number) {
  const names = openPrs(round, count);
  const lanes = METHODS.map((method) => {
    const options = ['--repo', `${method}.git`, '--merge-method', method, '--state-dir', `${method}-state`];
    return measure([process.execPath, cli, 'run', '--gate', 'true', ...options, ...names]);
  });
  const script = measure(['sh', '-c', SCRIPT, 'script', ...names]);
  const trees = new Set(ORIGINS.map((origin) => git(['-C', origin, 'rev-parse', 'main^{tree}'])));
  if (trees.size > 1) throw new Error('The lane and the script landed different trees.');
  return { lanes, script };
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
const seconds = ({ wall, cpu }: { wall: number; cpu: number }) =>
  `${wall.toFixed(2)} s (CPU ${cpu.toFixed(2)} s)`;

try {
  for (const origin of ORIGINS) git(['init', '-q', '--bare', '-b', 'main', origin]);
  const changes = Array.from({ length: files }, (_, file) => write(pathOf(file), `file ${file}\n`)).join('');
  importCommits([{ branch: 'main', changes }], false);
  git(['clone', '-q', '-c', 'gc.auto=0', 'script.git', 'work']);
  // Unmeasured: these fill the mirror and the checkout, and let both indexes settle.
  runRound(0, 1);
  runRound(1, 1);

  console.log(
    `${prs} PRs, ${files} files; ${cpus().length} cores, Node ${process.version}, ${git(['--version'])}`,
  );
  const results = Array.from({ length: rounds }, (_, at) => {
    const result = runRound(at + 2, prs);
    const lanes = result.lanes.map((lane, nth) => `${METHODS[nth]} ${seconds(lane)}`);
    console.log(`${lanes.join(', ')}, script ${seconds(result.script)}, load ${loadavg()[0]?.toFixed(1)}`);
    return result;
  });
  for (const [nth, method] of METHODS.entries()) {
    const ratio = (of: 'wall' | 'cpu') =>
      median(results.map(({ lanes, script }) => lanes[nth]![of] / script[of]));
    console.log(
      `Median ratio for ${method}: ${ratio('wall').toFixed(3)} of the time, ${ratio('cpu').toFixed(3)} of the CPU time. Target: ${TARGET}.`,
    );
    if (ratio('wall') > TARGET) process.exitCode = 1;
  }
} finally {
  rmSync(dir, { recursive: true, force: true });
}
