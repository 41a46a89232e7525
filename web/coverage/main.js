// Chooses the page from what follows the "#" of the address.
//
// A page has a `title` and an `element`. It may have `show(place)`, which is called once it is in the
// document; `takes(place)`, if it can show another place too; `focus()`; and `hearKey(event)`.
"use strict";

const holder = document.getElementById("page");
let shownPage = null;
let visits = 0;

const VIEWS = [
  { name: "patch", title: "Patch", make: patchPage, exists: () => job.has_patch || job.has_comparison || farmJob },
  { name: "comparison", title: "Compare", make: comparisonPage, exists: () => job.has_comparison || farmJob },
  { name: "files", title: "Files", make: folderPage, exists: () => true },
  { name: "never-ran", title: "Never ran", make: neverRunPage, exists: () => true },
  { name: "tests", title: "Tests", make: testsPage, exists: () => job.test_count > 0 },
];

// The name of the view that a place belongs to, and the function that makes its page.
function routeOf(place) {
  if ("file" in place) return ["files", filePage];
  if ("folder" in place) return ["files", folderPage];
  if ("test" in place) return ["tests", testPage];
  const usual = (job.has_patch && "patch") || (job.has_comparison && "comparison") || "files";
  const named = (name) => VIEWS.find((view) => view.name === name && view.exists());
  const view = named(place.view) ?? named(usual);
  return [view.name, view.make];
}

function focusPage() {
  if (shownPage?.focus) shownPage.focus();
  else holder.focus({ preventScroll: true });
}

async function visit() {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const number = ++visits;
  if (shownPage?.takes?.(place)) {
    holder.removeAttribute("aria-busy");
    return shownPage.show(place);
  }
  const [view, make] = routeOf(place);
  const scrolled = history.state?.scrolled ?? 0;
  for (const tab of document.querySelectorAll("#views a")) tab.setAttribute("aria-current", tab.dataset.view === view);
  holder.setAttribute("aria-busy", "true");
  const page = await Promise.resolve(place).then(make)
    .catch((error) => ({ title: "Coverage", element: column(failure(error)) }));
  if (number !== visits) return undefined;
  shownPage = page;
  document.title = `${page.title} · covfarm`;
  fill(holder, page.element).removeAttribute("aria-busy");
  holder.scrollTop = scrolled;
  page.show?.(place);
  return document.activeElement.closest("#search") ? undefined : focusPage();
}

function hearKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select")) return;
  if (event.key === "/") document.querySelector("#search input").select();
  else if (!shownPage?.hearKey?.(event)) return;
  event.preventDefault();
}

async function start() {
  if (farmJob) document.getElementById("home").href = `../../../#/jobs/${farmJob}`;
  fill(holder, column(remark("Loading…")));
  await openJob();
  const views = VIEWS.filter((view) => view.exists());
  fill(document.getElementById("views"), views.toSorted((a, b) => (b.name === "files") - (a.name === "files"))
    .map(({ name, title }) => html("a", { href: address({ view: name }), "data-view": name }, title)));
  startSearch();
  addEventListener("hashchange", visit);
  addEventListener("keydown", hearKey);
  // Back then returns to the place that the reader left.
  addEventListener("click", ({ target }) => target.closest("a") && history.replaceState({ scrolled: holder.scrollTop }, ""));
  await visit();
}

start().catch((error) => fill(holder, column(failure(error))));
