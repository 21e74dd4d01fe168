// The vault's pages. It has 60 plain secrets, a hostile one, a session that is awake and a machine that waits.

import assert from "node:assert/strict";

import { given, inChromium, inspect, press, signIn, textOf } from "./visit.mjs";

const VALUE = "a $value with <b>markup</b>\nand a second line";

await inChromium(async (open) => {
  const page = await open();
  /** @param {string} name @param {import("playwright-core").Locator} within */
  const push = (name, within = page.locator("main")) => press(page, within.getByRole("button", { name, exact: true }));
  /** @param {string} name */
  const follow = (name) => press(page, page.getByRole("link", { name, exact: true }));
  /** @param {import("playwright-core").Locator} within */
  const confirm = (within, token = given.token) => within.getByLabel("Your own token").fill(token);
  const reveal = async () => {
    await confirm(page.locator("#reveal"));
    await push("Reveal");
    return page.locator("#value").textContent();
  };

  await page.goto("/vault");
  await signIn(page);
  assert.equal(await page.locator("#secrets li").count(), 50);
  await follow("Next");
  assert.equal(await page.locator("#secrets li").count(), 11);

  await page.getByText("Add a secret").click();
  await page.getByLabel("Name", { exact: true }).fill("STRIPE KEY");
  await page.getByLabel("Tags").fill("env=production");
  await page.getByLabel("Domain").fill("api.shop.test");
  await page.getByLabel("Value").fill(VALUE);
  await push("Store the secret");
  assert.match(await textOf(page, "[role=alert]"), /A secret's name is/);
  assert.equal(await page.getByLabel("Value").inputValue(), "");
  await page.getByLabel("Name", { exact: true }).fill("STRIPE_KEY");
  await page.getByLabel("Value").fill(VALUE);
  await push("Store the secret");
  const stripe = page.url();

  await follow("Rules");
  await page.getByLabel("Action").selectOption("block always");
  await page.getByLabel("Tags").fill("env=production");
  await push("Add the rule");
  await page.getByLabel("Action").selectOption("block models");
  await page.getByLabel("Models that may read").fill("trusted-*, another");
  await push("Add the rule");
  assert.match(await textOf(page, "#rules"), /Always block secrets with env=production[^]*Let only trusted-\* or another read every secret/);
  await inspect(page, "vault-rules");
  const second = page.locator("#rules li").nth(1);
  await second.locator("summary").click();
  await confirm(second);
  await push("Remove the rule", second);
  assert.equal(await page.locator("#rules li").count(), 1);

  await page.goto(stripe);
  assert.doesNotMatch(await page.content(), /second line/);
  await confirm(page.locator("#reveal"), "not the token");
  await push("Reveal");
  assert.match(await textOf(page, "[role=alert]"), /the token that you signed in with/);
  assert.equal(await reveal(), VALUE);
  await inspect(page, "vault-secret");
  await page.getByLabel("Tags").fill("env=dev");
  await push("Save");
  assert.match(await textOf(page, "[role=alert]"), /loosens rule 1/);

  await page.goto("/vault?search=service_0");
  await follow("SERVICE_0_KEY");
  await page.getByLabel("A new value").fill("changed\nin the browser");
  await push("Save");
  await page.getByLabel("Lifetime from now").fill("24");
  await push("Renew");
  assert.match(await textOf(page, "dl"), /until \d+ \w+ 20/);
  await push("Delete");
  await push("Restore");

  await page.goto("/vault?search=service_1_");
  await follow("SERVICE_1_KEY");
  await reveal();
  assert.equal(atob((await page.locator("#exact").textContent()) ?? ""), "a\r\nb\\r\x07");
  await page.getByLabel("A new value").fill("pasted\n");
  await push("Save");

  await page.goto("/vault?search=hostile");
  await follow("HOSTILE");
  assert.equal(await reveal(), `\n${given.markup}!\n`);
  await inspect(page, "vault-hostile");
  await page.goto("/vault");
  await page.getByLabel("Search").fill("st");
  await push("Filter");
  assert.equal(await page.locator("#secrets li").count(), 2);
  await inspect(page, "vault-list");

  await follow("Machines that wait for approval: 1");
  await inspect(page, "vault-access");
  await confirm(page.locator("#machines li", { hasText: given.machine }));
  await push("Approve");
  await page.locator("#sessions summary").click();
  await push("Put to sleep");
  assert.match(await textOf(page), /approved[^]*asleep/);

  await follow("Access log");
  await follow("Older");
  await page.getByLabel("Secret").fill("STRIPE_KEY");
  await push("Check the chain");
  assert.match(await textOf(page), /The chain is intact[^]*person required\s+update[^]*ok\s+dashboard[^]*consent: in person/);
  await inspect(page, "vault-log");
  await page.goto("/vault/log?secret=HOSTILE");
  assert.ok((await textOf(page, "#lines")).includes(`model ${given.markup}`));
});
