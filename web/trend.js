// The share of functions and counters that each finished job of a suite reached.
import { get } from "./api.js";
import { card, count, html, key, moment, percent, quiet, share, svg, view } from "./parts.js";

const SERIES = [["functions", "busy"], ["counters", "good"]];
const MOST_GRID_LINES = 5;

function gridValues(points) {
  const values = points.flatMap(({ reach }) => SERIES.map(([series]) => share(reach[series])));
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const step = [0.5, 1, 2, 5, 10, 25].find((each) => most - least <= each * (MOST_GRID_LINES - 1));
  const low = Math.min(Math.floor(least / step), 100 / step - 1);
  const high = Math.max(Math.ceil(most / step), low + 1);
  return Array.from({ length: high - low + 1 }, (_, i) => (low + i) * step);
}

function drawSeries(points, [series, tone], x, y) {
  const at = (point) => [x(point), y(share(point.reach[series]))];
  const whole = points.filter((point) => !point.partial);
  const lines = whole.slice(1).map((point, i) => {
    const [[x1, y1], [x2, y2]] = [at(whole[i]), at(point)];
    return svg("line", { x1, y1, x2, y2 });
  });
  const dots = points.map((point) => {
    const [cx, cy] = at(point);
    const part = point.reach[series];
    return svg("a", { href: `#/jobs/${point.job}` },
      svg("circle", { cx, cy, r: points.length > 60 ? 1.5 : 3, class: point.partial ? "partial" : "" },
        svg("title", {}, `Job ${point.job}, ${moment(point.finished)}: ${count(part.reached)} of `
          + `${count(part.total)} ${series} (${percent(part)})`)));
  });
  return svg("g", { class: tone }, lines, dots);
}

function drawPlot(points) {
  if (points.length === 0) return quiet("No job has written a profile yet.");
  const grid = gridValues(points);
  const [first, last] = [points[0], points.at(-1)];
  const span = last.finished - first.finished;
  const x = (point) => `${span ? (100 * (point.finished - first.finished)) / span : 50}%`;
  const y = (value) => `${(100 * (grid.at(-1) - value)) / (grid.at(-1) - grid[0])}%`;
  const date = (point, anchor) =>
    svg("text", { x: x(point), y: "100%", dy: 20, "text-anchor": anchor }, moment(point.finished));
  return html("div", {},
    svg("svg", { class: "plot" },
      grid.flatMap((value) => [
        svg("line", { x1: 0, x2: "100%", y1: y(value), y2: y(value) }),
        svg("text", { x: -8, y: y(value), dy: 4, "text-anchor": "end" }, `${value}%`),
      ]),
      span ? [date(first, "start"), date(last, "end")] : date(first, "middle"),
      SERIES.map((series) => drawSeries(points, series, x, y))),
    quiet("The share of the profile's functions and counters that ran; for lines, use covfarm report.",
      points.some((point) => point.partial) && " Hollow: a filtered or incomplete job."));
}

// `refresh` shows the suite that it is given, or else lets the reader choose one.
export function trendCard() {
  const plot = view(drawPlot);
  const choice = html("select", { hidden: "", "aria-label": "Suite" });

  async function refresh(fixed) {
    const wanted = fixed ?? choice.selectedOptions[0]?.value;
    const { suites, suite, points } =
      await get(wanted === undefined ? "trend" : `trend?suite=${encodeURIComponent(wanted)}`);
    plot.show(points);
    choice.replaceChildren(...suites.map((each) => new Option(each, each, false, each === suite)));
    choice.hidden = fixed !== undefined || suites.length === 0;
  }
  choice.onchange = () => refresh();

  const element = card("trend", "Coverage over time", html("div", {}, choice, plot.element),
    ...SERIES.map(([series, tone]) => key(series, tone)));
  return { element, refresh };
}
