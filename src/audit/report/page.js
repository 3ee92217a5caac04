// The list of calls. Its filters live in the address after `#`, so that any link on the page can set them and the
// back button undoes them. Text from the log only ever becomes text nodes.

/**
 * @typedef {object} Call
 * @property {number} time In milliseconds.
 * @property {number} seq
 * @property {string} folder
 * @property {string} principal
 * @property {string} role
 * @property {string} client
 * @property {string} database
 * @property {string} tool
 * @property {string} text
 * @property {string} sent
 * @property {string} fingerprint
 * @property {string} status
 * @property {string} code
 * @property {string} reason
 * @property {string[]} tables
 * @property {string[]} columns
 * @property {number} rows
 * @property {string} duration
 */

const PAGE = 50;

/** @type {Call[]} */
const calls = JSON.parse(byId("data").textContent ?? "");
const form = /** @type {HTMLFormElement} */ (byId("filters"));
const fields = /** @type {NodeListOf<HTMLInputElement | HTMLSelectElement>} */ (form.querySelectorAll("[name]"));

/** @type {Record<string, (call: Call, value: string) => boolean>} */
const tests = {
  search: (call, value) => {
    const parts = [call.text, call.principal, call.client, call.tool, call.code, call.reason, ...call.tables, ...call.columns];
    const text = parts.join("\n").toLowerCase();
    return value.toLowerCase().split(/\s+/).every((word) => text.includes(word));
  },
  principal: (call, value) => call.principal === value,
  table: (call, value) => call.tables.includes(value),
  status: (call, value) => call.status === value || call.code === value,
  database: (call, value) => call.database === value,
  fingerprint: (call, value) => call.fingerprint === value,
  since: (call, value) => call.time >= Date.parse(value),
  until: (call, value) => call.time < Date.parse(value),
  last: (call, value) => call.time <= Date.parse(value),
};

let filters = new URLSearchParams();
/** @type {Call[]} */
let matches = [];

offer("principal", calls.map((call) => call.principal));
offer("table", calls.flatMap((call) => call.tables));
offer("status", calls.map((call) => call.code));
form.addEventListener("input", () => {
  for (const field of fields) filters.set(field.name, field.value);
  keepInAddress();
});
form.addEventListener("reset", () => {
  filters = new URLSearchParams();
  keepInAddress();
});
form.addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", showMore);
addEventListener("hashchange", readAddress);
// A link to the filters that are set already changes no address.
addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.closest("a")?.hash === location.hash) readAddress();
});
showMatches();
readAddress();

function readAddress() {
  const isSection = /^#[a-z]+$/.test(location.hash);
  if (isSection) return;
  filters = new URLSearchParams(location.hash.slice(1));
  for (const field of fields) {
    const value = filters.get(field.name) ?? "";
    offer(field.name, [value]);
    field.value = value;
  }
  showMatches();
  if (location.hash) byId("calls").scrollIntoView();
}

function keepInAddress() {
  filters = new URLSearchParams(conditions());
  history.replaceState(null, "", `#${filters}`);
  showMatches();
}

/** @returns {[string, string][]} */
function conditions() {
  return [...filters].filter(([name, value]) => value && Object.hasOwn(tests, name));
}

function showMatches() {
  const wanted = conditions();
  matches = calls.filter((call) => wanted.every(([name, value]) => tests[name](call, value)));
  byId("count").textContent = `${matches.length.toLocaleString("en")} of ${calls.length.toLocaleString("en")} listed, newest first`;
  byId("conditions").replaceChildren(...wanted.filter(([name]) => !form.elements.namedItem(name)).map(chip));
  byId("list").replaceChildren();
  showMore();
  if (matches.length === 0) byId("list").append(element("p", "quiet", "No listed call matches."));
}

function showMore() {
  const list = byId("list");
  list.append(...matches.slice(list.childElementCount, list.childElementCount + PAGE).map(row));
  byId("more").hidden = list.childElementCount >= matches.length;
}

/** A condition that the form has no field for. @param {[string, string]} condition */
function chip([name, value]) {
  const button = element("button", "", `${name === "last" ? "until" : name} ${value} ×`);
  button.addEventListener("click", () => {
    filters.delete(name);
    keepInAddress();
  });
  return button;
}

/** @param {Call} call */
function row(call) {
  const summary = element(
    "summary",
    "call",
    element("time", "", new Date(call.time).toISOString().slice(0, 19).replace("T", " ")),
    element("span", "", call.principal),
    element("span", call.status, call.code || call.status),
    element("span", "number", call.code ? "" : call.rows.toLocaleString("en")),
    element("code", "", call.text),
  );
  const facts = Object.entries({
    Received: call.text,
    Sent: call.sent,
    "True reason": call.reason,
    Tables: call.tables.join(", "),
    Columns: call.columns.join(", "),
    Result: call.status === "unfinished" ? "no outcome on record" : `${call.code || `rows: ${call.rows}`}, in ${call.duration}`,
    Caller: `${call.principal}, as ${call.role}${call.client && `, through ${call.client}`}`,
    Tool: `${call.tool}${call.database && ` on ${call.database}`}`,
    Record: `${call.seq}${call.folder && ` in ${call.folder}`}`,
  });
  const terms = facts
    .filter(([, value]) => value)
    .flatMap(([name, value]) => [element("dt", "", name), element("dd", "", element("code", "", value))]);
  return element("details", "", summary, element("dl", "", ...terms));
}

/** Adds the choices that a menu lacks. @param {string} name @param {string[]} values */
function offer(name, values) {
  const menu = form.elements.namedItem(name);
  if (!(menu instanceof HTMLSelectElement)) return;
  const known = new Set([...menu.options].map((option) => option.value));
  const added = [...new Set(values)].filter((value) => !known.has(value)).sort();
  menu.append(...added.map((value) => new Option(value, value)));
}

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
