// Measures the resident memory of the built daemon, idle and while a sandboxed gate floods its log.
// Usage: npm run bench:memory [-- BYTES]. Exits 1 if a target is missed.
import { once } from 'node:events';
import { spawn } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { cliPath } from '../support/basics.ts';
import { createOrigin } from '../support/origin.ts';
import { megabytes } from '../support/process-stats.ts';

const IDLE_TARGET_MB = 120;
const FLOOD_TARGET_MB = 200;
const IDLE_MS = 5000;
const floodBytes = Number(process.argv[2] ?? 2e9);

const FLOODS = {
  'test output': `yes "$(printf '\\033[32mPASSED\\033[0m tests/test_orders.py::test_total[é-42] in 0.01s')"`,
  'one line': "tr '\\0' x < /dev/zero",
};

async function measure(flood: string, dir: string) {
  const origin = createOrigin(undefined, dir);
  // The gate passes, and the branch lands, only if every byte was written.
  origin.branch('flood', { 'gate.sh': `${flood} | head -c ${floodBytes}\n` });
  const config = join(dir, 'merge-lane.yaml');
  const socket = join(dir, 'lane.sock');
  const lanes = { app: { repo: origin.path, gate: { command: 'sh gate.sh', sandbox: 'bwrap' } } };
  writeFileSync(config, JSON.stringify({ socket, min_free_disk: '512MiB', lanes }));

  const daemon = spawn(process.execPath, [cliPath, 'serve', '--config', config], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(daemon, 'exit');
  let said = '';
  daemon.stderr.on('data', (chunk) => (said += chunk));
  try {
    while (!existsSync(socket)) {
      if (daemon.exitCode !== null) throw new Error(`The daemon did not start:\n${said}`);
      await sleep(50);
    }
    await sleep(IDLE_MS);
    const idleMb = megabytes(daemon.pid, 'VmRSS');
    const startMs = performance.now();
    await execa(process.execPath, [cliPath, 'enqueue', 'flood', '--wait', '--socket', socket]);
    const seconds = Math.round((performance.now() - startMs) / 1000);
    // The kernel's own high-water mark, which no peak between two samples can slip past.
    return { idleMb, peakMb: megabytes(daemon.pid, 'VmHWM'), seconds };
  } finally {
    daemon.kill();
    await exited;
  }
}

console.log(`Node ${process.version}, ${availableParallelism()} cores, ${floodBytes / 1e9} GB of output`);
console.log(`Targets: under ${IDLE_TARGET_MB} MB idle, under ${FLOOD_TARGET_MB} MB at the peak`);
for (const [name, flood] of Object.entries(FLOODS)) {
  const dir = mkdtempSync(join(tmpdir(), 'lane-memory-'));
  const { idleMb, peakMb, seconds } = await measure(flood, dir).finally(() =>
    rmSync(dir, { recursive: true }),
  );
  const met = idleMb < IDLE_TARGET_MB && peakMb < FLOOD_TARGET_MB;
  console.log(`${name}: idle ${idleMb} MB, peak ${peakMb} MB, ${seconds} s${met ? '' : ' (target missed)'}`);
  if (!met) process.exitCode = 1;
}
