import { expect, test, vi } from 'vitest';
import { createGitHubWorld } from '../support/forges/github.ts';
import { plainGit } from '../support/lane.ts';
import { createOrigin } from '../support/origin.ts';
import { card, expectReadable, useChromium } from '../support/pages.ts';
import { createWorld } from '../support/sim/world.ts';
import { watchLanes } from '../support/watched-lanes.ts';
import { serveDashboard } from '../support/web.ts';

vi.setConfig({ testTimeout: 300_000 });

const visit = useChromium();
const PATIENT = { timeout: 60_000 };

async function plainLane(...branches: string[]) {
  const origin = createOrigin();
  for (const name of branches) origin.branch(name);
  return { origin, ...(await watchLanes([{ access: plainGit(origin.path), strategy: 'bisect' }])) };
}

async function longQueue(count: number) {
  const world = await createWorld({ gate: () => ({ durationMs: 1e9, tests: [] }) });
  const prs = Array.from({ length: count }, (_, index) => `topic/${index + 1}`);
  for (const pr of prs) world.branch(pr);
  await world.clock.finish(world.queue(...prs));
  return (await serveDashboard(world.engine, world.clock)).url;
}

test('a PR that is queued again shows its present state first, and then its past', async () => {
  const site = await plainLane('BROKEN');
  await site.land(['BROKEN']);
  const page = await visit(site.url);
  await card(page, 'Did not land').getByText('BROKEN').first().waitFor();

  site.hold();
  await site.queue(['BROKEN'], undefined, { retry: true });
  await card(page, 'Did not land').getByText('Nothing has failed').waitFor();
  await card(page, 'Queue').getByRole('link', { name: 'BROKEN' }).click();
  await card(page, 'Earlier tries').getByText('it fails BROKEN').waitFor();
  await card(page, 'Where it stands').getByText('is testing it').waitFor();
  const headings = await page.getByRole('heading', { level: 2 }).allTextContents();
  expect([headings[0], headings.at(-1), headings.includes('Failure')]).toEqual([
    'Where it stands',
    'Earlier tries',
    false,
  ]);
  await expectReadable(page, 'queued-again');
});

test('no letter is dropped from the search, at any pace of typing', async () => {
  const page = await visit(await longQueue(30));
  const [box, typed] = [page.getByRole('searchbox'), 'topic/27 and some more words'];
  // The search starts 150 ms after a letter, so these paces race with it.
  for (const delay of [0, 145, 155, 170]) {
    await box.clear();
    await box.pressSequentially(typed, { delay });
    await expect.poll(() => new URLSearchParams(page.url().split('#')[1]).get('q'), PATIENT).toBe(typed);
    expect(await box.inputValue()).toBe(typed);
  }
});

test('on a forge, a PR is found by number, title, branch and author, and shows where it stands', async () => {
  const forge = await createGitHubWorld();
  const pulls = [];
  for (const name of ['a', 'b', 'c']) pulls.push(await forge.open({ files: { [name]: '' } }));
  for (const [index, title] of ['Round the totals', 'Cache the prices', 'Explain the tax'].entries())
    forge.state.pulls.get(pulls[index].pr).title = title;
  const site = await watchLanes([{ access: forge.access }]);
  await site.land([1]);
  site.hold();
  await site.queue([2, 3]);
  const page = await visit(site.url);
  const found = card(page, 'Queue').locator('.name > :first-child');
  const [landed, waiting] = [1, 3].map((pr) => site.engine.lane().row(pr));

  for (const [typed, prs] of [
    ['#3', ['#3']],
    ['CACHE prices', ['#2']],
    [waiting.head_branch, ['#3']],
    [`@${waiting.author}`, ['#2', '#3', '#1']],
    ['totals', ['#1']],
    ['explain', ['#3']],
    [landed.head_branch, ['#1']],
    ['tax', ['#3']],
  ] as const) {
    await page.getByRole('searchbox').fill(typed);
    await expect.poll(() => found.allTextContents(), PATIENT).toEqual(prs);
  }

  const row = card(page, 'Queue').getByRole('listitem');
  await row.getByText(/should land in/).waitFor();
  expect(await row.locator('.place').textContent()).toBe('2');
  expect(await row.textContent()).toContain(`by ${waiting.author}`);
  expect(await row.getByRole('link', { name: /^Open on/ }).getAttribute('href')).toBe(waiting.url);
  await found.click();
  await card(page, 'Where it stands').getByText('Should land').waitFor();
  expect(await card(page, 'Where it stands').textContent()).toMatch(
    new RegExp(`Position2.*Author${waiting.author}`),
  );
  expect(await page.getByRole('link', { name: /^Open on/ }).getAttribute('href')).toBe(waiting.url);
  await expectReadable(page, 'waiting');
});

