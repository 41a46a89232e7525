// A job's failures. All their names are fetched, one page of them is drawn, and an output is
// fetched when it is opened, so that a night on which everything failed is as quick as any other.
import { get } from "./api.js";
import { badge, card, count, duration, html, name, quiet } from "./parts.js";

const PAGE_SIZE = 25;
const TERMINAL_ESCAPES = /\x1b\[[0-?]*[ -/]*[@-~]/g;

function drawFailure(job, { id, test, code, worker, seconds, attempts }) {
  const output = html("pre", {}, "Loading…");
  const facts = [worker, duration(seconds), attempts > 1 && `${attempts} attempts`];
  const row = html("details", {},
    html("summary", {}, badge(code, "bad"), name(test),
      html("span", { class: "quiet" }, facts.filter(Boolean).join(" · "))),
    output);
  row.ontoggle = async () => {
    if (!row.open) return;
    output.textContent = await get(`jobs/${job}/failures/${id}`).then(
      (failure) => failure.output.replace(TERMINAL_ESCAPES, "") || "(It printed nothing.)",
      (error) => `The output cannot be shown: ${error.message}.`);
  };
  return row;
}

export function failuresCard(job, signal) {
  const failures = [];
  let cursor = 0;
  let first = 0;
  let rows = new Map(); // from each failure on the page to its element

  const search = html("input",
    { type: "search", placeholder: "Test or worker", "aria-label": "Search the failures" });
  const range = html("span", { class: "quiet" });
  const back = html("button", { "aria-label": "Previous page" }, "‹");
  const forward = html("button", { "aria-label": "Next page" }, "›");
  const list = html("div", {}, quiet("Loading…"));

  function draw() {
    const wanted = search.value.toLowerCase();
    const matches = !wanted ? failures : failures.filter(({ test, worker }) =>
      test.toLowerCase().includes(wanted) || worker.toLowerCase().includes(wanted));
    const page = matches.slice(first, first + PAGE_SIZE);
    range.textContent = `${count(first + 1)}–${count(first + page.length)} of ${count(matches.length)}`;
    range.hidden = page.length === 0;
    search.hidden = failures.length === 0;
    back.hidden = forward.hidden = matches.length <= PAGE_SIZE;
    back.disabled = first === 0;
    forward.disabled = first + PAGE_SIZE >= matches.length;

    if (page.length > 0 && page.length === rows.size && page.every((each) => rows.has(each))) return;
    rows = new Map(page.map((each) => [each, rows.get(each) ?? drawFailure(job, each)]));
    list.replaceChildren(...rows.values());
    if (page.length === 0) list.append(quiet(wanted ? "No failure matches." : "None."));
  }

  function turnTo(place) {
    first = place;
    draw();
  }
  search.oninput = () => turnTo(0);
  back.onclick = () => turnTo(first - PAGE_SIZE);
  forward.onclick = () => turnTo(first + PAGE_SIZE);

  async function refresh() {
    for (let more = true; more && !signal.aborted; ) {
      const page = await get(`jobs/${job}/failures?after=${cursor}`);
      for (const failure of page.failures) failures.push(failure);
      ({ next: cursor, more } = page);
      draw();
    }
  }

  return { element: card("failures", "Failures", list, range, back, forward, search), refresh };
}
