// Uses the page as a person would. `browser.rs` starts it, with a server whose model knows these lines.

import assert from "node:assert/strict";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const { chromium } = require("playwright-core");
const axe = require("axe-core");

const [url, token, request] = process.argv.slice(2);
const MARKUP = `<img src=x onerror="document.title='run'"><script>document.title='run'</script><b>bold</b>`;

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage({ viewport: { width: 1360, height: 700 } });
page.setDefaultTimeout(90_000);
const problems = [];
page.on("pageerror", (error) => problems.push(error.message));

const press = (name) => page.getByRole("button", { name, exact: true }).click();
const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const statuses = () => page.locator(".node").evaluateAll((nodes) => nodes.map((node) => node.dataset.status));

async function type(text, button) {
  await page.locator("#stop").waitFor({ state: "hidden" });
  await page.getByLabel("Message").fill(text);
  await press(button);
}

async function checkAccessibility() {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run());
  assert.deepEqual(violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`)), []);
}

try {
  // Without a token the page asks for one, and the link that the server prints carries it.
  await page.goto(url);
  await page.getByRole("dialog").waitFor();
  await page.goto("about:blank");
  await page.goto(`${url}/#token=${token}`);
  await shows("#figures", "connected");
  assert.ok(!page.url().includes(token));

  await type("How often is a request retried?", "Send");
  await shows(".assistant", "Three times");

  await type(request, "Plan and run");
  await shows(".approval", "Run this plan?");
  await page.locator(".node").nth(4).waitFor();
  assert.deepEqual(await statuses(), Array(5).fill("pending"));
  await press("Approve");

  await shows(".approval .added", "+retries = 5");
  await shows(".node[data-status=running]", /raise/i);
  assert.deepEqual(await statuses(), ["succeeded", "succeeded", "running", "pending", "pending"]);
  await shows("#figures div", "Approvals1");
  await shows("#figures div", "Messages4");
  if (process.env.MIA_TEST_SCREENSHOT) await page.screenshot({ path: process.env.MIA_TEST_SCREENSHOT });
  await checkAccessibility();

  // A reload loses nothing, and shows nothing twice.
  await page.reload();
  await shows(".assistant", "Three times");
  assert.equal(await page.locator(".user, .assistant").count(), 2);
  await press("Allow");
  await shows("#run-status", "succeeded");
  assert.deepEqual(await statuses(), Array(5).fill("succeeded"));

  // Markup stays text in a reply, a call, a diff and a title.
  await page.getByRole("link", { name: "New session" }).click();
  await page.locator(".assistant").waitFor({ state: "detached" });
  await type(`Repeat ${MARKUP}`, "Send");
  await shows(".assistant", MARKUP);
  await type(`Write ${MARKUP}\u202e!`, "Send");
  await shows(".approval .added", `${MARKUP}\\u{202e}!`);
  await shows("#sessions a", "<img src=x");
  await page.getByLabel("Or deny with a reason").fill("not that file");
  await press("Deny");
  await page.locator(".call pre", { hasText: "not that file" }).waitFor({ state: "attached" });
  assert.equal(await page.locator("body :is(b, script, img:not(h1 img))").count(), 0);
  assert.equal(await page.title(), "mia");

  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize({ width: 380, height: 760 });
  await checkAccessibility();
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  assert.deepEqual(problems, []);
} catch (error) {
  console.error(problems, await page.locator("body").innerText());
  throw error;
} finally {
  await browser.close();
}
