// A lane for each worker, with a bar for each delivery of results.
import { byName, count, counted, duration, html, name, quiet, sum } from "./parts.js";

const MOST_TICKS = 8;
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];

function drawSpan({ start, end, tests, failed }, place) {
  const failures = failed ? `, ${count(failed)} failed` : "";
  return html("i", {
    class: failed ? "bad" : "",
    title: `${duration(start)} to ${duration(end)}: ${counted(tests, "test")}${failures}`,
    style: { left: place(start), width: place(end - start) },
  });
}

function drawAxis(length, place) {
  const step = TICK_SECONDS.find((each) => length / each <= MOST_TICKS)
    ?? 86400 * Math.ceil(length / 86400 / MOST_TICKS);
  const ticks = Array.from({ length: Math.floor(length / step) + 1 }, (_, i) => i * step);
  return html("div", { class: "lane" }, html("span"),
    html("div", { class: "track axis quiet" },
      ticks.map((tick) => html("span", { style: { left: place(tick) } }, duration(tick)))));
}

export function drawTimeline({ workers, seconds }) {
  if (workers.length === 0) return quiet("No worker has delivered a result.");
  const length = workers.reduce((end, { spans }) => Math.max(end, spans.at(-1).end), seconds);
  const place = (time) => `${(100 * time) / length}%`;
  return html("div", {},
    html("div", { class: "scroll" }, byName(workers).map((worker) => html("div", { class: "lane" },
      name(worker.name),
      html("div", { class: "track" }, worker.spans.map((span) => drawSpan(span, place))),
      html("span", { class: "quiet number" },
        counted(sum(worker.spans, (span) => span.tests), "test"))))),
    drawAxis(length, place));
}
