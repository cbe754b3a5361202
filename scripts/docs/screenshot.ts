// Makes docs/dashboard.png from a real lane on a made-up project. Given a folder, it also saves each view there,
// in each theme and size.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadConfig } from '../../src/config/load.ts';
import { createLogger } from '../../src/daemon/logger.ts';
import { openEngine } from '../../src/daemon/open-engine.ts';
import { systemClock as clock } from '../../src/daemon/system-clock.ts';
import { createSecrets } from '../../src/domain/redaction.ts';
import { startDashboard } from '../../src/web/dashboard.ts';
import { launchChromium } from '../../test/support/chromium.ts';
import { createOrigin } from '../../test/support/origin.ts';

const EARLIER = [
  'bump-deps',
  'tidy-imports fix-typos',
  'cart-badge lazy-images gift-cards',
  'cache-prices',
  'order-history sort-by-price dark-mode vat-ids',
  'retry-webhooks',
  'csv-export audit-trail',
  'wish-lists size-guide stock-alerts',
  'add-discounts cheaper-shipping faster-totals format-prices check-stock',
];
const NOW = ['saved-cards', 'guest-checkout'];
const LATER = ['refund-emails'];

const GATE = `echo "Installing 412 packages"; sleep 1.5
while [ -e "$OUTSIDE/hold" ]; do echo "checkout: 118 of 240 tests passed"; sleep 1; done
if [ -e cache-prices ] && mkdir "$OUTSIDE/warm" 2>/dev/null; then echo "not ok 1 - the price cache answers in time"; exit 1; fi
if [ -e faster-totals ]; then echo "not ok 1 - tax rounds to the nearest cent"; exit 1; fi
echo "240 tests passed"`;

const dir = mkdtempSync(join(tmpdir(), 'lane-'));
const origin = createOrigin(undefined, dir);
const PROBE = `sleep 0.2; if [ -e faster-totals ]; then sed 's/^/not ok 1 - /' "$MERGE_LANE_TESTS_FILE"; exit 1; fi`;
const gate = { command: GATE, probe: PROBE, sandbox: 'none', env: { OUTSIDE: dir } };
writeFileSync(
  join(dir, 'lane.yaml'),
  JSON.stringify({ min_free_disk: '1MiB', lanes: { shop: { repo: origin.path, gate } } }),
);

const secrets = createSecrets();
const logger = createLogger(secrets, 'warn');
const browser = await launchChromium();
const engine = await openEngine(loadConfig(join(dir, 'lane.yaml'), {}), {
  mode: 'serve',
  logger,
  secrets,
  env: process.env,
});
const settings = { host: '127.0.0.1', port: 0, allowRemote: false, hosts: [] };
const dashboard = await startDashboard({ settings, engine, secrets, clock, logger });

function queue(prs: string[]) {
  return engine.lane().enqueue(
    prs.map((pr) => ({ pr, head_sha: origin.branch(pr) })),
    'pushed',
  );
}

async function shoot(path: string, { hash = '', width = 1200, colorScheme = 'light' as 'light' | 'dark' }) {
  const page = await browser.newPage({
    viewport: { width, height: 800 },
    colorScheme,
    reducedMotion: 'reduce',
  });
  await page.goto(dashboard.url + hash);
  await page
    .locator('.output')
    .getByText(/tests passed|not ok/)
    .waitFor();
  await page.screenshot({ path, fullPage: true });
  await page.close();
}

try {
  await engine.start();
  for (const wave of EARLIER) {
    await queue(wave.split(' '));
    await engine.lane().settled();
  }
  writeFileSync(join(dir, 'hold'), '');
  await queue(NOW);
  while (!engine.lane().status().batches[0]?.last_line?.includes('checkout')) await clock.sleep(100);
  await queue(LATER);
  await shoot('docs/dashboard.png', {});

  const [, , folder] = process.argv;
  for (const [view, hash] of Object.entries(folder ? { lane: '', row: '#pr=faster-totals' } : {})) {
    for (const colorScheme of ['light', 'dark'] as const) {
      for (const width of [1200, 375])
        await shoot(join(folder, `${view}-${colorScheme}-${width}.png`), { hash, width, colorScheme });
    }
  }
} finally {
  await Promise.all([browser.close(), dashboard.close()]);
  await engine.stop();
  rmSync(dir, { recursive: true, force: true });
}
