// Shows the page that the address names. A page is a function from a visit (api.js), the part of
// the address that its pattern captures, and the parameters, to its title and elements. It gives
// null if they name no page.
import { startVisit, watchCoordinator } from "./api.js";
import { html, patch } from "./dom.js";
import { jobPage } from "./job.js";
import { overviewLink } from "./links.js";
import { overviewPage } from "./overview.js";
import { testPage } from "./test.js";
import { seriesPage } from "./trend.js";

const PAGES = [
  [/^\/?$/, overviewPage],
  [/^\/jobs\/(\d+)$/, jobPage],
  [/^\/jobs\/(\d+)\/test$/, testPage],
  [/^\/series\/(\w+)$/, seriesPage],
];

const main = document.querySelector("main");
const troubles = { coordinator: null, page: null };
let visit;

function showTrouble(kind, cause) {
  troubles[kind] = cause;
  const shown = troubles.coordinator ?? troubles.page;
  const banner = document.getElementById("trouble");
  banner.hidden = !shown;
  patch(banner, shown && `This page is not up to date: ${shown}.`);
}

function showMissing(cause) {
  visit.end();
  showTrouble("page", null);
  main.replaceChildren(html("section", { id: "missing", class: "card stack" },
    html("h1", {}, "Not found"),
    html("p", { class: "message" }, `${cause[0].toUpperCase()}${cause.slice(1)}.`),
    html("p", {}, html("a", { href: overviewLink() }, "See the farm's jobs"))));
}

function navigate() {
  visit?.end();
  visit = startVisit((error) =>
    (error?.status === 404 ? showMissing(error.message) : showTrouble("page", error?.message)));
  showTrouble("page", null);
  const [, path, query] = location.hash.match(/^#?([^?]*)(.*)$/);
  const [pattern, makePage] = PAGES.find(([each]) => each.test(path)) ?? [];
  const page = makePage?.(visit, path.match(pattern)[1], new URLSearchParams(query));
  document.title = page?.title ? `${page.title} · covfarm` : "covfarm";
  patch(document.getElementById("place"), page?.title && `/ ${page.title}`);
  if (page) main.replaceChildren(...page.elements);
  else showMissing("the dashboard has no such page");
}

addEventListener("hashchange", navigate);
navigate();
watchCoordinator((cause) => showTrouble("coordinator", cause));
