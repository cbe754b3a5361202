import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchDir, until } from '../../support/basics.ts';
import { start } from './start.ts';

/** A lane whose gate builds `out` from `b.txt` with make, and fails if the result holds `bug`. */
async function startBuilding(sandbox: 'bwrap' | 'none', out: string, keep: string[]) {
  const shared = scratchDir();
  const file = (name: string) => join(shared, name);
  const command = `touch ${shared}/in-slot-$MERGE_LANE_SLOT
    while [ -e ${shared}/hold ]; do sleep 0.02; done
    make && ! grep bug ${out}`;
  const target = out.replace('~', '$(HOME)');
  const Makefile = `${target}: b.txt\n\tmkdir -p $(@D); cp b.txt $@; cat b.txt >> ${shared}/builds\n`;
  const gate = { command, sandbox, keep, mounts: [{ path: shared, writable: true }] };
  const { origin, lane } = await start(
    { batchSize: 1, engine: { k: 2 }, gate },
    { Makefile, 'b.txt': 'sound\n' },
  );
  for (const name of ['one', 'two', 'three']) origin.branch(name);
  origin.branch('bad', { 'b.txt': 'bug\n' });

  /** Has a gate running for each PR, the first in slot 0 and the second in slot 1, and then acts. */
  async function sideBySide(prs: [string, string], act = async () => {}) {
    writeFileSync(file('hold'), '');
    for (const [slot, pr] of prs.entries()) {
      rmSync(file(`in-slot-${slot}`), { force: true });
      await lane.queue(pr);
      await until(() => existsSync(file(`in-slot-${slot}`)));
    }
    await act();
    rmSync(file('hold'));
    await lane.settle();
  }
  const builds = () => readFileSync(file('builds'), 'utf8').trim().split('\n');
  return { origin, lane, sideBySide, builds };
}

test.each([
  ['a kept path', 'build/out', ['build']],
  ['the private home', '~/out', []],
])('a broken PR fails though its checkout is older than the build in %s', async (_, out, keep) => {
  const { origin, lane, sideBySide, builds } = await startBuilding('bwrap', out, keep);
  await sideBySide(['one', 'bad'], async () => {
    lane.control.dequeue('bad');
    await until(() => lane.runs().includes('cancelled'));
  });
  await sideBySide(['two', 'bad']);

  expect(lane.states('one', 'two', 'bad')).toEqual(['merged', 'merged', 'failed']);
  expect(origin.files()).toEqual(['Makefile', 'b.txt', 'one', 'two']);
  expect(builds().filter((source) => source === 'sound')).toHaveLength(1);
});

test('a PR that leaves the sources alone rebuilds nothing, in a new slot and after a restart', async () => {
  const { lane, sideBySide, builds } = await startBuilding('bwrap', 'build/out', ['build']);
  await lane.land('one');
  await lane.restart();
  await sideBySide(['two', 'three']);
  expect([lane.merged(), builds()]).toEqual([['one', 'two', 'three'], ['sound']]);
});

test('without the sandbox, a source that a failed PR changed is not built again once it is back', async () => {
  const { lane, builds } = await startBuilding('none', 'build/out', ['build']);
  for (const pr of ['one', 'bad', 'two']) await lane.land(pr);
  expect([lane.merged(), lane.failed()]).toEqual([['one', 'two'], ['bad']]);
  expect(builds().filter((source) => source === 'sound')).toHaveLength(1);
});
