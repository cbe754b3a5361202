import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { systemClock } from '../../src/daemon/system-clock.ts';
import { plainGit } from '../support/lane.ts';
import { createOrigin } from '../support/origin.ts';
import { card, expectReadable, linesInView, useChromium } from '../support/pages.ts';
import { watchLanes } from '../support/watched-lanes.ts';
import { serveDashboard } from '../support/web.ts';

vi.setConfig({ testTimeout: 300_000 });

const visit = useChromium();
const PATIENT = { timeout: 60_000 };
const MARKUP = '<img src=x onerror=alert(1)>';
const outputOf = (page) => page.getByRole('group', { name: 'Output' });
const inView = (page) => expect.poll(async () => (await linesInView(outputOf(page))).join('\n'), PATIENT);

/** 2,000 lines of TAP. With the file BROKEN, tests 30 and 1000 to 1006 fail. */
const SUITE = `for n in $(seq 2000); do
  if [ -e BROKEN ] && { [ $n = 30 ] || { [ $n -ge 1000 ] && [ $n -le 1006 ]; }; }
  then echo "not ok $n - case $n"; echo "# expected 2 in case $n, got ${MARKUP}"
  else echo "ok $n - case $n"; fi
done; echo 1..2000; [ ! -e BROKEN ]`;

async function failedPr() {
  const origin = createOrigin();
  const site = await watchLanes([{ access: plainGit(origin.path), check: SUITE, strategy: 'bisect' }]);
  for (const name of ['BROKEN', 'good']) origin.branch(name);
  const base = origin.tip();
  await site.land(['BROKEN', 'good']);
  return { ...site, base, page: await visit(`${site.url}#lane=app&pr=BROKEN`) };
}

test("a failed PR's page opens on the failure, and its log can be stepped through, searched and linked to", async () => {
  const { page } = await failedPr();
  const excerpt = await page.getByRole('group', { name: 'Excerpt' }).textContent();
  expect(excerpt?.split('\n').slice(0, 6)).toContain(`# expected 2 in case 30, got ${MARKUP}`);
  await inView(page).toContain('not ok 30 - case 30\n# expected 2');
  await page.getByText('1 of 8 failures').waitFor();
  await expectReadable(page, 'failure');

  await page.getByRole('button', { name: 'Next failure' }).click();
  await inView(page).toContain('not ok 1000 ');
  await page.getByRole('button', { name: 'Previous failure' }).click();
  await inView(page).toContain('not ok 30 ');

  const search = page.getByRole('searchbox', { name: 'Search the log' });
  await search.pressSequentially('CASE 150');
  await page.getByText('1 of 11 matches').waitFor();
  await search.press('Enter');
  await inView(page).toContain('ok 1500 - case 1500');
  expect(await outputOf(page).locator('[aria-current] mark').textContent()).toBe('case 150');
  await search.fill(MARKUP);
  await page.getByText('1 of 8 matches').waitFor();
  expect(await page.locator('main img').count()).toBe(0);
  await search.fill('(.*');
  await page.getByText('No matches').waitFor();

  await page.getByRole('button', { name: 'End' }).click();
  await page.getByRole('link', { name: 'Line 2000', exact: true }).click();
  await expect.poll(() => page.url()).toMatch(/run=run-\d+&line=2000$/);
  const linked = await visit(page.url());
  expect(await outputOf(linked).locator('[aria-current]').textContent()).toBe('ok 1992 - case 1992\n');
  await inView(linked).toContain('ok 1992 ');
});

test('the page says what the PR was tested on and with, and lists every failing test', async () => {
  const { page, base, engine } = await failedPr();
  const failure = card(page, 'Failure');
  await failure.getByText(`the base at ${base}`).waitFor();
  await failure.getByRole('link', { name: 'good' }).waitFor();
  const tests = page.getByRole('list', { name: 'Failing tests' }).getByRole('listitem');
  expect(await tests.count()).toBe(8);

  await card(page, 'Gate runs').getByRole('link', { name: 'run-1' }).click();
  await page.getByText(base).waitFor();
  expect(await tests.count()).toBe(8);
  await inView(page).toContain('not ok 30 ');
  await expectReadable(page, 'red-run');

  rmSync(engine.logs.pathOf('run-1'));
  await page.reload();
  await card(page, 'Gate log').getByText('There is no log').waitFor();
  await card(page, 'Gate log').getByText('not ok 30 ').waitFor();
});

