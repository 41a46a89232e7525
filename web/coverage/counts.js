// What ran of each line of a file, from its document or from that of one template instance.
"use strict";

// Runs are [first, last, ...], in order, and do not overlap.
function findRun(runs, place) {
  let low = 0;
  for (let high = runs.length; low < high;) {
    const middle = (low + high) >> 1;
    if (runs[middle][1] < place) low = middle + 1;
    else high = middle;
  }
  return runs[low]?.[0] <= place ? runs[low] : undefined;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

const byLine = (rows) => groupBy(rows, ([line]) => line);

class Counts {
  constructor({ lines, missed = [], branches = [], conditions = [] }, text) {
    this.text = text;
    this.runs = lines;
    this.missed = byLine(missed);
    this.branches = byLine(branches);
    this.conditions = byLine(conditions);
  }

  // Everything about one line. `state` is "" if it has no code, or "ran", "partly" or "missed".
  of(line) {
    const times = findRun(this.runs, line)?.[2];
    const branches = this.branches.get(line) ?? [];
    const outcomes = branches.flatMap((row) => row.slice(4, 6)).filter((each) => each !== null);
    const taken = [outcomes.filter(Boolean).length, outcomes.length];
    const gaps = this.gapsOf(line);
    let state = gaps.length > 0 || taken[0] < taken[1] ? "partly" : "ran";
    if (!times) state = times === 0 ? "missed" : "";
    return { times, state, gaps, taken, branches, conditions: this.conditions.get(line) ?? [] };
  }

  // The parts of a line that did not run, as [start, end] in its text. A lone brace is none.
  gapsOf(line) {
    return (this.missed.get(line) ?? []).flatMap(([, column, endColumn]) => {
      const start = this.text.indexOf(line, column);
      const part = this.text.lines(line).slice(start, this.text.indexOf(line, endColumn));
      if (this.text.isKnown && /^[\s{};\\]*$/.test(part)) return [];
      return [[start + part.length - part.trimStart().length, start + part.trimEnd().length]];
    });
  }
}

// The file's counts, with those of one instance on the lines of its function.
function countsOfInstance(whole, { first, last }, instance, text) {
  const own = instance.lines ? new Counts(instance, text) : null;
  return {
    of(line) {
      const all = whole.of(line);
      if (line < first || line > last || !all.state) return all;
      return own?.of(line) ?? { ...all, times: 0, state: "missed", gaps: [], taken: [0, 0], branches: [], conditions: [] };
    },
  };
}

// All that a page needs to show the lines of a file.
async function readSource(file) {
  const [detail, text] = await Promise.all([readJson(`files/${file.number}`), readText(file)]);
  return {
    file, text, counts: new Counts(detail, text),
    lineCount: text.isKnown ? text.lineCount : Math.min(detail.lines.at(-1)?.[1] ?? 0, 1_000_000),
    functions: detail.functions.map((row, number) => ({ ...functionOfRow(file, row), listed: detail.instances[number] })),
    macros: groupBy(detail.macros, ({ at }) => at[0]),
  };
}
