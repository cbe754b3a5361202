import type { CommitSha, TreeHash } from '../../../src/domain/ids.ts';
import type { Check } from '../../../src/domain/pulls.ts';
import type { Site } from './site.ts';

/** What each run takes more once the suite has grown slower. That is within a fixed timeout, and beyond a learned one. */
const SLOWER_BY_MS = 100_000;

export interface Fate {
  result: 'green' | 'red' | 'error' | 'timeout';
  durationMs: number;
  tests: string[];
}

interface Job {
  startsAtMs: number;
  endsAtMs: number;
  state: Check['state'];
  summary: string;
}

/**
 * The project's tests, and its CI. Test n fails on a tree that has `bad/n`, or both `left/n` and `right/n`,
 * unless it has `fix/n`. No run gets through a tree that has `erratic` or `greedy`, and the PR check fails on `untidy`.
 */
export class Suite {
  readonly #site: Site;
  readonly #jobs = new Map<CommitSha, Record<string, Job>>();
  readonly #lints = new Map<CommitSha, Job>();
  #tests = 0;
  #isSlower = false;

  constructor(site: Site) {
    this.#site = site;
  }

  newTest() {
    return ++this.#tests;
  }

  broken(tree: TreeHash) {
    const has = (kind: string, test: number) => this.#site.graph.holds(tree, `${kind}/${test}`);
    return Array.from({ length: this.#tests }, (_, index) => index + 1).filter(
      (test) => (has('bad', test) || (has('left', test) && has('right', test))) && !has('fix', test),
    );
  }

  /** What the tree has that kills a run or fills the disk. */
  obstaclesIn(tree: TreeHash) {
    const { graph } = this.#site;
    return ['erratic', 'greedy'].filter(
      (flaw) => graph.holds(tree, flaw) && !graph.holds(tree, `fix/${flaw}`),
    );
  }

  passes(tree: TreeHash) {
    return this.broken(tree).length + this.obstaclesIn(tree).length === 0;
  }

  /** The paths that break a test, alone or with another. */
  riskyPaths() {
    const tests = Array.from({ length: this.#tests }, (_, index) => index + 1);
    return tests.flatMap((test) => [`bad/${test}`, `left/${test}`, `right/${test}`]);
  }

  /** How a run that starts now will go. One that hangs takes for ever. */
  fateOf(tree: TreeHash, probe: readonly string[] | null = null): Fate {
    const site = this.#site;
    const { dice } = site.world;
    site.world.onPoint('before run', site.name);
    if (site.outages.has('runner') || this.obstaclesIn(tree).length > 0 || site.strikes('gate error')) {
      return { result: 'error', durationMs: dice.between(100, 3000), tests: [] };
    }
    const broken = this.broken(tree);
    const hangs = !probe && site.setup.suite.hangs && broken.some((test) => test % 3 === 0);
    if (hangs || site.strikes('gate timeout'))
      return { result: 'timeout', durationMs: Infinity, tests: ['gate'] };
    this.#isSlower ||= site.strikes('slower suite');

    const failing = broken.map(nameOf);
    if (site.outages.has('suite')) failing.push('database');
    if (site.strikes('flake')) failing.push(dice.pick(['timing', 'work/1', 'work/2']));
    const tests = probe ? this.#probed(failing, probe) : this.#reported(failing);
    const durationMs = probe
      ? dice.between(200, 3000)
      : dice.between(4000, 25_000) + (this.#isSlower ? SLOWER_BY_MS : 0);
    return { result: tests.length > 0 ? 'red' : 'green', durationMs, tests };
  }

  #reported(failing: string[]) {
    const site = this.#site;
    const { dice } = site.world;
    if (failing.length === 0) return [];
    if (site.strikes('wrong names')) return [dice.pick(['timing', nameOf(dice.between(1, this.#tests + 1))])];
    const random = `case-${dice.between(1, 1e9)}`;
    const names = {
      all: failing,
      first: failing.slice(0, 1),
      none: ['gate'],
      shared: ['unit'],
      random: [random],
    };
    return names[site.setup.suite.names];
  }

  #probed(failing: string[], asked: readonly string[]) {
    const site = this.#site;
    const { probe } = site.setup.suite;
    const failed = asked.filter((test) => failing.includes(test) || (test === 'unit' && failing.length > 0));
    if (probe === 'always green') return [];
    if (probe === 'always red') return [...asked];
    if (site.strikes('lying probe')) return failed.length > 0 ? [] : [...asked];
    return probe === 'names nothing' && failed.length > 0 ? ['gate'] : failed;
  }

  /** CI runs the suite once on each commit that is published as a candidate. The branch's name says which part of it. */
  startJob(commit: CommitSha, gate: string | undefined) {
    const site = this.#site;
    if (this.#jobs.get(commit)?.[checkOf(gate)] || site.strikes('check never starts')) return;
    const tree = site.inputs.seenBy(gate, site.treeOf(commit));
    const { result, durationMs, tests } = this.fateOf(tree);
    const state = ({ green: 'passed', red: 'failed', error: 'aborted', timeout: 'pending' } as const)[result];
    const job = this.#job(durationMs, state, `GATE_RESULT failed=${tests.join()}`);
    this.#jobs.set(commit, { ...this.#jobs.get(commit), [checkOf(gate)]: job });
    const { clock } = site.world;
    if (result === 'green')
      clock.after(job.endsAtMs - clock.nowMs(), () =>
        site.note({ kind: 'suite passed', gate, inputs: tree }),
      );
  }

  /** The state of the check that every PR head gets. The first call starts it. */
  lint(head: CommitSha) {
    const site = this.#site;
    const untidy =
      site.graph.holds(site.treeOf(head), 'untidy') && !site.graph.holds(site.treeOf(site.tip), 'untidy');
    const job =
      this.#lints.get(head) ?? this.#job(site.world.dice.between(0, 6000), untidy ? 'failed' : 'passed', '');
    this.#lints.set(head, job);
    return this.#stateOf(job);
  }

  checksOn(commit: CommitSha): Check[] {
    const jobs = { ...this.#jobs.get(commit), lint: this.#lints.get(commit) };
    return Object.entries(jobs).flatMap(([name, job]) => {
      const state = job && this.#stateOf(job);
      return state ? [{ name, state, summary: state === 'failed' ? job.summary : '', url: null }] : [];
    });
  }

  #job(durationMs: number, state: Check['state'], summary: string): Job {
    const { clock, dice } = this.#site.world;
    const startsAtMs = clock.nowMs() + dice.between(0, 2000);
    return { startsAtMs, endsAtMs: startsAtMs + durationMs, state, summary };
  }

  #stateOf({ startsAtMs, endsAtMs, state }: Job) {
    const nowMs = this.#site.world.clock.nowMs();
    if (nowMs < startsAtMs) return null;
    return nowMs <= endsAtMs ? 'pending' : state;
  }
}

export function checkOf(gate: string | undefined) {
  return gate ? `suite ${gate}` : 'suite';
}

/** Half of the tests are named after the file that breaks them, which is a hint. A few look like options. */
function nameOf(test: number) {
  if (test % 2 === 0) return `bad/${test}`;
  return test % 5 === 0 ? `--test-${test}` : `test-${test}`;
}
