import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { eventually } from "./processor.ts";

const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** The Chromium on PATH, with its own use of the network switched off. */
export function launchChromium() {
  const executablePath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => [join(folder, "chromium"), join(folder, "chromium-browser")])
    .find((path) => existsSync(path));
  if (!executablePath) throw new Error("These tests need chromium on PATH.");
  return chromium.launch({ executablePath, args: QUIET });
}

/** A new tab. The test fails if the page throws, opens a dialog, breaks its CSP or asks another origin. */
export async function openTab(browser: Browser, url: string, options: BrowserContextOptions = {}) {
  const page = await browser.newPage(options);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on(
    "request",
    (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()),
  );
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });

export const rowsOf = (page, name) => region(page, name).locator("tbody tr");

export const says = (locator, text) =>
  eventually(async () => expect(await locator.innerText()).toMatch(text));

export const shows = (locator, expected) =>
  eventually(async () => expect(await locator.allInnerTexts()).toEqual(expected));

/** The text of whatever is cut off, or can be read only by scrolling sideways. */
export const cutOff = (page) =>
  page.locator("html, h1, .name, .badge, .scroll, .value, td, pre").evaluateAll((all) =>
    // The two widths are rounded apart, so they may differ by one.
    all.filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.textContent),
  );
