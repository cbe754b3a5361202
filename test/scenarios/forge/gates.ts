import { expect, test } from 'vitest';
import { until } from '../../support/basics.ts';
import { POLLING, type Stage, start } from './start.ts';

export function gateScenarios(stage: Stage) {
  test('named checks gates each get a commit of their own, and the comment says what vouches for each', async () => {
    const gates = {
      api: { inputs: ['/api*', 'BROKEN-api'], checks: ['api'] },
      web: { inputs: ['/web*'], checks: ['web'] },
    };
    const setup = {
      gates,
      ungated: ['/docs*'],
      checks: {},
      statusComment: true,
      engine: { k: 2 },
      ...POLLING,
    };
    const { world, lane, ci, open, candidateBranches, excuse } = await start(stage, setup);
    ci.onCandidate = (files) => [
      ['api', files.includes('BROKEN-api') ? 'failed' : 'passed'],
      ['web', 'passed'],
    ];
    const [both, web, docs, bad] = await open('both', 'web', 'docs', {
      branch: 'bad',
      files: { 'BROKEN-api': '' },
    });
    await lane.land(both);
    expect(new Set(ci.ran).size).toBe(2);

    excuse(docs);
    await lane.land(web, docs);
    expect(lane.eventsOf('gate').slice(2)).toMatchObject([{ gate: 'web', prs: [web], result: 'green' }]);
    const run = (gate: string) => lane.eventsOf('gate').findLast((event) => event.gate === gate)?.run_id;
    const landed = await until(async () =>
      (await world.comments(web)).find((body) => body.includes('Landed')),
    );
    expect(landed).toContain(
      `- \`web\`: passed in ${run('web')}\n- \`api\`: not run, since ${run('api')} passed on the same inputs`,
    );

    await lane.land(bad);
    await until(async () => (await world.comments(bad)).some((body) => body.includes('in the gate `api`')));
    expect([new Set(lane.merged()), lane.failed(), candidateBranches()]).toEqual([
      new Set([both, web, docs]),
      [bad],
      [],
    ]);
  });

  test('a run on CI is resumed after a reload and after a restart, and CI runs once', async () => {
    const { lane, ci, open, candidateBranches, expectLanded } = await start(stage, {
      checks: {},
      ...POLLING,
    });
    ci.held = true;
    const [pr] = await open('a');
    await lane.queue(pr);
    await until(() => candidateBranches().length === 1);
    expect(await lane.reload({ batchSize: 2 })).toMatchObject({ changed: ['app'] });
    await lane.restart();
    ci.held = false;
    await until(() => lane.merged().length === 1);
    await lane.settle();
    expect([lane.runs(), ci.ran.length, candidateBranches()]).toEqual([['green'], 1, []]);
    expect(lane.eventsOf('merged')).toMatchObject([{ run_id: 'run-1' }]);
    expectLanded('a');
  });

  test("`reuse_head_checks` takes a head's own checks, but only if they passed on the candidate's very tree", async () => {
    const { world, lane, ci, open, excuse } = await start(stage, { checks: { reuseHeadChecks: true } });
    ci.onPull = (files) => (files.includes('unchecked') ? [['other', 'passed']] : [['test', 'passed']]);
    const checked = (branch: string) =>
      until(async () => (await world.statuses(world.tip(branch))).length > 0);
    const [current, behind] = await open('current', 'behind');
    await Promise.all(['current', 'behind'].map(checked));
    excuse(current);
    await lane.land(current);
    expect([lane.merged(), ci.ran]).toEqual([[current], []]);
    expect(lane.control.certificate(world.tree())).toMatchObject({ head_checks: true, prs: [current] });

    await lane.land(behind);
    const [unchecked] = await open('unchecked');
    await checked('unchecked');
    await lane.land(unchecked);
    expect(lane.eventsOf('gate').map(({ prs }) => prs)).toEqual([[behind], [unchecked]]);
  });
}