test('a live log stays where the reader scrolled to, through a lost connection, and goes on after it', async () => {
  const origin = createOrigin();
  const check = 'tail -n +1 -f --pid=$$ $OUTSIDE/printed';
  const site = await watchLanes([{ access: plainGit(origin.path), check }]);
  const printed = join(site.dir, 'printed');
  const lines = (from: number, count: number) =>
    Array.from({ length: count }, (_, n) => `step ${from + n} ${'.'.repeat(40)}\n`).join('');
  writeFileSync(printed, lines(1, 3000));
  origin.branch('feature');
  await site.queue(['feature']);
  const page = await visit(`${site.url}#lane=app&run=run-1`);
  await inView(page).toContain('step 3000 ');
  appendFileSync(printed, lines(3001, 2000));
  await inView(page).toContain('step 5000 ');

  await outputOf(page).evaluate(
    (box) =>
      new Promise((scrolled) => {
        box.addEventListener('scroll', scrolled, { once: true });
        box.scrollTop -= 3000;
      }),
  );
  const place = await linesInView(outputOf(page));
  expect(place.join()).not.toContain('step 5000 ');
  appendFileSync(printed, lines(5001, 5000));
  await page.getByText('10,000 lines').waitFor();
  expect(await linesInView(outputOf(page))).toEqual(place);

  await site.dashboard.close();
  await card(page, 'Gate log').getByText('The daemon does not answer').waitFor();
  expect(await linesInView(outputOf(page))).toEqual(place);
  appendFileSync(printed, lines(10_001, 10));
  await serveDashboard(site.engine, systemClock, { port: Number(new URL(site.url).port) });
  await page.getByText('10,010 lines').waitFor();
  expect(await linesInView(outputOf(page))).toEqual(place);

  await page.getByRole('button', { name: 'End' }).click();
  appendFileSync(printed, lines(10_011, 1));
  await inView(page).toContain('step 10011 ');
});

test('a log of 256 MiB opens at its failure, and is searched and scrolled with a few thousand lines in the page', async () => {
  const origin = createOrigin();
  const filler = (mib: number) => `yes '${'all is well '.repeat(8)}now' | head -c ${mib * 1_000_000}`;
  const check = `[ ! -e BROKEN ] || { ${filler(120)}; echo 'not ok 1 - deep'; ${filler(148)}; echo the last word; exit 1; }`;
  const site = await watchLanes([{ access: plainGit(origin.path), check }]);
  origin.branch('BROKEN');
  await site.queue(['BROKEN']);
  await vi.waitUntil(() => site.engine.lane().run('run-1')?.end, { timeout: 200_000 });
  site.engine.lane().dequeue('BROKEN');

  const page = await visit(`${site.url}#lane=app&run=run-1`);
  await inView(page).toContain('not ok 1 - deep');
  await page.getByText('2,680,002 lines').waitFor();
  const firstLine = async () => Number(await outputOf(page).locator('a').first().getAttribute('data-line'));
  await expect
    .poll(
      async () => {
        await outputOf(page).evaluate((box) => (box.scrollTop = box.scrollHeight));
        return firstLine();
      },
      { ...PATIENT, interval: 20 },
    )
    .toBeGreaterThan(1_201_000);
  expect(await outputOf(page).locator('a').count()).toBeLessThanOrEqual(3000);
  await page.getByRole('searchbox').fill('last word');
  await inView(page).toContain('the last word');
  await page.getByRole('searchbox').fill('is well');
  await page.getByText('1 of 1,000+ matches').waitFor();
});
