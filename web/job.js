// One job: its progress, its workers, what went wrong and what it left.
import { html } from "./dom.js";
import { failureCards } from "./failures.js";
import { artifactLink, coverageLink, hasBundle, overviewLink } from "./links.js";
import {
  badge, card, count, duration, jobBadges, legend, link, moment, name, notice, percent, progressBar,
  quiet, shortCommit, table, testCounts, testsDone, tile, view,
} from "./parts.js";
import { slowestCard } from "./slowest.js";
import { drawTimeline } from "./timeline.js";
import { jobTrendCard } from "./trend.js";

const SEVERITY_TONES = { loss: "bad", warning: "warn", note: "busy" };
const STAGE_SECONDS = 5;

const drawTiles = (job) => html("div", { class: "tiles" },
  testCounts(job).map(({ label, tests, tone }) => tile(label, count(tests), tests ? tone : "")),
  tile("Time", duration(job.seconds)),
  job.seconds_left !== null && tile("Left, about", duration(job.seconds_left)),
  job.lines && tile("Lines covered", percent(job.lines)),
  !job.lines && job.reach && [
    tile("Functions reached", percent(job.reach.functions)),
    tile("Counters reached", percent(job.reach.counters)),
  ]);

const drawProgress = (job) => [
  progressBar(job),
  job.waiting_for && notice("waiting", `Waiting: ${job.waiting_for}`, "warn"),
  job.ended_early && notice("ended", `Ended early: ${job.ended_early}`, "warn"),
  drawTiles(job),
];

function drawHeading(job) {
  const download = (file) => html("a",
    { key: file, href: artifactLink(job.id, file), download: file.split("/").pop() }, `↓ ${file}`);
  return html("div", { class: "heading" },
    html("div", { class: "row" },
      html("h1", {}, `Job ${job.id}`), jobBadges(job), name(job.suite),
      hasBundle(job)
        && html("a", { id: "coverage", class: "button last", href: coverageLink(job.id) },
          "Browse the coverage")),
    html("div", { class: "row" },
      quiet(`Submitted by ${job.owner} on ${moment(job.submitted)}`,
        job.priority !== 0 && `, with priority ${job.priority}`,
        job.label !== null && ["; label ", link(overviewLink({ label: job.label }), job.label)],
        job.commit !== null && `; commit ${shortCommit(job.commit)}`,
        job.clean === false && " with edits"),
      html("div", { id: "downloads", class: "row last" }, job.artifacts.map(download))));
}

const drawProblemGroup = ({ kind, severity, count: total, first }) =>
  html("details", { key: `${severity} ${kind}` },
    html("summary", {}, badge(severity, SEVERITY_TONES[severity]), name(kind), count(total)),
    html("ul", { class: "scroll" }, first.map(({ test, message }) =>
      html("li", { key: `${test} ${message}`, class: "message" },
        test !== "" && html("div", {}, name(test)), message))),
    total > first.length && quiet("The rest are in summary.json, once the job is done."));

const drawProblems = ({ problems }) =>
  (problems.length === 0 ? quiet("None.") : html("div", {}, problems.map(drawProblemGroup)));

const drawModules = ({ modules, left_out }) =>
  table([...modules, ...left_out], ({ path, build_id }) => `${path} ${build_id}`, [
    ["Path", ({ path, reason }) => [name(path), reason && quiet(`Left out: ${reason}`)], "wide"],
    ["Build id", (module) => html("span", { class: "name", title: module.build_id },
      module.build_id.slice(0, 8)), "number"],
    ["Processes", (module) => count(module.processes), "number"],
  ], "No instrumented program has run.");

export function jobPage(visit, id) {
  const heading = view(drawHeading);
  const progress = view(drawProgress, { id: "progress", class: "stack" });
  const timeline = view(drawTimeline);
  const modules = view(drawModules);
  const problems = view(drawProblems);
  const trend = jobTrendCard(visit, id);
  const wakers = [];
  let job;

  // A feed of a part that changes with the job's results, or with what `choice` returns. It follows
  // the status, and so cannot end before it has seen all of a finished job. Time makes a new stage
  // too, because some changes move no count, such as the loss of a worker.
  function follow(refresh, choice = () => "") {
    let drawnFor;
    const wake = visit.feed(async () => {
      if (!job) return false;
      const { state, seconds } = job;
      const stage = [state, testsDone(job), Math.floor(seconds / STAGE_SECONDS), choice()].join();
      if (stage !== drawnFor) {
        drawnFor = undefined;
        await refresh(job);
      }
      drawnFor = stage;
      return state === "done";
    });
    wakers.push(wake);
    return wake;
  }

  const failures = failureCards(visit, id);
  const slowest = slowestCard(visit, id, follow);
  follow(failures.refresh);
  follow(async ({ seconds }) => timeline.show({ ...await visit.get(`jobs/${id}/timeline`), seconds }));
  follow(async () => problems.show(await visit.get(`jobs/${id}/problems`)));
  follow(async () => modules.show(await visit.get(`jobs/${id}/modules`)));

  visit.feed(async () => {
    const earlier = job;
    job = await visit.get(`jobs/${id}`, { with: "lines" });
    heading.show(job);
    progress.show(job);
    if (job.state !== earlier?.state) {
      for (const wake of wakers) wake();
      trend.refresh();
    }
    return job.state === "done";
  });

  return {
    title: `job ${id}`,
    elements: [
      heading.element,
      progress.element,
      card("timeline", "Workers", timeline.element,
        legend("tests", "busy"), legend("failures", "bad"), legend("lost", "warn")),
      ...failures.elements,
      html("div", { class: "pair" }, trend.element, slowest.element),
      html("div", { class: "pair" },
        card("problems", "Problems", problems.element),
        card("modules", "Modules", modules.element)),
    ],
  };
}
