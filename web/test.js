// One test: its verdict and its time in each job of a label.
import { html, patch } from "./dom.js";
import { coverageLink, hasBundle, jobLink, overviewLink } from "./links.js";
import { outputRows } from "./output.js";
import {
  card, count, duration, legend, link, moment, name, quiet, shortCommit, table, tile, toneOf, view,
  wordBadge,
} from "./parts.js";
import { drawPlot } from "./plot.js";

const PLOTTED_VERDICTS = ["passed", "flaky", "failed"];

const verdictOf = ({ job, result }) => result?.verdict ?? (job.state === "done" ? "not_run" : "pending");
const hasRun = (run) => PLOTTED_VERDICTS.includes(verdictOf(run));

const drawHeading = ({ job, test }) => html("div", { class: "heading" },
  html("div", { class: "row" }, html("h1", {}, "Test"), name(test),
    hasBundle(job)
      && html("a", { id: "coverage", class: "button last", href: coverageLink(job.id, { test }) },
        "Browse its coverage")),
  quiet("In ", link(jobLink(job.id), `job ${job.id}`), " and the other jobs ",
    job.label === null ? "of its suite"
      : ["with the label ", link(overviewLink({ label: job.label }), job.label)]));

function drawTiles(runs) {
  const times = runs.filter(hasRun).map(({ result }) => result.seconds).sort((a, b) => a - b);
  const middle = (times.length - 1) / 2;
  return [
    tile("Jobs", count(runs.length)),
    PLOTTED_VERDICTS.map((verdict) => {
      const jobs = runs.filter((run) => verdictOf(run) === verdict).length;
      return tile(verdict[0].toUpperCase() + verdict.slice(1), count(jobs), jobs ? toneOf(verdict) : "");
    }),
    times.length > 0
      && tile("Median time", duration((times[Math.floor(middle)] + times[Math.ceil(middle)]) / 2)),
  ];
}

function drawTimes(runs) {
  const ran = runs.filter(hasRun).reverse();
  if (ran.length === 0) return quiet("It has not run in any of these jobs.");
  const dots = ran.map(({ job, result }) => ({
    job: job.id,
    value: result.seconds,
    tone: toneOf(result.verdict),
    href: jobLink(job.id),
    title: `Job ${job.id}: ${result.verdict} in ${duration(result.seconds)}`,
  }));
  return drawPlot({
    times: ran.map(({ job }) => job.submitted), curves: [{ tone: "idle", dots }],
    format: (seconds) => `${count(seconds)} s`, finest: 0.01, fromZero: true,
  });
}

const drawRuns = ({ runs, test }) => table(runs, ({ job }) => job.id, [
  ["Job", ({ job }) => link(jobLink(job.id), `#${job.id}`), "word"],
  ["Verdict", (run) => wordBadge(verdictOf(run))],
  ["Time", ({ result }) => result && duration(result.seconds), "number"],
  ["Attempts", ({ result }) => result && (result.reused ? "reused" : count(result.attempts)), "number"],
  ["Worker", ({ result }) => result && name(result.worker), "wide"],
  ["Commit", ({ job }) => job.commit && name(shortCommit(job.commit)), "number"],
  ["Submitted", ({ job }) => moment(job.submitted), "number"],
  ["Coverage", ({ job }) => hasBundle(job) && link(coverageLink(job.id, { test }), "Browse"), "number"],
], "None of these jobs has a test of this name.");

export function testPage(visit, id, parameters) {
  const test = parameters.get("name");
  if (!test) return null;
  const heading = view(drawHeading);
  const tiles = view(drawTiles, { class: "tiles" });
  const times = view(drawTimes);
  const list = view(drawRuns);
  const outputs = html("div", {}, quiet("Loading…"));
  const older = html("button", { hidden: true }, "Look at older jobs");
  const pages = []; // of the history, the latest first
  let pagesWanted = 1;
  let drawnFor;

  const drawOutput = outputRows(visit, draw);
  function draw() {
    const runs = pages.flatMap((page) => page.runs);
    tiles.show(runs);
    times.show(runs);
    list.show({ runs, test });
    older.hidden = pages.at(-1).next === null;
    const failed = runs.filter((run) => ["failed", "flaky"].includes(verdictOf(run)));
    patch(outputs, failed.length === 0 ? quiet("None.") : failed.map(({ job, result }) =>
      drawOutput(job.id, result.id, [wordBadge(result.verdict), name(`Job ${job.id}`),
        html("span", { class: "quiet facts" }, moment(job.submitted))])));
  }

  // The history is slow to read, so it is read again only while it can change.
  const refresh = visit.feed(async () => {
    const job = await visit.get(`jobs/${id}`);
    heading.show({ job, test });
    const isPending = pages[0]?.runs.some((run) => verdictOf(run) === "pending");
    const isStale = isPending || job.state !== drawnFor;
    const read = isStale ? [] : [...pages];
    const lacksThisJob = () => job.state === "done" && read.at(-1).next > job.id;
    while (read.at(-1)?.next !== null && (read.length < pagesWanted || lacksThisJob())) {
      read.push(await visit.get(`jobs/${id}/history`, { test, before: read.at(-1)?.next }));
    }
    pages.splice(0, Infinity, ...read);
    drawnFor = job.state;
    draw();
    return job.state === "done";
  });
  older.onclick = () => {
    pagesWanted = pages.length + 1;
    refresh();
  };

  return {
    title: `job ${id} / test`,
    elements: [
      heading.element,
      tiles.element,
      card("times", "Time in each job", times.element,
        PLOTTED_VERDICTS.map((verdict) => legend(verdict, toneOf(verdict)))),
      card("runs", "Jobs", list.element, older),
      card("outputs", "Output of failed attempts", outputs),
    ],
  };
}
