// The words, numbers and small elements that several pages have.
import { html, patch } from "./dom.js";

// ---- Numbers ----

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
export const share = ({ reached, total }) => (total ? (100 * reached) / total : 0);
export const percent = (part, digits = 1) => `${share(part).toFixed(digits)}%`;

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

export const shortCommit = (commit) => commit?.slice(0, 12);

// ---- Elements ----

export const name = (text) => html("span", { class: "name" }, text);
export const link = (href, ...text) => html("a", { href }, text);
export const quiet = (...text) => html("p", { class: "quiet message" }, text);
export const badge = (text, tone) => html("span", { class: `badge ${tone}` }, text);
export const legend = (text, tone) => html("span", { class: `quiet legend ${tone}` }, text);
export const notice = (key, text, tone) => html("p", { key, class: `notice message ${tone}` }, text);

export const tile = (label, value, tone = "") =>
  html("div", { key: label, class: `tile ${tone}` },
    html("span", { class: "quiet" }, label), html("b", {}, value));

export const card = (id, title, body, ...controls) =>
  html("section", { id, class: "card" },
    html("div", { class: "row" },
      html("h2", {}, title), html("div", { class: "row last" }, controls)),
    body);

// A column is its heading, a function from a row to its cell, and optionally a class.
export function table(rows, keyOf, columns, whenEmpty) {
  if (rows.length === 0) return quiet(whenEmpty);
  const line = (tag, key, content) => html("tr", { key },
    columns.map((column) => html(tag, { class: column[2] }, content(column))));
  return html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, line("th", "", ([heading]) => heading)),
    html("tbody", {}, rows.map((row) => line("td", keyOf(row), ([, cell]) => cell(row))))));
}

// An element that follows some data. `clear` takes away what is no longer true.
export function view(draw, attributes = { class: "stack" }) {
  const element = html("div", attributes);
  let shown;
  function clear() {
    shown = undefined;
    patch(element, quiet("Loading…"));
  }
  function show(data) {
    const text = JSON.stringify(data);
    if (text !== shown) patch(element, draw(data));
    shown = text;
  }
  clear();
  return { element, show, clear };
}

// ---- Jobs and tests ----

// The words are the API's, which are those of `covfarm status`.
const TONES = {
  passed: "good", failed: "bad", flaky: "warn", skipped: "idle", not_run: "warn",
  refused: "warn", incomplete: "warn",
};

export const toneOf = (word) => TONES[word] ?? "busy";
export const wordBadge = (word) => badge(word.replace("_", " "), toneOf(word));

export const jobBadges = (job) =>
  [wordBadge(job.outcome ?? job.state), job.waiting_for && [" ", badge("waiting", "warn")]];

export const testsDone = ({ tests }) => tests.passed + tests.failed + tests.skipped;

// Every count of a job's tests that the pages show, in order. Those that are `inBar` do not
// overlap. One that is not shown `always` is left out while it is 0.
export function testCounts(job) {
  const { total, passed, failed, skipped, running } = job.tests;
  const left = total - testsDone(job);
  const open = job.state !== "done";
  return [
    { label: "Passed", tests: passed, tone: "good", inBar: true, always: true },
    { label: "Failed", tests: failed, tone: "bad", inBar: true, always: true },
    { label: "Flaky", tests: job.flaky, tone: "warn" },
    { label: "Reused", tests: job.tests.reused, tone: "idle" },
    { label: "Skipped", tests: skipped, tone: "idle", inBar: true, always: true },
    { label: "Not run", tests: open ? 0 : left, tone: "warn" },
    { label: "Running", tests: running, tone: "busy", inBar: true, always: open },
    { label: "Queued", tests: open ? Math.max(left - running, 0) : 0, always: open },
  ].filter(({ tests, always }) => always || tests > 0);
}

export function progressBar(job) {
  const { total } = job.tests;
  const label = `${count(testsDone(job))} of ${counted(total, "test")} done`;
  return html("div", { class: "bar", role: "img", title: label, "aria-label": label },
    testCounts(job).filter(({ inBar, tests }) => inBar && tests > 0).map(({ tests, tone }) =>
      html("i", { class: tone, style: { width: `${(100 * tests) / total}%` } })));
}
