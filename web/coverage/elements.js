// What the pages are built from. Text only ever becomes a text node or an attribute, never markup.
"use strict";

// An attribute whose name starts with "on" is a listener. One that is false or null is left out.
function html(tag, { style, ...attributes } = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element.style, style);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) if (child) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

// ---- Numbers ----

const numberFormat = new Intl.NumberFormat("en");
const shortFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const count = (number) => numberFormat.format(number);
const shortCount = (number) => (number < 1000 ? String(number) : shortFormat.format(number));
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

// A share is [covered, count].
const ratio = ([covered, total]) => (total ? covered / total : -1);
const shareOf = ({ covered, count: total }) => [covered, total];

// Only everything is 100%, and only nothing is 0%.
function percent([covered, total]) {
  if (total === 0) return "–";
  const value = (100 * covered) / total;
  return `${(covered > 0 && covered < total ? Math.min(Math.max(value, 0.1), 99.9) : value).toFixed(1)}%`;
}

function toneOf(share) {
  if (ratio(share) >= 0.8) return "good";
  return ratio(share) >= 0.5 ? "warn" : "bad";
}

// ---- Addresses ----

const address = (place) => `#${Object.entries(place)
  .filter(([, value]) => value !== undefined && value !== null)
  .map(([key, value]) => `${key}=${encodeURIComponent(value).replaceAll("%2F", "/")}`).join("&")}`;

const link = (place, ...content) => html("a", { href: address(place) }, content);

// ---- Small parts ----

const code = (text) => html("span", { class: "code" }, text);
const aside = (...text) => html("span", { class: "aside" }, text);
const remark = (...text) => html("p", { class: "aside" }, text);
const tag = (text, tone) => html("span", { class: `tag ${tone}` }, text);
const alertBox = (tone, ...text) => html("div", { class: `alert ${tone}` }, text);
const button = (label, onclick, more = {}) => html("button", { type: "button", onclick, ...more }, label);
const failure = (error) => html("div", { class: "alert bad", role: "alert" }, error.message);

const meter = (share) => html("span", { class: `meter ${toneOf(share)}`, "aria-hidden": "true" },
  html("i", { style: { width: `${100 * Math.max(ratio(share), 0)}%` } }));

const fraction = ([covered, total]) => `${count(covered)} / ${count(total)}`;

const figure = (label, value, detail, tone = "") => html("div", { class: `figure ${tone}` },
  aside(label), html("strong", {}, value), detail);

const shareFigure = (label, share) =>
  figure(label, percent(share), [meter(share), aside(fraction(share))]);

const box = (id, title, body, ...controls) => html("section", { id, class: "box" },
  html("div", { class: "heading" }, html("h2", {}, title), controls), body);

const noteBoxes = (notes) => notes.map(({ words, names }) => alertBox("warn",
  names.length === 0 ? `${words}.` : html("details", {},
    html("summary", {}, `${words} (${count(names.length)})`),
    names.map((name) => html("div", {}, code(name))))));

// An element that says "Loading…" until `make` has given its content.
function later(make) {
  const element = html("div", { "aria-busy": "true" }, remark("Loading…"));
  make().catch(failure).then((content) => fill(element, content).removeAttribute("aria-busy"));
  return element;
}

// Draws the first `step` items into `holder`, and returns a button that draws more each time.
function showInSteps(holder, items, draw, step) {
  let shown = 0;
  const more = button("", () => showMore(5 * step), { class: "more" });
  function showMore(number) {
    holder.append(...items.slice(shown, shown + number).map(draw));
    shown += number;
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${count(items.length - shown)} left)`;
  }
  holder.replaceChildren();
  showMore(step);
  return more;
}

function longList(items, draw, step) {
  const list = html("ul", { class: "plain" });
  return [list, showInSteps(list, items, (item) => html("li", {}, draw(item)), step)];
}

// ---- Tables ----

const collator = new Intl.Collator("en", { numeric: true });

// A column has a `title`, a `cell` for a row, and may have a `class`. With a `key` for a row it can
// be sorted, at first from the largest if it has `descends`. `order` is { title, descends }, and is
// kept up to date. `arrange` gets the function that compares two rows, and gives the rows to show.
function sortedTable(columns, order, arrange, step = 50) {
  const body = html("tbody");
  const footer = html("div");
  const headings = columns.map((column) => html("th", { class: column.class ?? null, scope: "col" },
    column.key ? button(column.title, () => sortBy(column)) : column.title));
  const drawRow = (row) => html("tr", {},
    columns.map((column) => html("td", { class: column.class ?? null }, column.cell(row))));

  function sortBy({ title, descends = false }) {
    Object.assign(order, { title, descends: order.title === title ? !order.descends : descends });
    draw();
  }
  function draw() {
    const place = Math.max(columns.findIndex(({ title }) => title === order.title), 0);
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[place].setAttribute("aria-sort", order.descends ? "descending" : "ascending");
    const rows = arrange((first, second) => {
      const [a, b] = [first, second].map(columns[place].key);
      return (typeof a === "string" ? collator.compare(a, b) : a - b) * (order.descends ? -1 : 1);
    });
    fill(footer, rows.length ? showInSteps(body, rows, drawRow, step) : remark("There is none."));
    if (rows.length === 0) body.replaceChildren();
  }
  draw();
  const table = html("table", { class: "grid" }, html("thead", {}, html("tr", {}, headings)), body);
  return { element: html("div", {}, table, footer), draw };
}

const listTable = (rows, columns, order, step) =>
  sortedTable(columns, order, (compare) => rows.toSorted(compare), step).element;

const numberColumn = (title, key, kind = "") =>
  ({ title, key, descends: true, class: `numeric ${kind}`, cell: (row) => count(key(row)) });

// ---- Pages ----

// A page that scrolls as a whole.
const column = (...content) => html("div", { class: "column" }, incompleteBox(), content);
