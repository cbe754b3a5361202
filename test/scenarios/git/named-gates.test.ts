import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { start } from './start.ts';

const FILES = { 'api/a': 'a\n', 'web/w': 'w\n', 'lib/util.sh': 'true\n', 'docs/d': 'd\n' };
const GATES = { gates: { api: ['/api/'], web: ['/web/', '/lib/'] }, ungated: ['/docs/'] };
const NOTE = 'echo "$MERGE_LANE_GATE: $(find . ! -type d | sort | xargs)" >> $OUTSIDE/seen';

test('each gate gets its inputs, no history, and only what its own landed runs kept', async () => {
  const check = `! git log 2>/dev/null && ${NOTE} && mkdir -p cache && touch cache/$MERGE_LANE_GATE`;
  const { lane, origin } = await start({ ...GATES, check, gate: { keep: ['cache'] } }, FILES);
  origin.branch('one', { 'api/new': '' });
  origin.branch('two', { 'api/a': null, 'lib/util.sh': 'true; true\n' });
  await lane.land('one');
  await lane.land('two');
  expect(lane.merged()).toEqual(['one', 'two']);
  expect(readFileSync(lane.file('seen'), 'utf8').trim().split('\n')).toEqual([
    'api: ./api/a ./api/new',
    'web: ./lib/util.sh ./web/w',
    'api: ./api/new ./cache/api',
    'web: ./cache/web ./lib/util.sh ./web/w',
  ]);
});

test('a gate whose pattern takes the whole tree keeps its history, and runs for any change', async () => {
  const gates = { ...GATES.gates, lint: ['*'] };
  const { lane, origin } = await start(
    { ...GATES, gates, check: '[ $MERGE_LANE_GATE != lint ] || git log origin/main' },
    FILES,
  );
  for (const name of ['one', 'two']) {
    origin.branch(name, { [`docs/${name}`]: '' });
    await lane.land(name);
  }
  expect(lane.eventsOf('gate').map(({ gate, result }) => `${gate} ${result}`)).toEqual([
    'lint green',
    'api green',
    'web green',
    'lint green',
  ]);
});

test('an input that was left out fails on the base, and the alert names it', async () => {
  const check = '[ $MERGE_LANE_GATE = web ] || (cd api && sh ../lib/util.sh)';
  const { lane, origin } = await start({ ...GATES, check }, FILES);
  origin.branch('pr', { 'api/a': 'edited' });
  await lane.land('pr');
  expect(lane.eventsOf('develop_red')).toMatchObject([{ gate: 'api', missing_inputs: ['lib/util.sh'] }]);
  expect(lane.control.status().alerts[0]?.remedy).toMatch(
    /names lib\/util\.sh, .* add it to `gates\.api\.inputs`/,
  );

  await lane.restart({ gates: { ...GATES.gates, api: ['/api/', '/lib/'] } });
  await lane.settle();
  expect([lane.merged(), lane.alerts()]).toEqual([['pr'], []]);
});

test("an edit that git carries along with another PR's rename is tested where it ends up", async () => {
  const text = Array.from({ length: 20 }, (_, line) => `line ${line}\n`).join('');
  const check = '! grep -rs "api only" web';
  const { lane, origin } = await start(
    { ...GATES, check, engine: { k: 2 } },
    { ...FILES, 'api/moving': text },
  );
  origin.branch('move', { 'api/moving': null, 'web/moved': text });
  origin.branch('edit', { 'api/moving': `${text}api only\n` });
  await lane.land('move', 'edit');
  expect(lane.merged()).toEqual(['move']);
  expect(lane.eventsOf('failed')).toMatchObject([{ pr: 'edit', gate: 'web' }]);
  expect(origin.read('web/moved')).not.toContain('api only');
});

test("a plain gate's certificates outlast a spell with `ungated`, and vouch for nothing during it", async () => {
  const { lane, origin } = await start({}, FILES);
  origin.branch('one', { 'api/a': 'edited' });
  await lane.land('one');
  const certificate = lane.control.certificate(origin.tree());
  expect(certificate).not.toHaveProperty('gates');

  await lane.restart({ ungated: ['/docs/'] });
  for (const name of ['two', 'three']) {
    origin.branch(name, { [`docs/${name}`]: '' });
    await lane.land(name);
  }
  expect([lane.merged(), lane.runs()]).toEqual([
    ['one', 'two', 'three'],
    ['green', 'green'],
  ]);

  await lane.restart({});
  expect(lane.control.certificate(certificate!.tree)).toEqual(certificate);
  expect(lane.control.certificate(origin.tree())).toBeNull();
});
