// The whole farm: its jobs, its workers and the trend of one suite.
import { get } from "./api.js";
import {
  badge, byName, card, count, duration, html, jobBadge, moment, name, percent, progressBar, quiet,
  sum, table, testsDone, tile, view,
} from "./parts.js";
import { trendCard } from "./trend.js";

const FINISHED_JOBS = 200;
const SILENT_SECONDS = 20;

function drawTiles({ jobs, workers }) {
  const open = jobs.filter((job) => job.state !== "done");
  const running = open.filter((job) => job.state === "running");
  const slots = sum(workers, (worker) => worker.slots);
  return html("div", { class: "tiles" },
    tile("Open jobs", count(open.length)),
    tile("Tests left", count(sum(running, (job) => job.tests.total - testsDone(job)))),
    tile("Workers", count(workers.length)),
    tile("Busy slots", `${count(sum(workers, (worker) => worker.running))} / ${count(slots)}`));
}

const drawJobs = (jobs) => table(jobs, [
  ["Job", (job) => html("a", { href: `#/jobs/${job.id}` }, `#${job.id}`)],
  ["Suite", (job) => html("a", { href: `#/jobs/${job.id}` }, name(job.suite))],
  ["Owner", (job) => job.owner],
  ["Label", (job) => job.label ?? ""],
  ["State", jobBadge],
  ["Progress", progressBar],
  ["Tests", (job) => count(job.tests.total), "number"],
  ["Failed", (job) => count(job.tests.failed), "number"],
  ["Functions", (job) => (job.reach ? percent(job.reach.functions) : "–"), "number"],
  ["Time", (job) => duration(job.seconds), "number"],
  ["Submitted", (job) => moment(job.submitted), "number"],
], "No job has been submitted yet.");

function workerState(worker) {
  if (worker.set_aside.length > 0) {
    return [badge("set aside", "warn"),
      ...worker.set_aside.map(({ job, reason }) => quiet(`Job ${job}: ${reason}`))];
  }
  if (worker.silent) return badge("silent", "warn");
  return worker.running > 0 ? badge("busy", "busy") : badge("idle", "good");
}

const drawWorkers = (workers) => table(byName(workers), [
  ["Name", (worker) => name(worker.name)],
  ["State", workerState],
  ["Busy slots", (worker) => `${worker.running} / ${worker.slots}`, "number"],
], "No worker is connected.");

export function overviewPage() {
  const tiles = view(drawTiles);
  const jobList = view(drawJobs);
  const workerList = view(drawWorkers);
  const trend = trendCard();
  let trendDrawnFor;

  async function refresh() {
    const [{ jobs }, { workers }] =
      await Promise.all([get(`jobs?finished=${FINISHED_JOBS}`), get("workers")]);
    tiles.show({ jobs, workers });
    jobList.show(jobs);
    workerList.show(workers.map(({ silent_seconds, ...worker }) =>
      ({ ...worker, silent: silent_seconds > SILENT_SECONDS })));
    const finished = jobs.filter((job) => job.state === "done").map((job) => job.id).join();
    if (finished !== trendDrawnFor) await trend.refresh();
    trendDrawnFor = finished;
  }

  return {
    elements: [
      tiles.element,
      card("jobs", "Jobs", jobList.element),
      html("div", { class: "pair" }, trend.element, card("workers", "Workers", workerList.element)),
    ],
    feeds: [refresh],
  };
}
