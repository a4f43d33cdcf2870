import { spawnSync } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { afterAll, afterEach, beforeAll, expect } from '@jest/globals';
import axe from 'axe-core';
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { ifInstalled } from '../support/installed.js';
import { password, type System } from '../support/system.js';

type Entries = Record<string, string | boolean>;

/** Fills in controls by their labels, as a person would. */
export async function enter(within: Locator | Page, entries: Entries) {
  for (const [label, value] of Object.entries(entries)) {
    const control = within.getByLabel(label, { exact: true });
    if (typeof value === 'boolean') await control.setChecked(value);
    else if (await control.evaluate(({ tagName }) => tagName === 'SELECT')) await control.selectOption(value);
    else await control.fill(value);
  }
}

export const press = (within: Locator | Page, name: string) =>
  within.getByRole('button', { name, exact: true }).click();

/** Waits until the text is shown. */
export const see = (within: Locator | Page, text: string | RegExp) =>
  within.getByText(text).filter({ visible: true }).first().waitFor();

/** One person's browser tab. */
export class Seat {
  readonly main: Locator;
  readonly dialog: Locator;

  constructor(readonly page: Page) {
    this.main = page.getByRole('main');
    this.dialog = page.getByRole('dialog');
  }

  async logIn(name: string) {
    await enter(this.page, { Name: name, Password: password });
    await press(this.page, 'Log in');
    await this.page.getByText('Log out').waitFor({ state: 'attached' });
    return this;
  }

  /** Returns once the page has been drawn, and nothing on it is loading. */
  async open(address: string) {
    await this.page.evaluate(async (hash) => {
      if (location.hash === hash) return;
      location.hash = hash;
      await new Promise((resolve) => addEventListener('hashchange', resolve, { once: true }));
    }, `#${address}`);
    await this.main.locator('.waiting').first().waitFor({ state: 'detached' });
  }

  card(title: string) {
    return this.page.getByRole('region', { name: title, exact: true });
  }

  row(text: string) {
    return this.main.getByRole('row').filter({ hasText: text });
  }

  /** Opens a dialog by a button, and answers it. */
  async act(button: string, entries: Entries = {}, within = this.main) {
    await press(within, button);
    await this.answer(entries);
  }

  async answer(entries: Entries = {}) {
    await enter(this.dialog, entries);
    await this.dialog.locator('button.primary').click();
    await this.dialog.locator('form').waitFor({ state: 'detached' });
  }

  /** Reads and closes a dialog that shows a secret once. */
  async secret() {
    const secret = await this.dialog.getByRole('textbox').inputValue();
    await press(this.dialog, 'Done');
    return secret;
  }

  async download(button: string) {
    const [download] = await Promise.all([this.page.waitForEvent('download'), press(this.main, button)]);
    return { name: download.suggestedFilename(), bytes: await readFile(await download.path()) };
  }

  /** What axe-core finds, and whether the page is wider than its window. */
  async flaws() {
    if (await this.page.evaluate(() => !('axe' in window))) await this.page.evaluate(axe.source);
    return this.page.evaluate(async () => {
      const { violations } = await (window as unknown as { axe: typeof axe }).axe.run({
        preload: false,
        resultTypes: ['violations'],
      });
      const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
      const overflow = document.documentElement.scrollWidth > innerWidth ? ['too wide'] : [];
      return [...found, ...overflow].map((flaw) => `${location.hash} ${flaw}`);
    });
  }
}

/** The shell is the same engine without the windows, which take more than half of the time. */
const findChromium = 'command -v chromium-headless-shell || command -v chromium';
const executablePath = spawnSync('sh', ['-c', findChromium], { encoding: 'utf8' }).stdout.trim();

export const ifChromium = ifInstalled(executablePath || 'chromium');

/** A test fails if its pages throw, break the content security policy, or load anything from elsewhere. */
export function useBrowser(system: System) {
  let browser: Browser;
  const incidents: string[] = [];
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  });
  afterEach(() => expect(incidents.splice(0)).toEqual([]));
  afterAll(() => browser.close());

  return async function takeSeat(options: BrowserContextOptions = {}) {
    const page = await browser.newPage(options);
    page.setDefaultTimeout(20_000);
    page.on('pageerror', (error) => incidents.push(String(error.stack)));
    page.on('console', (line) => {
      if (line.type() === 'error' && !line.text().startsWith('Failed to load resource'))
        incidents.push(line.text());
    });
    page.on('request', (request) => {
      if (new URL(request.url()).origin !== system.url) incidents.push(request.url());
    });
    await page.goto(system.url);
    return new Seat(page);
  };
}
