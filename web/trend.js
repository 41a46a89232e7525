// Coverage over a series of like jobs: as a card on other pages, and as a page of its own.
import { html, patch } from "./dom.js";
import { coverageLink, jobLink, seriesLink } from "./links.js";
import {
  badge, card, count, counted, legend, link, moment, name, percent, quiet, share, shortCommit, table,
  view,
} from "./parts.js";
import { drawPlot } from "./plot.js";

const CURVES = {
  lines: [["lines", "good", (point) => point.lines]],
  reach: [["functions", "busy", (point) => point.reach.functions],
    ["counters", "good", (point) => point.reach.counters]],
};

const seriesTitle = ({ label, suite, variant, mixed }) =>
  [label, suite, variant, mixed && "recorded by an earlier release"].filter(Boolean).join(" · ");

const isBrowsable = (point) => point.lines !== null && !point.expired;

// ---- The plot ----

function dotOf(point, noun, part, folder) {
  if (!part?.total) return null;
  return {
    job: point.job,
    value: share(part),
    isHollow: !point.complete,
    href: isBrowsable(point) ? coverageLink(point.job, { folder }) : !point.expired && jobLink(point.job),
    title: `Job ${point.job}, ${moment(point.finished)}: ${count(part.reached)} of `
      + `${count(part.total)} ${noun} (${percent(part, 2)})`,
  };
}

function drawRemarks({ series, points }, measure) {
  const lacking = points.filter((point) => point.lines === null).length;
  const doubted = points.findLast((point) => point.warning);
  const remarks = [
    measure === "reach" && "The share of the profile's functions and counters that ran.",
    measure === "lines" && lacking > 0 && `Left out: ${counted(lacking, "job")} with no record of lines.`,
    series.mixed && "These jobs may not be alike.",
    points.some((point) => !point.complete)
      && `Hollow: ${series.mixed ? "a filtered or" : "an"} incomplete job.`,
    measure === "lines" && doubted && `Job ${doubted.job}: ${doubted.warning}`,
  ].filter(Boolean);
  return remarks.length > 0 && quiet(remarks.join(" "));
}

function drawTrend({ trend, measure, hasOwnPage }) {
  if (!trend?.series) return quiet("No job has written a profile yet.");
  const { series, folder, points } = trend;
  const curves = CURVES[measure].map(([noun, tone, partOf]) =>
    ({ tone, dots: points.map((point) => dotOf(point, noun, partOf(point), folder)) }));
  const latest = points.findLast((point) => point.complete && point.lines?.total);
  return [
    curves[0].dots.some(Boolean)
      ? drawPlot({
        times: points.map((point) => point.finished), curves, format: (value) => `${value}%`,
        finest: 0.05, ceiling: 100,
      })
      : quiet("None of these jobs has code in this folder."),
    html("div", { class: "row" },
      CURVES[measure].map(([noun, tone]) => legend(noun, tone)),
      measure === "lines" && latest && html("span", { key: "latest", class: "quiet" },
        `${percent(latest.lines, 2)} of ${count(latest.lines.total)} in job ${latest.job}`),
      html("div", { class: "row last" },
        latest && isBrowsable(latest)
          && html("a", { key: "browse", href: coverageLink(latest.job, { folder }) }, "Browse"),
        !hasOwnPage && html("a", { key: "jobs", href: seriesLink(series.id, folder) },
          counted(points.length, "job")))),
    drawRemarks(trend, measure),
  ];
}

// ---- The choices ----

// `options` has a value and a text for each.
function fillSelect(select, options, chosen) {
  patch(select, options.map(([value, text]) =>
    html("option", { key: value, value: encodeURIComponent(value) }, text)));
  if (select.value !== encodeURIComponent(chosen)) select.value = encodeURIComponent(chosen);
}

const chosenIn = (select) => decodeURIComponent(select.value);

// The folders above the one that holds every source are no choice, nor a part of the others' names.
function folderOptions({ folders, folder }) {
  const paths = folders.map(({ path }) => path);
  const holdsAll = ({ path, lines }) => lines.total === folders[0].lines.total
    && paths.every((other) => other.startsWith(path) || path.startsWith(other));
  const root = folders.filter(holdsAll).at(-1)?.path ?? "";
  const offered = paths.filter((path) => path.length > root.length);
  return [["", "All sources"], ...offered.map((path) => [path, path.slice(root.length)]),
    ...(folder && !offered.includes(folder) ? [[folder, folder]] : [])];
}

