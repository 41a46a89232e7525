// What the pages are built from. Text only ever becomes a text node or an attribute, never markup.

function fill(element, { style, ...attributes }, children) {
  Object.assign(element.style, style);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child !== null && child !== false));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// ---- Numbers ----

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
export const share = ({ reached, total }) => (total ? (100 * reached) / total : 0);
export const percent = (part) => `${share(part).toFixed(1)}%`;

export function duration(seconds) {
  if (seconds < 59.95) return `${+seconds.toFixed(seconds < 1 ? 2 : 1)} s`;
  const [units, large, small] = seconds < 3599.5
    ? [Math.round(seconds), "min", "s"] : [Math.round(seconds / 60), "h", "min"];
  const rest = units % 60 ? ` ${String(units % 60).padStart(2, "0")} ${small}` : "";
  return `${Math.floor(units / 60)} ${large}${rest}`;
}

export const moment = (unix) => new Date(unix * 1000).toLocaleString("en-GB", {
  day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit",
});

// node2 comes before node10.
const collator = new Intl.Collator("en", { numeric: true });
export const byName = (items) => [...items].sort((a, b) => collator.compare(a.name, b.name));

// ---- Elements ----

export const name = (text) => html("span", { class: "name", title: text }, text);
export const quiet = (...text) => html("p", { class: "quiet" }, ...text);
export const badge = (text, tone) => html("span", { class: `badge ${tone}` }, text);
export const key = (text, tone) => html("span", { class: `quiet key ${tone}` }, text);
export const notice = (text, tone) => html("p", { class: `notice ${tone}` }, text);

export const tile = (label, value, tone = "") =>
  html("div", { class: `tile ${tone}` },
    html("span", { class: "quiet" }, label), html("b", {}, value));

export const card = (id, title, body, ...controls) =>
  html("section", { id, class: "card" },
    html("div", { class: "row" },
      html("h2", {}, title), html("div", { class: "row last" }, controls)),
    body);

// A column is its heading, a function from a row to its cell, and optionally a class.
export function table(rows, columns, whenEmpty) {
  if (rows.length === 0) return quiet(whenEmpty);
  const line = (tag, content) => html("tr", {},
    columns.map((column) => html(tag, { class: column[2] ?? "" }, content(column))));
  return html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, line("th", ([heading]) => heading)),
    html("tbody", {}, rows.map((row) => line("td", ([, cell]) => cell(row))))));
}

// An element that is drawn again only when its data has changed, so that a selection in it lasts,
// and that keeps its place when it is.
export function view(draw) {
  const element = html("div", { class: "stack" }, quiet("Loading…"));
  let shown;
  const show = (data) => {
    const text = JSON.stringify(data);
    if (text === shown) return;
    shown = text;
    const scrolled = element.querySelector(".scroll")?.scrollTop ?? 0;
    element.replaceChildren(...[draw(data)].flat().filter(Boolean));
    element.querySelector(".scroll")?.scrollTo(0, scrolled);
  };
  return { element, show };
}

// ---- Jobs ----

export const testsDone = ({ tests }) => tests.passed + tests.failed + tests.skipped;

const ENDINGS = [["passed", "good"], ["tests failed", "bad"], ["did not start", "warn"]];

export function jobBadge(job) {
  if (job.state === "done") return badge(...(ENDINGS[job.exit_code] ?? ["incomplete", "warn"]));
  return job.waiting_for ? badge("waiting", "warn") : badge(job.state, "busy");
}

export function progressBar(job) {
  const { total, passed, failed, skipped, running } = job.tests;
  const parts = [[passed, "good"], [failed, "bad"], [skipped, "idle"], [running, "busy"]];
  const label = `${count(testsDone(job))} of ${counted(total, "test")} done`;
  return html("div", { class: "bar", role: "img", title: label, "aria-label": label },
    parts.filter(([tests]) => tests > 0).map(([tests, tone]) =>
      html("i", { class: tone, style: { width: `${(100 * tests) / total}%` } })));
}
