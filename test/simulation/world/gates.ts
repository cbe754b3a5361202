import { CandidateFault, LaneFault } from '../../../src/domain/errors.ts';
import type { Verdict } from '../../../src/domain/verdicts.ts';
import type { FollowRun, Gate } from '../../../src/ports/gate.ts';
import type { Wire } from './wire.ts';

/** Stands in for a command gate. */
export function scriptedGate(wire: Wire): Gate {
  const { site, process } = wire;
  const needDisk = () => {
    if (site.outages.has('disk')) throw new LaneFault('disk', 'the disk is full', 'Free some space.');
  };
  return {
    digest: () => 'scripted',
    admitsForks: true,
    timeout: site.setup.suite.timeout,
    canProbe: site.setup.suite.probe !== 'none',
    hidesOtherFiles: true,
    attach: null,
    cancel: async () => {},
    recover: () => wire.local(() => {}),
    preflight: () => wire.local(needDisk),
    landed: () => wire.local(() => {}),
    async start({ gate, tree: whole, commit, probe, timeoutMs }, signal): Promise<Verdict> {
      const tree = site.inputs.seenBy(gate, whole);
      const fate = site.suite.fateOf(tree, probe);
      const { result, tests } = fate.durationMs > timeoutMs ? { result: 'timeout', tests: ['gate'] } : fate;
      await process.clock.sleep(Math.min(fate.durationMs, timeoutMs), signal);
      // A verdict that is in by the time of an abort still stands.
      const cancelled = signal.aborted;
      await wire.local(() => {});
      if (cancelled) return { result: 'cancelled' };
      if (site.suite.obstaclesIn(tree).includes('greedy'))
        throw new CandidateFault('The run filled the disk.', 'Make it write less.', [], 'disk');
      if (result === 'error') return { result, reason: 'the runner died' };
      if (result === 'green') {
        if (!probe) site.note({ kind: 'suite passed', gate, inputs: tree });
        return { result, commit };
      }
      needDisk();
      const timedOut = result === 'timeout';
      return {
        result: 'red',
        failure: { tests, testsTotal: tests.length, excerpt: '', timedOut, url: null },
      };
    },
  };
}

/** Puts each run of a gate in the journal. */
export function recorded({ site, process }: Wire, gate: Gate): Gate {
  const noted =
    (follow: FollowRun, isResumed = false): FollowRun =>
    async (request, signal) => {
      if (!process.alive) await process.whileAlive();
      const { runId: run, gate, slot, base, commit, tree, probe, timeoutMs } = request;
      const calledOff = () => process.alive && site.note({ kind: 'run called off', run });
      site.note({ kind: 'run began', run, gate, slot, base, commit, tree, probe, timeoutMs, isResumed });
      signal.addEventListener('abort', calledOff);
      let result: Verdict['result'] = 'error';
      try {
        const verdict = await follow(request, signal);
        result = verdict.result;
        return verdict;
      } finally {
        signal.removeEventListener('abort', calledOff);
        if (process.alive) site.note({ kind: 'run ended', run, result });
      }
    };
  return { ...gate, start: noted(gate.start), attach: gate.attach && noted(gate.attach, true) };
}
