import { readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { TreeHash } from '../../../src/domain/ids.ts';
import { createKept } from '../../../src/gate/executors/local/kept.ts';
import { recordingLogger, scratchDir } from '../../support/basics.ts';
import { plainCheckout } from '../../support/command-gate.ts';

test('the newest kept files stay, though the clock was set back since the last', async () => {
  const dir = scratchDir();
  const limits = { waitingSets: 1, setBytes: 100_000 };
  const kept = createKept({
    dir,
    paths: ['deps'],
    sandboxed: false,
    inTurn: (work) => work(),
    logger: recordingLogger(),
    limits,
  });
  for (const tree of ['before', 'after']) {
    const run = { dir: scratchDir(), slot: 0, checkout: plainCheckout(scratchDir()) };
    await (await kept.restore(run, new AbortController().signal)).setAside(tree as TreeHash);
    expect(readdirSync(join(dir, 'waiting'))).toEqual([`${tree}-slot0`]);
    const inAnHour = new Date(Date.now() + 3_600_000);
    utimesSync(join(dir, 'waiting', `${tree}-slot0`), inAnHour, inAnHour);
  }
});
