// Shows the page that the address names: #/ or #/jobs/ID. A page is its elements and its feeds,
// each of which fetches and draws one part, and returns true once that can no longer change.
import { poll } from "./api.js";
import { jobPage } from "./job.js";
import { overviewPage } from "./overview.js";

let visit = new AbortController();

function showTroubles(troubles) {
  const banner = document.getElementById("trouble");
  const cause = troubles.find(Boolean);
  banner.hidden = !cause;
  banner.textContent = cause ? `This page is not up to date: ${cause}.` : "";
}

function navigate() {
  visit.abort();
  visit = new AbortController();
  const job = location.hash.match(/^#\/jobs\/(\d+)$/)?.[1];
  const page = job ? jobPage(job, visit.signal) : overviewPage();
  document.title = job ? `Job ${job} · covfarm` : "covfarm";
  document.getElementById("place").textContent = job ? `/ job ${job}` : "";
  document.querySelector("main").replaceChildren(...page.elements);

  const troubles = [];
  showTroubles(troubles);
  page.feeds.forEach((feed, i) => poll(feed, visit.signal, (trouble) => {
    troubles[i] = trouble;
    showTroubles(troubles);
  }));
}

addEventListener("hashchange", navigate);
navigate();
