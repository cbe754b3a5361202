import axe from 'axe-core';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from './chromium.ts';

/**
 * Call it at the top of a `*.system.test.ts` file: one browser for the file. A test fails if its page throws,
 * breaks the Content-Security-Policy, opens a dialog or asks another server for anything.
 */
export function useChromium() {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());

  return async (url: string, options: BrowserContextOptions = {}, standIns: Record<string, string> = {}) => {
    const page = await browser.newPage(options);
    page.setDefaultTimeout(90_000);
    const troubles: string[] = [];
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('dialog', (dialog) => troubles.push(dialog.message()));
    page.on('console', (message) => {
      if (message.type() === 'error' && !message.text().startsWith('Failed to load'))
        troubles.push(message.text());
    });
    page.on('request', (request) => {
      const known = request.url().startsWith(new URL(url).origin) || request.url() in standIns;
      if (!known) troubles.push(request.url());
    });
    for (const [address, body] of Object.entries(standIns)) {
      await page.route(address, (route) => route.fulfill({ contentType: 'text/html', body }));
    }
    onTestFinished(async () => {
      await page.close();
      expect(troubles).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

export function card(page: Page, name: string) {
  return page.getByRole('region', { name, exact: true });
}

/** The lines of a scrolling box that a reader sees without scrolling it. */
export function linesInView(box: Locator) {
  return box.evaluate((element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return [...element.children]
      .filter((row) => row.getBoundingClientRect().bottom > top && row.getBoundingClientRect().top < bottom)
      .map((row) => row.textContent.trimEnd());
  });
}

/** In both themes, wide and on a small phone: axe finds no fault, and nothing runs off the side. */
export async function expectReadable(page: Page, name: string) {
  await page.evaluate(axe.source);
  for (const [colorScheme, width] of [
    ['dark', 1280],
    ['light', 320],
    ['dark', 320],
    ['light', 1280],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    const { violations } = await page.evaluate<axe.AxeResults>('axe.run({ preload: false })');
    const faults = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    );
    const where = `${name}-${colorScheme}-${width}`;
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${where}.png`, fullPage: true });
    expect(faults, where).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth'), where).toBe(width);
  }
}
