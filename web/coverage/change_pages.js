// A patch, and a comparison with an earlier job, as diffs with counts. What is lost or missed comes
// first.
"use strict";

const CONTEXT_LINES = 3;
const LONGEST_HUNK = 150;

// ---- Diffs ----

// Runs of lines with their context, joined where they touch and cut where they are long.
function hunksAround(runs, context, { lineCount }) {
  const hunks = [];
  for (const [first, last] of runs.toSorted((a, b) => a[0] - b[0])) {
    const [from, to] = [Math.max(first - context, 1), Math.min(last + context, lineCount)];
    if (hunks.at(-1)?.[1] >= from - 1) hunks.at(-1)[1] = Math.max(hunks.at(-1)[1], to);
    else if (from <= to) hunks.push([from, to]);
  }
  return hunks.flatMap(([first, last]) => Array.from({ length: Math.ceil((last - first + 1) / LONGEST_HUNK) },
    (_, part) => [first + part * LONGEST_HUNK, Math.min(first + (part + 1) * LONGEST_HUNK - 1, last), part > 0]));
}

// `dress` is as for drawLines. `above` gives the rows that go before a line, and `below` those after.
function drawHunks(source, hunks, { dress, above = () => [], below = () => [], kind = "" }) {
  const sheet = html("div", { class: `sheet ${kind}` });
  sheet.style.setProperty("--digits", Math.max(String(source.lineCount).length, 3));
  const drawHunk = ([first, last, goesOn]) => html("div", {},
    !goesOn && html("div", { class: "hunk-heading" },
      html("span", {}, functionAround(source, Math.min(first + CONTEXT_LINES, last))?.name ?? `Line ${first}`)),
    drawLines(source, first, last, dress).map((row, offset) => [above(first + offset), row, below(first + offset)]),
    last === source.lineCount && above(last + 1));
  const more = showInSteps(sheet, hunks, drawHunk, 6);
  return [html("div", { class: "excerpt", tabindex: 0 }, sheet), more];
}

const signCell = (sign) => html("span", { class: "sign" }, sign);
const commentRow = (...content) => html("div", { class: "remark-row" }, html("div", {}, content));

// The rows of the lines that were removed before each line.
function removedRows(removed, cells) {
  const texts = new Map(removed);
  return (line) => (texts.get(line) ?? []).map((text) => html("div", { class: "line removed" },
    html("span", { class: "gutter" }, ["line-number", ...cells, "taken"].map((kind) => html("span", { class: kind })), signCell("−")),
    html("span", { class: "text" }, visible(text))));
}

const fileSection = (title, summary, make) =>
  html("section", { class: "box diff" }, html("div", { class: "heading" }, html("h3", {}, title), summary), later(make));

function sectionList(id, title, items, draw, whenEmpty) {
  const list = html("div", { class: "sections" });
  return html("section", { id, class: "sections" }, html("h2", {}, title),
    items.length > 0 ? [list, showInSteps(list, items, draw, 4)] : remark(whenEmpty));
}

const runOf = (place) => [place.first_line, place.last_line];
const linesIn = (places) => sum(places, (place) => place.lines);
const covers = (places, line) => places.some((place) => place.first_line <= line && line <= place.last_line);

// A report has test pages only for the tests of its own job.
function testNames(names, tests) {
  const known = new Map(tests.map((test) => [test.name, test]));
  return names.map((name) => html("span", { class: "entry" }, known.has(name)
    ? [testLink({ name }), known.get(name).verdict !== "passed" && verdictTags(known.get(name))]
    : [code(name), tests.length > 0 && tag("gone", "idle")]));
}

const nameBox = (id, title, names, draw) => names?.length > 0 && box(id, `${title} (${count(names.length)})`, longList(names, draw, 10));

// ---- The earlier job ----

// A coordinator can compare its job with any other.
function earlierJobChoice(view) {
  const number = html("input", { type: "number", min: 1, required: "", value: comparedJob, "aria-label": "The earlier job's number" });
  const onsubmit = (event) => {
    event.preventDefault();
    location.assign(`?compare=${number.valueAsNumber}${address({ view })}`);
  };
  return html("form", { class: "heading", onsubmit }, `Compare job ${farmJob} with the earlier job`, number, html("button", {}, "Compare"));
}

// It refuses at first to compare jobs that were narrowed differently.
const refusal = (view) => (error) => [failure(error), error.status === 409 && html("a",
  { id: "anyway", href: `?compare=${encodeURIComponent(comparedJob)}&allow_narrowed=1${address({ view })}` }, "Compare them as they are")];

// ---- A patch ----

async function patchDiff(patch, { path, added, removed }) {
  const source = await readSource(findFile(path));
  const [oneWay, byOthers] = [patch.one_way, patch.by_other_tests ?? []].map((list) => list.filter((place) => place.path === path));
  const isAdded = (line) => findRun(added, line) !== undefined;
  return drawHunks(source, hunksAround([...added, ...removed.map(([line]) => [line, line - 1])], CONTEXT_LINES, source), {
    dress: (line) => ({ classes: isAdded(line) ? "added" : "unreached", after: signCell(isAdded(line) && "+") }),
    above: removedRows(removed, ["times"]),
    below: (line) => [
      oneWay.filter((place) => place.first_line === line).map((place) => commentRow(`The condition at column ${place.column} was ${place.remark}.`)),
      byOthers.filter((place) => place.last_line === line).map((place) =>
        commentRow(`None of the patch's own tests reaches ${place.lines > 1 ? `the ${place.lines} lines` : "the line"} above.`))],
  });
}