test('while a batch lands PR by PR, the count of those in a batch agrees with the list', async () => {
  const forge = await createGitHubWorld();
  for (const name of ['a', 'b', 'c', 'd', 'e']) await forge.open({ files: { [name]: '' } });
  const site = await watchLanes([
    { access: forge.access, landing: 'per_pr', strategy: 'bisect', batchSize: 3 },
  ]);
  let looked = false;
  let merges = 0;
  forge.api.before('merge', () => ++merges === 2 && vi.waitUntil(() => looked, PATIENT), 2);
  await site.queue([1, 2, 3, 4, 5]);
  await vi.waitUntil(() => site.engine.lane().row(1).state === 'merged', PATIENT);

  const page = await visit(site.url);
  await card(page, 'Queue').getByText('4 rows').waitFor();
  expect(await card(page, 'Queue').locator('.badge').allTextContents()).toEqual([
    'landing',
    'landing',
    'waiting',
    'waiting',
  ]);
  expect(await page.locator('.figure .foot').first().locator('span').allTextContents()).toEqual([
    '2 in a batch',
    '2 waiting',
  ]);
  looked = true;
});

test('a red base draws no search for a culprit', async () => {
  const site = await plainLane('a', 'b', 'c');
  site.origin.push('main', { BROKEN: '' });
  await site.land(['a', 'b', 'c']);
  const page = await visit(site.url);
  await page.getByText('The branch is red').waitFor();
  await card(page, 'Searches for a culprit').getByText('No culprit has been searched for').waitFor();
  await expectReadable(page, 'red-base');
});

const LANES = ['payments-platform-services-release-2029', 'payments-platform-services-release-2030', 'web'];
const BRANCHES = [1, 2].map(
  (n) => `feature/replace-the-checkout-service-with-the-new-payment-provider-part-${n}`,
);
const HEBREW = 'תיקון סכום העגלה (חלק 2)!';

/** The first two lanes hold the slots, and the third waits. */
async function threeBusyLanes() {
  const origins = [createOrigin(), createOrigin()];
  const forge = await createGitHubWorld();
  for (const title of [HEBREW, 'إصلاح حساب الضريبة', 'Add \u202egpj.exe']) {
    const { pr } = await forge.open({ files: { [`file-${title.length}`]: '' } });
    forge.state.pulls.get(pr).title = title;
  }
  const accesses = [...origins.map(({ path }) => plainGit(path)), forge.access];
  const site = await watchLanes(
    LANES.map((name, at) => ({ name, access: accesses[at], strategy: 'bisect' as const })),
    { k: 2 },
  );
  for (const [at, origin] of origins.entries()) {
    for (const name of [...BRANCHES, 'BROKEN', 'תיקון', 'שינוי', 'landed'])
      origin.branch(name, { [name.slice(-6)]: '' });
    await site.land(['landed', 'BROKEN'], LANES[at]);
  }
  site.hold();
  for (const lane of LANES.slice(0, 2)) await site.queue([...BRANCHES, 'תיקון', 'שינוי'], lane);
  await vi.waitUntil(() => site.engine.inFlight() === 2);
  await site.queue([1, 2, 3], 'web');
  return site;
}

test("a paused lane's tab says so, and its notice says how to go on", async () => {
  const { engine, url } = await threeBusyLanes();
  engine.lane('web').pause('for the release');
  const page = await visit(url);
  const tabs = page.getByRole('navigation', { name: 'Lanes' }).getByRole('link');
  await tabs.getByText('paused').waitFor();
  expect(await tabs.filter({ hasText: 'paused' }).allTextContents()).toEqual(['web3paused']);
  await tabs.last().click();
  await page.getByText('merge-lane resume --lane web').waitFor();
  await expectReadable(page, 'paused');
});

