// The whole farm: its jobs, its workers and its trend.
import { html } from "./dom.js";
import { coverageLink, jobLink, overviewLink } from "./links.js";
import {
  badge, byName, card, count, duration, jobBadges, link, moment, name, percent, progressBar, quiet,
  sum, table, testsDone, tile, view,
} from "./parts.js";
import { farmTrendCard } from "./trend.js";

const FINISHED_JOBS = 50; // on one page
const SILENT_SECONDS = 20;

const isDone = (job) => job.state === "done";

function drawTiles({ open, workers }) {
  const running = open.filter((job) => job.state === "running");
  const slots = sum(workers, (worker) => worker.slots);
  return [
    tile("Open jobs", count(open.length)),
    tile("Tests left", count(sum(running, (job) => job.tests.total - testsDone(job)))),
    tile("Workers", count(workers.length)),
    tile("Busy slots", `${count(sum(workers, (worker) => worker.running))} / ${count(slots)}`),
  ];
}

const drawJobs = ({ jobs, isWholeList }) => table(jobs, (job) => job.id, [
  ["Job", (job) => link(jobLink(job.id), `#${job.id}`), "word"],
  ["State", jobBadges, "word"],
  ["Suite", (job) => link(jobLink(job.id), name(job.suite)), "long"],
  ["Owner", (job) => job.owner, "short"],
  ["Label", ({ label }) => label && link(overviewLink({ label }), label), "short"],
  ["Progress", progressBar],
  ["Tests", (job) => count(job.tests.total), "number"],
  ["Failed", (job) => count(job.tests.failed), "number"],
  ["Lines", ({ id, lines }) => (lines ? link(coverageLink(id), percent(lines)) : "–"), "number"],
  ["Time", (job) => duration(job.seconds), "number"],
  ["Submitted", (job) => moment(job.submitted), "number"],
], isWholeList ? "No job has been submitted yet." : "There is no such job.");

const drawPager = ({ label, before, older }) => [
  label && html("a", { key: "all", href: overviewLink() }, "All labels"),
  before && html("a", { key: "latest", href: overviewLink({ label }) }, "Latest"),
  older && html("a", { key: "older", href: overviewLink({ label, before: older }) }, "Older"),
];

function workerState(worker) {
  if (worker.set_aside.length > 0) {
    return [badge("set aside", "warn"),
      ...worker.set_aside.map(({ job, reason }) => quiet(`Job ${job}: ${reason}`))];
  }
  if (worker.silent) return badge("silent", "warn");
  return worker.running > 0 ? badge("busy", "busy") : badge("idle", "good");
}

const drawWorkers = (workers) => table(byName(workers), (worker) => worker.name, [
  ["Name", (worker) => name(worker.name), "wide"],
  ["State", workerState],
  ["Busy slots", (worker) => `${worker.running} / ${worker.slots}`, "number"],
], "No worker is connected.");

export function overviewPage(visit, _, parameters) {
  const [label, before] = [parameters.get("label"), parameters.get("before")];
  const tiles = view(drawTiles, { class: "tiles" });
  const jobList = view(drawJobs);
  const pager = view(drawPager, { class: "row" });
  const workerList = view(drawWorkers);
  const trend = farmTrendCard(visit, label);
  let finishedSoFar;
  pager.show({ label, before });

  visit.feed(async () => {
    const [{ jobs }, { workers }, ofFarm] = await Promise.all([
      visit.get("jobs", { finished: FINISHED_JOBS + 1, before, label, with: "lines" }),
      visit.get("workers"),
      label && visit.get("jobs", { finished: 0 }),
    ]);
    const open = jobs.filter((job) => !isDone(job));
    const finished = jobs.filter(isDone);
    const page = finished.slice(0, FINISHED_JOBS);
    tiles.show({ open: ofFarm ? ofFarm.jobs : open, workers });
    jobList.show({ jobs: before ? page : [...open, ...page], isWholeList: !label && !before });
    pager.show({ label, before, older: finished.length > page.length && page.at(-1).id });
    workerList.show(workers.map(({ silent_seconds, ...worker }) =>
      ({ ...worker, silent: silent_seconds > SILENT_SECONDS })));

    const finishedNow = finished.map((job) => job.id).join();
    if (finishedNow !== finishedSoFar) trend.refresh();
    finishedSoFar = finishedNow;
  });

  return {
    elements: [
      tiles.element,
      card("jobs", label ? `Jobs with the label ${label}` : "Jobs", jobList.element, pager.element),
      html("div", { class: "pair" }, trend.element, card("workers", "Workers", workerList.element)),
    ],
  };
}
