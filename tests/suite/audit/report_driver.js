// Uses the report as a reviewer would, and leaves what it saw in an output element for `report.rs`.

/** @param {string} selector */
function find(selector) {
  return /** @type {HTMLInputElement} */ (document.querySelector(selector));
}

function shown() {
  return document.querySelectorAll("#list details").length;
}

/** @param {string} name @param {string} value */
function enter(name, value) {
  const field = find(`[name=${name}]`);
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  return shown();
}

/** @param {string} selector */
function press(selector) {
  find(selector).click();
  return shown();
}

/** @param {string} selector @returns {Promise<number>} */
function follow(selector) {
  return new Promise((resolve) => {
    addEventListener("hashchange", () => resolve(shown()), { once: true });
    find(selector).click();
  });
}

/** @type {Record<string, unknown>} */
const seen = {};
seen.first_page = shown();
seen.second_page = press("#more");
seen.searched = enter("search", "DENIED api_keys");
seen.nothing_found = enter("search", "no such words");
seen.cleared = press("[type=reset]");
enter("principal", "catalog-bot");
seen.refused_of_principal = enter("status", "unknown_column");
seen.heat_cell = await follow('.heat a[href$="bot&table=users"]');
seen.principal_menu = find("[name=principal]").value;
seen.alert = await follow(".probing > a");

const bar = ".bars a:nth-last-child(2)";
await follow(bar);
const [answered, refused] = find(bar).title.split(": ")[1].split(", ").map((part) => Number.parseInt(part, 10));
seen.bar_agrees = Number.parseInt(find("#count").textContent ?? "", 10) === answered + refused;

press("[type=reset]");
seen.markup_found = enter("search", "<img");
for (const details of document.querySelectorAll("details")) details.open = true;
seen.images = document.images.length;
seen.overflows = document.documentElement.scrollWidth > innerWidth;
document.body.appendChild(document.createElement("output")).append(JSON.stringify(seen));

export {};