// `load` gives the trend of a folder, or null. `onShow` hears of each trend that is shown, and of
// null when that is taken away.
function trendCard(visit, load, { folder = "", seriesChoice, onShow }) {
  const plot = view(drawTrend, { class: "stack chart" });
  const folders = html("select", { id: "folder", "aria-label": "Folder", hidden: true });
  const measures = html("select", { id: "measure", "aria-label": "Measure", hidden: true },
    html("option", { value: "lines" }, "Lines"),
    html("option", { value: "reach" }, "Functions and counters"));
  let trend = null;
  let choices = 0; // so that an answer to an earlier choice is never shown

  function draw() {
    const points = trend?.points ?? [];
    const withLines = points.filter((point) => point.lines !== null).length;
    measures.hidden = withLines === 0 || withLines === points.length;
    const measure = measures.hidden ? (withLines ? "lines" : "reach") : measures.value;
    const options = trend ? folderOptions(trend) : [];
    fillSelect(folders, options, trend?.folder ?? "");
    folders.hidden = measure !== "lines" || options.length < 2;
    plot.show({ trend, measure, hasOwnPage: onShow !== undefined });
    onShow?.(trend);
  }

  const refresh = visit.feed(async () => {
    const asked = choices;
    const loaded = await load(folder);
    if (asked !== choices) return false;
    trend = loaded;
    draw();
    return true;
  });

  function choose(newFolder) {
    folder = newFolder;
    choices++;
    measures.hidden = true;
    plot.clear();
    onShow?.(null);
    refresh();
  }
  folders.onchange = () => choose(chosenIn(folders));
  measures.onchange = draw;
  seriesChoice?.addEventListener("change", () => {
    folders.hidden = true;
    choose("");
  });

  const body = [html("div", { class: "row choices" }, seriesChoice, folders, measures), plot.element];
  return { element: card("trend", "Coverage over time", body), refresh };
}

// Of the jobs that are like one job.
export const jobTrendCard = (visit, job) =>
  trendCard(visit, (folder) => visit.get(`jobs/${job}/series`, { folder }), {});

// Of any series that the reader chooses. It starts with one that has the label.
export function farmTrendCard(visit, label) {
  const seriesChoice = html("select", { id: "series", "aria-label": "Series", hidden: true });
  return trendCard(visit, async (folder) => {
    const { series } = await visit.get("series");
    const chosen = series.find(({ id }) => id === chosenIn(seriesChoice))
      ?? series.find((each) => label && each.label === label) ?? series[0];
    fillSelect(seriesChoice, series.map((each) => [each.id, seriesTitle(each)]), chosen?.id ?? "");
    seriesChoice.hidden = !chosen;
    return chosen ? visit.get(`series/${chosen.id}`, { folder }) : null;
  }, { seriesChoice });
}

// ---- The page ----

// Each point gets the nearest complete one before it that has lines. The latest comes first.
function withEarlier(points) {
  let earlier = null;
  return points.map((point) => {
    const paired = { ...point, earlier };
    if (point.complete && point.lines !== null) earlier = point;
    return paired;
  }).reverse();
}

function drawChange({ lines, earlier }) {
  if (!lines?.total || !earlier?.lines.total) return "";
  const change = share(lines) - share(earlier.lines);
  if (change === 0) return "0";
  return html("span", { class: `toned ${change > 0 ? "good" : "bad"}` },
    `${change > 0 ? "+" : "−"}${Math.abs(change).toFixed(2)}`);
}

const drawPoints = ({ points, folder }) => table(withEarlier(points), (point) => point.job, [
  ["Job", ({ job, expired, complete }) => [
    expired ? `#${job}` : link(jobLink(job), `#${job}`),
    expired && [" ", badge("expired", "idle")],
    !complete && [" ", badge("incomplete", "warn")],
  ], "word"],
  ["Lines", ({ lines }) => (lines?.total ? percent(lines, 2) : "–"), "number"],
  ["Change", drawChange, "number"],
  ["Covered", ({ lines }) => lines && `${count(lines.reached)} of ${count(lines.total)}`, "number"],
  ["Tests", (point) => count(point.tests), "number"],
  ["Commit", ({ commit }) => commit && name(shortCommit(commit)), "number"],
  ["Finished", (point) => moment(point.finished), "number"],
  ["Coverage", (point) => isBrowsable(point) && [
    link(coverageLink(point.job, { folder }), "Browse"),
    point.earlier && isBrowsable(point.earlier) && [" · ",
      link(coverageLink(point.job, { compare: point.earlier.job }), `Compare with #${point.earlier.job}`)],
  ], "number"],
], "None.");

export function seriesPage(visit, id, parameters) {
  const heading = view((series) => html("div", { class: "row" },
    html("h1", {}, "Trend"), name(seriesTitle(series))));
  const points = view(drawPoints);
  const trend = trendCard(visit, (folder) => visit.get(`series/${id}`, { folder }), {
    folder: parameters.get("folder") ?? "",
    onShow(shown) {
      if (!shown) {
        points.clear();
        return;
      }
      heading.show(shown.series);
      points.show(shown);
      history.replaceState(null, "", seriesLink(id, shown.folder));
    },
  });

  let latest;
  visit.feed(async () => {
    const { jobs } = await visit.get("jobs", { finished: 1 });
    const now = jobs.map((job) => `${job.id} ${job.state}`).join();
    if (now !== latest) trend.refresh();
    latest = now;
  });
  return {
    title: "trend",
    elements: [heading.element, trend.element, card("points", "Jobs", points.element)],
  };
}
