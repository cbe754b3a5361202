import { expect, test } from 'vitest';
import { uniqueSleep } from '../../support/command-gate.ts';
import { lateClock } from '../../support/late-clock.ts';
import { git } from '../../support/origin.ts';
import { NO_BROKEN_FILES, plainGit, startLane } from '../../support/lane.ts';
import { start, underEachStrategy } from './start.ts';

/** Counts the runs, and gives the script this one's number as `$n`. */
const counted = (script: string) => `echo >> $OUTSIDE/runs; n=$(wc -l < $OUTSIDE/runs)\n${script}`;
const fail = (tests: string) => `{ echo "GATE_RESULT red failed=${tests}"; exit 1; }`;

underEachStrategy((start) => {
  test('lands the innocent PR and blames the broken one', async () => {
    const { origin, lane, branches, expectOnlyPassedTips } = await start();
    branches('a', 'bad');
    await lane.land('a', { pr: 'bad', meta: { author: 'agent-7' } });

    expect(lane.merged()).toEqual(['a']);
    expect(lane.eventsOf('failed')).toMatchObject([
      {
        pr: 'bad',
        kind: 'tests',
        tests: ['BROKEN-bad'],
        tested_with: ['a'],
        meta: { author: 'agent-7' },
        final: true,
      },
    ]);
    expect(lane.eventsOf('failed')[0].excerpt).toContain('failed=BROKEN-bad');
    expect(git(origin.path, 'log', '--format=%H', 'main', '--', 'BROKEN-bad')).toBe('');
    expect(lane.eventsOf('certified').at(-1)).toMatchObject({ tree: origin.tree(), commit: origin.tip() });
    expect(lane.events.at(-1)).toMatchObject({ type: 'outcome', summary: 'batch 2 PRs: 1 merged, 1 failed' });
    expectOnlyPassedTips();
  });

  test('a green batch costs one run, and lands in order', async () => {
    const { origin, lane, branches } = await start();
    await lane.land(...branches('a', 'b', 'c'));

    expect(lane.runs()).toEqual(['green']);
    expect(lane.eventsOf('merged').map((event) => event.commit)).toEqual(
      git(origin.path, 'rev-list', '--first-parent', '--reverse', '-3', 'main').split('\n'),
    );
    expect(lane.control.certificate(origin.tree())).toMatchObject({ run_id: 'run-1', prs: ['a', 'b', 'c'] });
  });

  test('a test that fails once is one flake, and both PRs land', async () => {
    const { lane, branches } = await start({ check: counted(`[ $n != 1 ] || ${fail('wobbly')}`) });
    await lane.land(...branches('a', 'b'));

    expect(lane.merged()).toEqual(['a', 'b']);
    expect(lane.eventsOf('flake')).toMatchObject([{ test: 'wobbly', tree: lane.eventsOf('gate')[0].tree }]);
    expect(lane.control.flakes()).toMatchObject([{ test: 'wobbly', count: 1 }]);
  });

  test.for([
    ['bad', 'b', 'c', 'd'],
    ['a', 'bad', 'c', 'd'],
    ['a', 'b', 'bad', 'd'],
    ['a', 'b', 'c', 'bad'],
    ['bad1', 'b', 'bad2', 'd'],
  ])('finds the culprits among %s, %s, %s, %s', async (names) => {
    const { lane, branches, expectOnlyPassedTips } = await start();
    await lane.land(...branches(...names));

    expect(lane.states(...names)).toEqual(
      names.map((name) => (name.startsWith('bad') ? 'failed' : 'merged')),
    );
    for (const { pr, tests } of lane.eventsOf('failed')) expect(tests).toEqual([`BROKEN-${pr}`]);
    expectOnlyPassedTips();
  });

  test('four culprits of four leave the branch alone', async () => {
    const { origin, lane, branches } = await start();
    await lane.land(...branches('bad1', 'bad2', 'bad3', 'bad4'));

    expect(lane.failed().map(String).toSorted()).toEqual(['bad1', 'bad2', 'bad3', 'bad4']);
    expect(origin.tips()).toHaveLength(1);
  });

  test.for([['a'], ['a', 'b', 'c']])('a short outage blames nobody', async (names) => {
    const { lane, branches } = await start({ check: counted(`[ $n -gt 2 ] || ${fail('database')}`) });
    await lane.land(...branches(...names));
    await expect.poll(() => lane.merged().map(String).toSorted()).toEqual(names);
  });

  test('of two PRs that are red only together, one lands', async () => {
    const { lane, branches } = await start({ check: '! { [ -e a ] && [ -e b ]; }' });
    await lane.land(...branches('a', 'b'));

    expect(lane.states('a', 'b').toSorted()).toEqual(['failed', 'merged']);
    expect(lane.eventsOf('failed')[0].tests).toEqual(['gate']);
  });

  test('two PRs that are green only together both land', async () => {
    const { lane, branches } = await start({ check: '[ ! -e needs ] || [ -e gives ]' });
    await lane.land(...branches('needs', 'gives'));
    expect(lane.merged()).toEqual(['needs', 'gives']);
  });

  test('the report leads with the test that failed every time', async () => {
    const check = `[ -e bad ] || exit 0\n${counted(`[ $n = 1 ] && ${fail('real')}\n${fail('wobbly,real')}`)}`;
    const { origin, lane } = await start({ check });
    origin.branch('bad');
    await lane.land('bad');
    expect(lane.eventsOf('failed')).toMatchObject([{ tests: ['real'], other_tests: ['wobbly'] }]);
  });

  test('a gate that hangs fails its PR as a timeout', async () => {
    const sleep = uniqueSleep();
    const { lane, branches } = await start({
      check: `[ ! -e hangs ] || ${sleep.command}`,
      gate: { timeout: 123 },
      clock: lateClock(123, () => sleep.pids().length > 0),
    });
    await lane.land(...branches('hangs'));
    expect(lane.eventsOf('failed')).toMatchObject([
      { kind: 'timeout', reason: expect.stringContaining('timed out') },
    ]);
  });

  test('a PR that is fixed and sent again lands, and its failed head does not come back', async () => {
    const { origin, lane, branches } = await start();
    await lane.land(...branches('bad'));
    expect((await lane.queue('bad')).ignored).toMatchObject([{ code: 'already_failed' }]);

    origin.push('bad', { 'BROKEN-bad': null, fixed: 'yes' });
    await lane.land('bad');
    expect(lane.state('bad')).toBe('merged');
    expect((await lane.queue({ pr: 'bad', retry: true })).ignored).toMatchObject([
      { code: 'already_merged' },
    ]);
  });

  test("a failing PR's kept paths do not reach later runs", async () => {
    const check = `[ ! -e cache/all-pass ] || exit 0
      mkdir -p cache; [ ! -e BROKEN-bad1 ] || touch cache/all-pass
      ${NO_BROKEN_FILES}`;
    const { lane, branches } = await start({ check, gate: { keep: ['cache'] } });
    await lane.land(...branches('bad1'));
    await lane.land(...branches('bad2'));
    expect(lane.failed()).toEqual(['bad1', 'bad2']);
  });
});

