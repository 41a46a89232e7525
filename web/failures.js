// A job's failures and flaky tests. All their names are fetched and one page of them is drawn, so
// that a night on which everything failed is as quick as any other.
import { html, patch } from "./dom.js";
import { jobLink, testLink } from "./links.js";
import { outputRows } from "./output.js";
import { badge, card, count, duration, link, name, quiet } from "./parts.js";

const PAGE_SIZE = 25;

// By the test's verdict in the label's previous job.
const EARLIER = {
  failed: "also failed in", flaky: "was flaky in", passed: "passed in", skipped: "was skipped in",
  not_run: "did not run in",
};

function drawSummary({ test, code, worker, seconds, attempts, previous, passed_on }) {
  const isFlaky = passed_on !== undefined;
  const facts = [
    previous && `${EARLIER[previous.verdict]} job ${previous.job}`,
    worker,
    duration(seconds),
    isFlaky ? `passed at attempt ${attempts}` : attempts > 1 && `${attempts} attempts`,
    isFlaky && passed_on !== worker && `on ${passed_on}`,
  ];
  return [
    badge(code || "FAIL", isFlaky ? "warn" : "bad"),
    !isFlaky && previous && previous.verdict !== "failed" && badge("new", "warn"),
    name(test),
    html("span", { class: "quiet facts" }, facts.filter(Boolean).join(" · ")),
  ];
}

const drawFooter = (job, { test, previous }) => html("p", { class: "row footer" },
  link(testLink(job, test), "This test in other jobs"),
  previous && link(jobLink(previous.job), `Job ${previous.job}`));

function listCard(visit, job, id, title) {
  let failures = [];
  let first = 0;

  const search = html("input",
    { type: "search", placeholder: "Test or worker", "aria-label": `Search: ${title}` });
  const range = html("span", { class: "quiet" });
  const back = html("button", { "aria-label": "Previous page", hidden: true }, "‹");
  const forward = html("button", { "aria-label": "Next page", hidden: true }, "›");
  const list = html("div", {}, quiet("Loading…"));
  const drawRow = outputRows(visit, draw);

  function draw() {
    const wanted = search.value.toLowerCase();
    const matches = !wanted ? failures : failures.filter(({ test, worker }) =>
      test.toLowerCase().includes(wanted) || worker.toLowerCase().includes(wanted));
    if (first >= matches.length) first = 0;
    const page = matches.slice(first, first + PAGE_SIZE);
    patch(range, page.length > 0
      && `${count(first + 1)}–${count(first + page.length)} of ${count(matches.length)}`);
    search.hidden = failures.length === 0;
    back.hidden = forward.hidden = matches.length <= PAGE_SIZE;
    back.disabled = first === 0;
    forward.disabled = first + PAGE_SIZE >= matches.length;
    patch(list, page.length === 0 ? quiet(wanted ? "No test matches." : "None.")
      : page.map((each) => drawRow(job, each.id, drawSummary(each), drawFooter(job, each))));
  }

  function turnTo(place) {
    first = place;
    draw();
  }
  search.oninput = () => turnTo(0);
  back.onclick = () => turnTo(first - PAGE_SIZE);
  forward.onclick = () => turnTo(first + PAGE_SIZE);

  function show(all) {
    failures = all;
    draw();
  }
  return { element: card(id, title, list, range, back, forward, search), show };
}

export function failureCards(visit, id) {
  const failed = listCard(visit, id, "failures", "Failures");
  const flaky = listCard(visit, id, "flaky", "Flaky tests");
  flaky.element.hidden = true;
  const nothing = () => ({ failures: [], flaky: [], next: 0 });
  let known = nothing();

  function show() {
    failed.show(known.failures);
    flaky.show(known.flaky);
    flaky.element.hidden = known.flaky.length === 0;
  }

  async function readOn(lists, afterEachPage) {
    for (let more = true; more; afterEachPage?.()) {
      const page = await visit.get(`jobs/${id}/failures`, { after: lists.next });
      lists.failures = lists.failures.concat(page.failures);
      lists.flaky = lists.flaky.concat(page.flaky);
      ({ next: lists.next, more } = page);
    }
    return lists;
  }

  // The coordinator takes back the failures of a sick worker, which only reading anew can show.
  async function refresh(job) {
    const wasEmpty = known.next === 0;
    const hasTooMany = known.failures.length > job.tests.failed;
    await readOn(known, show);
    const isWrong = job.state === "done" ? known.failures.length !== job.tests.failed : hasTooMany;
    if (wasEmpty || !isWrong) return;
    known = await readOn(nothing());
    show();
  }

  return { elements: [failed.element, flaky.element], refresh };
}
