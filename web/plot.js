// A plot of one value for each of some jobs, which are evenly spaced from the oldest on.
import { svg } from "./dom.js";
import { moment } from "./parts.js";

const MOST_GRID_STEPS = 4;
const MOST_LARGE_DOTS = 60;

// Round values that take in the range, from 0 at the least to `ceiling` at the most.
function gridValues(least, most, finest, ceiling) {
  const wanted = Math.max((most - least) / MOST_GRID_STEPS, finest);
  const unit = 10 ** Math.floor(Math.log10(wanted));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= wanted);
  const low = Math.min(Math.floor(least / step), Math.ceil(ceiling / step) - 1);
  const high = Math.max(Math.ceil(most / step), low + 1);
  return Array.from({ length: high - low + 1 }, (_, i) => +((low + i) * step).toPrecision(10));
}

// The dots are no stops for the Tab key, since there may be a thousand. A table has their links.
function drawCurve({ tone, dots }, x, y) {
  const placed = dots.flatMap((dot, i) => (dot ? [{ ...dot, cx: x(i), cy: y(dot.value) }] : []));
  const joined = placed.filter((dot) => !dot.isHollow);
  const r = dots.length > MOST_LARGE_DOTS ? 2 : 4;
  return svg("g", { key: tone, class: tone },
    joined.slice(1).map(({ cx, cy }, i) =>
      svg("line", { x1: joined[i].cx, y1: joined[i].cy, x2: cx, y2: cy })),
    placed.map((dot) => svg(dot.href ? "a" : "g",
      { key: dot.job, href: dot.href, tabindex: dot.href && -1, class: dot.tone },
      svg("circle", { cx: dot.cx, cy: dot.cy, r, class: dot.isHollow && "hollow" },
        svg("title", {}, dot.title)))));
}

// `times` has each job's Unix time. Each curve has a `tone`, and in `dots` an item for each job:
// null, or its `job`, `value` and `title`, and optionally `href`, `tone` and `isHollow`. A hollow
// dot is off the line. There must be at least one dot.
export function drawPlot({ times, curves, format, finest, ceiling = Infinity, fromZero = false }) {
  const values = curves.flatMap(({ dots }) => dots.filter(Boolean).map((dot) => dot.value));
  const grid = gridValues(fromZero ? 0 : Math.min(...values), Math.max(...values), finest, ceiling);
  const last = times.length - 1;
  const x = (i) => `${last ? (100 * i) / last : 50}%`;
  const y = (value) => `${(100 * (grid.at(-1) - value)) / (grid.at(-1) - grid[0])}%`;
  const date = (i, anchor) =>
    svg("text", { x: x(i), y: "100%", dy: 22, "text-anchor": anchor }, moment(times[i]));
  return svg("svg", { class: "plot" },
    grid.map((value) => [
      svg("line", { x1: 0, x2: "100%", y1: y(value), y2: y(value) }),
      svg("text", { x: -10, y: y(value), dy: 4, "text-anchor": "end" }, format(value)),
    ]),
    last ? [date(0, "start"), date(last, "end")] : date(0, "middle"),
    curves.map((curve) => drawCurve(curve, x, y)));
}