function patchParts(patch) {
  const missed = ({ lines }) => lines.count - lines.covered;
  const section = (file) => fileSection(fileLink(file.path),
    missed(file) ? tag(`${counted(missed(file), "line")} missed`, "bad") : tag("all ran", "good"), () => patchDiff(patch, file));
  return [
    !job.has_patch && remark("The patch is the difference between the written sources of the earlier job and of this one."),
    noteBoxes(patch.notes),
    html("div", { class: "figures" }, shareFigure("New and changed lines", shareOf(patch.lines)),
      figure("Missed lines", count(missed(patch)), null, missed(patch) ? "bad" : ""),
      figure("Conditions taken one way", count(patch.one_way.length)),
      patch.own_tests?.length > 0 && shareFigure("By the patch's own tests", shareOf(patch.own_lines))),
    sectionList("patch", "Changed files", patch.files.toSorted((a, b) => missed(b) - missed(a)), section,
      "The patch adds or changes no line with code."),
    nameBox("own-tests", "The patch's own tests", patch.own_tests, (name) => testLink({ name })),
  ];
}

const patchPage = async () => ({
  title: "Patch",
  element: column(html("div", {}, html("h1", {}, "What ran of the patch"), jobFacts()), farmJob && earlierJobChoice("patch"),
    (job.has_patch || job.has_comparison) && await readJson("patch").then(patchParts, refusal("patch"))),
});

// ---- A comparison ----

async function comparisonDiff(path, places, isLoss) {
  const file = findFile(path);
  const [source, tests, { added = [], removed = [], earlier_lines: earlier = [] }] =
    await Promise.all([readSource(file), readTests(), readJson(`changes/${file.number}`)]);
  const formerTests = ({ tests: names, test_count: total }) => commentRow("Reached before by ", testNames(names, tests),
    total > names.length && ` and ${count(total - names.length)} more`);
  return drawHunks(source, hunksAround(places.map(runOf), CONTEXT_LINES, source), {
    kind: "compared",
    dress: (line) => ({
      classes: covers(places, line) ? (isLoss ? "lost" : "added") : "unreached",
      before: timesCell(findRun(earlier, line)?.[2], "earlier"),
      after: signCell(findRun(added, line) && "+"),
    }),
    above: removedRows(removed, ["times", "times"]),
    below: (line) => places.filter((place) => place.last_line === line && place.tests?.length > 0).map(formerTests),
  });
}

function placeSections(id, title, places, isLoss, whenEmpty) {
  const files = [...groupBy(places, (place) => place.path)].sort((a, b) => linesIn(b[1]) - linesIn(a[1]));
  return sectionList(id, title, files, ([path, own]) => fileSection(fileLink(path),
    tag(`${counted(linesIn(own), "line")} ${isLoss ? "lost" : "missed"}`, "bad"), () => comparisonDiff(path, own, isLoss)), whenEmpty);
}

const CHANGE_TONES = { lost: "bad", new: "busy", gained: "good", gone: "idle" };

const changesBox = (id, title, changes) => changes.length > 0 && box(id, title,
  listTable(changes.map((change, rank) => ({ ...change, rank })), [
    { title: "Change", key: (row) => row.rank, class: "tags", cell: (row) => tag(row.kind, CHANGE_TONES[row.kind]) },
    { title: "Name", key: (row) => row.function ?? row.path, cell: (row) => (row.function ? code(row.function) : fileLink(row.path)) },
    { title: "Measure", class: "roomy", cell: (row) => aside(row.measure) },
    ...["Before", "Now"].map((when) => {
      const share = (row) => shareOf(row[when.toLowerCase()]);
      return { title: when, key: (row) => ratio(share(row)), class: "numeric", cell: (row) => percent(share(row)) };
    }),
  ], { title: "Change", descends: false }, 15));

function comparisonParts(comparison) {
  const { lost, untested, dropped, notes } = comparison;
  const [before, now] = [comparison.lines_before, comparison.lines_now].map(shareOf);
  const points = 100 * (Math.max(ratio(now), 0) - Math.max(ratio(before), 0));
  return [
    remark(`${job.title}, against ${comparison.earlier_title}. Lost and gained lines are those of written sources, not generated ones.`),
    comparison.earlier_incomplete && alertBox("bad", "The earlier job is INCOMPLETE, so a gain may be none."),
    comparison.by_tests && alertBox("busy", "This job ran only some of the earlier job's tests, and is compared with what those reached."),
    !lost && alertBox("warn", "The earlier job is a saved report, which has no lines."), noteBoxes(notes),
    html("div", { class: "figures" }, shareFigure("Lines before", before), shareFigure("Lines now", now),
      figure("Change", `${points < 0 ? "−" : "+"}${Math.abs(points).toFixed(2)}`, aside("points"), points < 0 ? "bad" : ""),
      lost && [figure("Lost lines", count(linesIn(lost)), aside("ran only before"), lost.length ? "bad" : ""),
        figure("Gained lines", count(comparison.gained), aside("run only now"))]),
    nameBox("dropped", `No test runs these any more, which had ${counted(comparison.dropped_lines, "line")} that ran`, dropped, code),
    lost && [placeSections("lost", "Lines that no longer run", lost, true, "No line that could be followed was lost."),
      placeSections("untested", "New and changed lines that never ran", untested, false, "There is none.")],
    changesBox("changed-files", "Files whose figures changed", comparison.files),
    changesBox("changed-functions", "Functions whose figures changed", comparison.functions),
    nameBox("removed-tests", "Tests that are gone", comparison.removed_tests, code),
    nameBox("added-tests", "New tests", comparison.added_tests, (name) => testLink({ name })),
  ];
}

const comparisonPage = async () => ({
  title: "Comparison",
  element: column(html("h1", {}, "What changed since the earlier job"), farmJob && earlierJobChoice("comparison"),
    job.has_comparison && await readJson("comparison").then(comparisonParts, refusal("comparison"))),
});