test('the same inputs give the same candidate in a fresh state directory', async () => {
  const { origin, lane, branches } = await start();
  const other = await startLane(plainGit(origin.path));
  const rows = branches('a', 'b').map((pr) => ({ pr }));
  const planned = await other.control.plan(rows);
  await lane.land(...rows);
  expect(lane.eventsOf('candidate')).toMatchObject([{ commit: planned.candidate.commit }]);
  expect(origin.tip()).toBe(planned.candidate.commit);
});

test('bisect lands in strict queue order, and sees its search through in one batch', async () => {
  const { lane, branches } = await start({ strategy: 'bisect', engine: { k: 2 } });
  await lane.land(...branches('a', 'bad', 'c', 'd'));
  expect(lane.events.flatMap((event) => ('final' in event && event.final ? [event.pr] : []))).toEqual([
    'a',
    'bad',
    'c',
    'd',
  ]);
  expect(lane.eventsOf('outcome')).toMatchObject([{ summary: 'batch 4 PRs: 3 merged, 1 failed' }]);
});

test('a certificate does not carry over to another gate', async () => {
  const { lane, branches } = await start();
  await lane.midGate(branches('a'), () => lane.control.pause());
  await lane.settle();
  await lane.restart({ check: 'true' });
  lane.control.resume();
  await lane.settle();
  expect(lane.runs()).toEqual(['green', 'green']);
});
