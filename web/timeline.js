// A lane for each worker, with a bar for each delivery of results and a mark where it was lost.
import { html } from "./dom.js";
import { byName, count, counted, duration, quiet, sum } from "./parts.js";

const MOST_TICKS = 8;
const MOST_NARROW_TICKS = 4;
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];

function drawSpan({ start, end, tests, failed }, place) {
  const failures = failed ? `, ${count(failed)} failed` : "";
  return html("i", {
    class: failed ? "span bad" : "span",
    title: `${duration(start)} to ${duration(end)}: ${counted(tests, "test")}${failures}`,
    style: { left: place(start), width: place(end - start) },
  });
}

const describeLoss = ({ worker, time, tests }) => `${worker} was lost after ${duration(time)}, while `
  + (tests ? `it held ${counted(tests, "test")}.` : "it listed the suite.");

// Each label moves left by its share of the way, so that the first and the last stay inside.
const at = (place) => ({ left: place, transform: `translateX(-${place})` });

const drawLane = ({ name, spans, losses }, place) => html("div", { key: name, class: "lane" },
  html("span", { class: "name", title: name }, name),
  html("div", { class: "track" },
    spans.map((span) => drawSpan(span, place)),
    losses.map((loss) =>
      html("i", { class: "loss", title: describeLoss(loss), style: at(place(loss.time)) }))),
  html("span", { class: "quiet number" }, counted(sum(spans, (span) => span.tests), "test")));

function drawAxis(length, place) {
  const step = TICK_SECONDS.find((each) => length / each < MOST_TICKS)
    ?? 86400 * Math.ceil(length / 86400 / (MOST_TICKS - 1));
  const ticks = Array.from({ length: Math.floor(length / step) + 1 }, (_, i) => i * step);
  const stride = Math.ceil(ticks.length / MOST_NARROW_TICKS);
  return html("div", { class: "axis lane" }, html("div", { class: "track quiet" },
    ticks.map((tick, i) => html("span",
      { class: i % stride ? "tick minor" : "tick", style: at(place(tick)) }, duration(tick)))));
}

export function drawTimeline({ workers, lost, seconds }) {
  const lanes = new Map(workers.map((worker) => [worker.name, { ...worker, losses: [] }]));
  for (const loss of lost) {
    if (!lanes.has(loss.worker)) lanes.set(loss.worker, { name: loss.worker, spans: [], losses: [] });
    lanes.get(loss.worker).losses.push(loss);
  }
  if (lanes.size === 0) return quiet("No worker has delivered a result.");
  const length = Math.max(seconds, lost.at(-1)?.time ?? 0.001,
    ...workers.map(({ spans }) => spans.at(-1).end));
  const place = (time) => `${((100 * time) / length).toFixed(2)}%`;
  return [
    html("div", { class: "scroll lanes" },
      byName(lanes.values()).map((lane) => drawLane(lane, place)), drawAxis(length, place)),
    lost.length > 0 && html("div", { id: "lost", class: "notice warn" },
      lost.map((loss) => html("p", { class: "message" }, describeLoss(loss)))),
  ];
}
