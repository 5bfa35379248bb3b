// The page's controls, in Chromium. It needs the reporter built, and is run by `.ci/steps/50-browser.sh`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const { REPORTER, CHROMIUM } = process.env;
assert(REPORTER && CHROMIUM, "set REPORTER and CHROMIUM to the paths of those programs");

const folder = mkdtempSync(join(tmpdir(), "paceline-page-"));
const file = join(folder, "report.html");
const comparison = fileURLToPath(new URL("../snapshots/comparison.json", import.meta.url));
writeFileSync(file, execFileSync(REPORTER, ["show", comparison, "--format=html"]));

const browser = await chromium.launch({ executablePath: CHROMIUM });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

const HOSTILE = "<img src=x onerror=alert(1)>";
const LEADING = ["decode/64", "decode/256", "decode/1024", "json_parse", "crc32", "encode"];

/**
 * Runs a test on the page, which may load nothing else, log nothing and open no dialog.
 * @param {string} name
 * @param {(page: Page) => Promise<void>} body
 */
function onPage(name, body, javaScriptEnabled = true) {
  test(name, async () => {
    const page = await browser.newPage({ javaScriptEnabled, offline: true });
    /** @type {string[]} */
    const events = [];
    page.on("request", (request) => events.push(request.url()));
    // A script whose hash the policy lacks is reported here, with the hash that it needs.
    page.on("console", (message) => events.push(message.text()));
    page.on("pageerror", (error) => events.push(error.message));
    page.on("dialog", (dialog) => events.push(dialog.message()));
    const url = pathToFileURL(file).href;
    await page.goto(url);
    assert.deepEqual(events, [url]);
    await body(page);
    assert.deepEqual(events, [url]);
    await page.close();
  });
}

/** @param {Page} page */
function benchmarks(page) {
  const names = "table.benchmarks tbody:not(.heading) tr:first-child td:first-child";
  return page.locator(`${names}:visible`).allTextContents();
}

onPage("the filter finds a benchmark by its name, even in a fold", async (page) => {
  const search = page.getByRole("searchbox");
  await search.fill("SORT 16");
  assert.deepEqual(await benchmarks(page), ["sort/16"]);
  assert.equal(await page.getByRole("status").textContent(), "1 of 10");
  assert.equal(await page.locator(".heading:visible, .listing:visible").count(), 0);
  await search.fill("");
  assert.deepEqual(await benchmarks(page), LEADING);
});

onPage("the filter finds the rows and the code of a cause", async (page) => {
  await page.getByRole("searchbox").fill("decoder::step");
  assert.deepEqual(await benchmarks(page), LEADING.slice(0, 3));
  assert(await page.getByText("self.word().to_vec()").isVisible());
});

onPage("a verdict and a name narrow the rows together", async (page) => {
  await page.getByLabel("Verdict").selectOption("unchanged");
  assert.deepEqual(await benchmarks(page), ["encode", "sort/8", "sort/16"]);
  await page.getByRole("searchbox").fill("code");
  assert.deepEqual(await benchmarks(page), ["encode"]);
});

onPage("a column sorts by value under each cause, both ways and back", async (page) => {
  const change = page.getByRole("button", { name: "Change" }).first();
  for (const sizes of [
    [1024, 64, 256],
    [256, 64, 1024],
    [64, 256, 1024],
  ]) {
    await change.click();
    const expected = [...sizes.map((size) => `decode/${size}`), ...LEADING.slice(3)];
    assert.deepEqual(await benchmarks(page), expected);
  }
});

onPage("a name that looks like markup stays text", async (page) => {
  await page.getByRole("searchbox").fill(HOSTILE);
  assert.deepEqual(await benchmarks(page), [HOSTILE]);
  assert.equal(await page.locator("img").count(), 0);
});

onPage(
  "without scripts every row can be reached, and no dead control is shown",
  async (page) => {
    assert.equal(await page.locator("input, select, button").count(), 0);
    await page.getByText("2 more benchmarks").click();
    await page.getByText("with the same code").click();
    const folded = ["sieve", HOSTILE, "sort/8", "sort/16"];
    assert.deepEqual(await benchmarks(page), [...LEADING, ...folded]);
  },
  false,
);
