// One job: its progress, its workers, what went wrong and what it left.
import { address, get } from "./api.js";
import { failuresCard } from "./failures.js";
import {
  badge, card, count, duration, html, jobBadge, key, moment, name, notice, percent, progressBar,
  quiet, table, testsDone, tile, view,
} from "./parts.js";
import { drawTimeline } from "./timeline.js";
import { trendCard } from "./trend.js";

const SEVERITY_TONES = { loss: "bad", warning: "warn", note: "busy" };

function drawTiles(job) {
  const { passed, failed, skipped, running, total } = job.tests;
  const left = total - testsDone(job);
  const done = job.state === "done";
  return html("div", { class: "tiles" },
    tile("Passed", count(passed), passed ? "good" : ""),
    tile("Failed", count(failed), failed ? "bad" : ""),
    tile("Skipped", count(skipped)),
    done && left > 0 && tile("Not run", count(left), "warn"),
    !done && tile("Running", count(running), running ? "busy" : ""),
    !done && tile("Queued", count(Math.max(left - running, 0))),
    tile("Time", duration(job.seconds)),
    job.seconds_left !== null && tile("Left, about", duration(job.seconds_left)),
    job.reach && tile("Functions reached", percent(job.reach.functions)),
    job.reach && tile("Counters reached", percent(job.reach.counters)));
}

const drawProgress = (job) => [
  progressBar(job),
  job.waiting_for && notice(`Waiting: ${job.waiting_for}`, "warn"),
  job.ended_early && notice(`Ended early: ${job.ended_early}`, "warn"),
  drawTiles(job),
];

function drawHeading(job) {
  const download = (file) => html("a", {
    href: address(`jobs/${job.id}/artifacts/${file.split("/").map(encodeURIComponent).join("/")}`),
    download: file.split("/").pop(),
  }, `↓ ${file}`);
  return html("div", {},
    html("div", { class: "row" },
      html("h1", {}, `Job ${job.id}`), jobBadge(job), name(job.suite),
      html("div", { id: "downloads", class: "row last" }, job.artifacts.map(download))),
    quiet(`Submitted by ${job.owner} on ${moment(job.submitted)}`,
      job.priority !== 0 && `, with priority ${job.priority}`,
      job.label !== null && `; label ${job.label}`,
      job.commit !== null && `; commit ${job.commit.slice(0, 12)}`,
      job.clean === false && " with edits"));
}

// `opened` holds the kinds that are unfolded, which must stay so when more problems arrive.
function drawProblemGroup({ kind, severity, count: total, first }, opened) {
  const group = html("details", opened.has(kind) ? { open: "" } : {},
    html("summary", {}, badge(severity, SEVERITY_TONES[severity]), name(kind), count(total)),
    html("ul", { class: "scroll" }, first.map(({ test, message }) =>
      html("li", {}, test !== "" && html("div", {}, name(test)), message))),
    total > first.length && quiet("The rest are in summary.json, once the job is done."));
  group.ontoggle = () => (group.open ? opened.add(kind) : opened.delete(kind));
  return group;
}

const drawModules = ({ modules, left_out }) => table([...modules, ...left_out], [
  ["Path", ({ path, reason }) => [name(path), reason ? quiet(`Left out: ${reason}`) : null]],
  ["Build id", (module) => html("span", { class: "name", title: module.build_id },
    module.build_id.slice(0, 8)), "number"],
  ["Processes", (module) => count(module.processes), "number"],
], "No instrumented program has run.");

export function jobPage(id, signal) {
  const opened = new Set();
  const heading = view(drawHeading);
  const progress = view(drawProgress);
  const timeline = view(drawTimeline);
  const modules = view(drawModules);
  const problems = view((groups) => (groups.length === 0 ? quiet("None.")
    : html("div", {}, groups.map((group) => drawProblemGroup(group, opened)))));
  const failures = failuresCard(id, signal);
  const trend = trendCard();
  progress.element.id = "progress";
  let job;

  async function refreshStatus() {
    job = await get(`jobs/${id}`);
    heading.show({ ...job, tests: null, seconds: null, seconds_left: null });
    progress.show(job);
    return job.state === "done";
  }

  // A feed of a part that changes only with the results. It follows the status, and so cannot end
  // before it has seen all of a finished job.
  const firstStatus = refreshStatus().catch(() => {});
  function following(refresh) {
    let drawnFor;
    return async () => {
      await firstStatus;
      if (!job) return false;
      const stage = `${job.state} ${testsDone(job)}`;
      if (stage !== drawnFor) await refresh();
      drawnFor = stage;
      return stage.startsWith("done");
    };
  }

  return {
    elements: [
      heading.element,
      progress.element,
      card("timeline", "Workers", timeline.element, key("tests", "busy"), key("failures", "bad")),
      failures.element,
      html("div", { class: "pair" }, trend.element,
        html("div", { class: "stack" },
          card("problems", "Problems", problems.element),
          card("modules", "Modules", modules.element))),
    ],
    feeds: [
      refreshStatus,
      following(failures.refresh),
      following(async () =>
        timeline.show({ ...await get(`jobs/${id}/timeline`), seconds: job.seconds })),
      following(async () => problems.show((await get(`jobs/${id}/problems`)).problems)),
      following(async () => modules.show(await get(`jobs/${id}/modules`))),
      following(() => trend.refresh(job.suite)),
    ],
  };
}
