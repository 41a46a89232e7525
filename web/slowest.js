// A job's slowest tests. Its search is also the way to the page of any other test.
import { html } from "./dom.js";
import { testLink } from "./links.js";
import { card, count, duration, link, name, quiet, table, view, wordBadge } from "./parts.js";

const TESTS_SHOWN = 20;

// `follow` is that of job.js.
export function slowestCard(visit, job, follow) {
  const list = view(({ tests, matches, matching }) => [
    table(tests, ({ test }) => test, [
      ["Test", ({ test }) => link(testLink(job, test), name(test)), "wide"],
      ["Verdict", ({ verdict }) => wordBadge(verdict)],
      ["Time", ({ seconds }) => duration(seconds), "number"],
    ], matching ? "No finished test matches." : "No test has finished."),
    matches > tests.length && quiet(`The slowest ${count(tests.length)} of ${count(matches)}.`),
  ]);
  const search = html("input",
    { type: "search", placeholder: "Any test", "aria-label": "Search the tests" });

  let edits = 0;
  const wake = follow(async () => {
    const matching = search.value;
    const found = await visit.get(`jobs/${job}/tests`, { count: TESTS_SHOWN, matching });
    if (matching === search.value) list.show({ ...found, matching });
  }, () => edits);
  search.oninput = () => {
    edits++;
    list.clear();
    wake();
  };

  return { element: card("slowest", "Slowest tests", list.element, search) };
}
