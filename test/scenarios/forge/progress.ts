import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { until } from '../../support/basics.ts';
import { POLLING, type Setup, type Stage, start } from './start.ts';

const PAGE = 'https://lane.example/#lane=app&pr=';

export function progressScenarios(stage: Stage) {
  async function showing(setup: Setup = {}) {
    const shown = { statusComment: true, postStatus: true, dashboardUrl: 'https://lane.example/' };
    const started = await start(stage, { ...shown, ...POLLING, ...setup });
    const { world } = started;
    return {
      ...started,
      shows: (pr: number, text: RegExp) =>
        until(async () => (await world.comments(pr)).find((body) => text.test(body))),
      hasStatus: (head, text: RegExp) =>
        until(async () => (await world.statuses(head)).find(({ summary }) => text.test(summary))),
    };
  }

  test('one comment and the status follow a PR from its wait for a review to its commit', async () => {
    const { world, lane, open, shows, hasStatus } = await showing({ label: 'lane', rules: { reviews: 1 } });
    const [first, a, b] = await open('first', 'a', 'b');
    const head = world.tip('a');
    await world.approve(first);
    await lane.land(first);
    await world.label(a, 'lane');

    expect(await shows(a, /not ready/)).toMatch(/(approv|review)[^]*goes on by itself/);
    expect(await hasStatus(head, /not ready: /)).toMatchObject({ state: 'pending', url: PAGE + a });
    expect(lane.eventsOf('queued').at(-1)).toMatchObject({
      pr_title: 'Change a',
      pr_author: expect.any(String),
      pr_url: expect.stringMatching(new RegExp(`^http.*/${a}$`)),
    });

    lane.control.pause('for the release');
    for (const pr of [a, b]) await world.approve(pr);
    expect(await shows(a, /paused \(for the release\)/)).not.toMatch(/Estimate|merge-lane resume/);
    await lane.queue(b);
    await until(() => lane.state(a) === 'waiting');
    lane.touch('hold');
    lane.control.resume();
    const testing = await shows(a, /Being tested[^]*Estimate/);
    expect(testing).toMatch(new RegExp(`Position: 1\\n- Estimate: lands in .*\\n- Tested with: \`#${b}\``));
    expect(testing).toContain(`(${PAGE}${a})`);
    await hasStatus(head, /Being tested: position 1, lands in/);

    rmSync(lane.file('hold'));
    await shows(a, /Landed/);
    const { commit } = lane.eventsOf('merged').find(({ pr }) => pr === a);
    expect((await world.comments(a)).filter((body) => body.includes('merge-lane: '))).toEqual([
      expect.stringContaining(commit),
    ]);
    expect(await hasStatus(head, /Landed in/)).toMatchObject({ state: 'passed' });
  });

  test('the status is settled when a PR is withdrawn, or merged by hand', async () => {
    const { world, lane, open, shows, hasStatus, mergeByHand } = await showing({ label: 'lane' });
    const [a, b] = await open('a', 'b');
    const heads = [world.tip('a'), world.tip('b')];
    lane.control.pause();
    for (const pr of [a, b]) await world.label(pr, 'lane');
    for (const pr of [a, b]) await shows(pr, /paused/);
    await world.unlabel(a, 'lane');
    await mergeByHand(b);

    expect(await hasStatus(heads[0], /Taken out/)).toMatchObject({ state: 'failed' });
    expect(await hasStatus(heads[1], /Merged outside/)).toMatchObject({ state: 'passed' });
    await shows(a, /Taken out[^]*set the label `lane` again/);
  });

  test('a batch PR that waits for an approval says so, on itself and on its members', async () => {
    const { world, lane, open, shows, expectLanded } = await showing({
      landing: 'batch_pr',
      rules: { reviews: 1 },
    });
    const prs = await open('a', 'b');
    for (const pr of prs) await world.approve(pr);
    await lane.queue(...prs);
    const batchPr = await until(async () => (await world.openPulls()).find((pr) => !prs.includes(pr)));

    await shows(batchPr, /waits for a person[^]*(approv|review)/);
    for (const pr of prs) await shows(pr, new RegExp(`batch PR [#!]${batchPr} is not ready[^]*A reviewer`));
    await world.approve(batchPr);
    await shows(batchPr, /no longer waits/);
    await until(() => lane.merged().length === 2);
    expectLanded('a', 'b');
  });

  test('under follow_head the label stands through a failure, and each new head is queued', async () => {
    const setup = { label: 'lane', followHead: true, rules: { reviews: 1 } };
    const { world, lane, open, shows, expectLanded } = await showing(setup);
    const [pr] = await open('bad');
    await world.label(pr, 'lane');
    await shows(pr, /not ready/);
    await world.push(pr, { more: '' });
    await until(() => lane.eventsOf('queued').length === 2);
    await world.approve(pr);
    await shows(pr, /did not land[^]*The label stays/);
    await lane.restart();
    await lane.settle();
    expect([lane.eventsOf('queued').length, (await world.pull(pr)).labels]).toEqual([2, ['lane']]);

    await world.push(pr, { 'BROKEN-bad': null });
    await world.approve(pr);
    await shows(pr, /Landed/);
    expectLanded('more');
  });

  test('labels rank a PR, but only those of someone who may merge', async () => {
    const ranks = { urgentLabel: 'hotfix', priorityLabels: { p1: 10 } };
    const { world, lane, open, shows } = await showing({ label: 'lane', ...ranks });
    const [a, b, c] = await open('a', 'b', 'c');
    lane.control.pause();
    await world.label(a, 'hotfix', 'stranger');
    await world.label(b, 'p1');
    for (const pr of [a, b]) await world.label(pr, 'lane');
    await shows(a, /`hotfix` does not count[^]*Position: 2/);
    await shows(b, /priority 10[^]*Position: 1/);
    await world.unlabel(b, 'p1');
    await until(() => lane.control.row(b).position === 2);

    for (const label of ['hotfix', 'lane']) await world.label(c, label);
    await until(() => lane.merged().length > 0);
    expect(lane.merged()).toEqual([c]);
  });

  test('twenty PRs that wait for review cost at most 12 calls a poll, and an approval is seen in two', async () => {
    const quiet = { label: 'lane', commentCommands: true, pollIntervalMs: 3_600_000, rules: { reviews: 1 } };
    const { world, lane, clock, open, shows, outwaitCache } = await showing(quiet);
    const prs = await open(...Array.from({ length: 20 }, (_, n) => `pr-${n}`));
    await lane.queue(...prs);
    for (const pr of prs) await shows(pr, /not ready/);
    async function callsOfAPoll() {
      const before = world.api.calls.length;
      outwaitCache();
      clock.skip(3_600_000);
      await lane.settle();
      return world.api.calls.length - before;
    }
    await lane.settle();
    // The lane's own last write changes the PR, which is then read twice more.
    for (let polls = 0; polls < 4; polls++) await callsOfAPoll();

    for (let polls = 0; polls < 3; polls++)
      expect(await callsOfAPoll()).toSatisfy((calls) => calls > 0 && calls <= 12);
    await world.approve(prs[13]);
    for (let polls = 0; polls < 2; polls++) await callsOfAPoll();
    expect(lane.merged()).toEqual([prs[13]]);
  });
}