test('the slots name the lanes that hold them', async () => {
  const page = await visit(`${(await threeBusyLanes()).url}#lane=web`);
  await card(page, 'Slots').getByText('2 of 2 in use').waitFor();
  expect(await card(page, 'Slots').getByRole('link').allTextContents()).toEqual(LANES.slice(0, 2));
});

test('on a phone, long names are whole, and right-to-left text keeps its place', async () => {
  const page = await visit((await threeBusyLanes()).url);
  await card(page, 'Slots').getByText(BRANCHES[1]).waitFor();
  await expectReadable(page, 'busy');
  await page.setViewportSize({ width: 320, height: 700 });
  const cutOff = await page.locator('.top nav, .top nav a, .name, .trees th').evaluateAll((all) =>
    all.flatMap((each) => {
      const isCut = each.scrollWidth > each.clientWidth + 1 || each.scrollHeight > each.clientHeight + 1;
      return isCut || (each.matches('a') && each.getBoundingClientRect().right > innerWidth)
        ? [each.textContent]
        : [];
    }),
  );
  expect(cutOff).toEqual([]);

  await page.getByRole('link', { name: /^web/ }).click();
  const name = card(page, 'Queue').locator('.name').first();
  await name.getByText(HEBREW).waitFor();
  const [number, first, last] = await name.evaluate((link) => {
    const xOf = (node, at) => {
      const range = new Range();
      range.setStart(node.firstChild, at);
      range.setEnd(node.firstChild, at + 1);
      return range.getBoundingClientRect().x;
    };
    return [xOf(link.children[0], 0), xOf(link.children[1], 0), xOf(link.children[1], 4)];
  });
  expect([number < last, last < first]).toEqual([true, true]);
  expect(await card(page, 'Queue').textContent()).toMatch(/Add [^\u202e]?gpj\.exe/);
  await expectReadable(page, 'right-to-left');
});

test('after a restart the branch has its name, and a direct lane says why it is empty', async () => {
  const origin = createOrigin();
  origin.branch('feature');
  const access = plainGit(origin.path);
  const lanes = [
    { name: 'app', access, branch: null },
    { name: 'unused', access: plainGit(createOrigin().path), branch: null },
    { name: 'docs', access, branch: 'pages', strategy: 'direct' as const },
  ];
  const first = await watchLanes(lanes);
  await first.land(['feature'], 'app');
  await first.dashboard.close();
  await first.engine.stop();

  const { url, engine } = await watchLanes(lanes, { dir: first.dir });
  expect(engine.lane('app').status().branch).toBe('main');
  for (const lane of ['app', 'unused'])
    await (await visit(`${url}#lane=${lane}`)).getByText('Lands on main').waitFor();
  const page = await visit(`${url}#lane=docs`);
  await page.getByText('PRs are merged on the forge, so none is queued here').waitFor();
  await page.getByText('merged into pages').waitFor();
  expect(await card(page, 'Queue').count()).toBe(0);
  await expectReadable(page, 'direct');
});

test('going back from a PR far down the list keeps the page, the search and the place', async () => {
  const page = await visit(`${await longQueue(300)}#q=topic&page=7`, {
    viewport: { width: 360, height: 500 },
  });
  const link = page.getByRole('link', { name: 'topic/69', exact: true });
  await link.scrollIntoViewIfNeeded();
  const place = await link.boundingBox();
  expect(await page.evaluate('scrollY')).toBeGreaterThan(500);

  for (const goBack of [() => page.goBack(), () => page.getByRole('link', { name: 'Back to app' }).click()]) {
    await link.click();
    await card(page, 'Where it stands').waitFor();
    expect(await page.evaluate('scrollY')).toBe(0);
    await goBack();
    await link.and(page.locator(':focus')).waitFor();
    expect(await link.boundingBox()).toEqual(place);
    expect(await page.getByRole('searchbox').inputValue()).toBe('topic');
  }
});
