// The panel beside a source: all that is known of one line, or else the file's functions.
"use strict";

const panelPart = (id, title, ...content) => html("section", { id }, html("h3", {}, title), content);

const timesWords = (times) => (times ? `ran ${times === 1 ? "once" : `${count(times)} times`}` : "never ran");

function functionsPanel({ functions }, place) {
  const entry = (each) => html("a", { href: address({ ...place, line: each.first, instance: null }), class: "entry" },
    html("span", { class: "code clipped", title: each.name }, briefName(each)),
    each.calls ? tag(percent(each.lines), toneOf(each.lines)) : tag("never ran", "bad"));
  return [
    panelPart("outline", counted(functions.length, "function"), longList(functions, entry, 300)),
    remark("Click a line for its branches, macros and tests."),
  ];
}

// ---- Functions and their instances ----

const functionAround = ({ functions }, line) => functions.findLast(({ first, last }) => first <= line && line <= last);

function instanceChoice(around, chosen, choose) {
  const { listed, instances, instancesRun } = around;
  const options = listed.map(({ name, calls, share }, number) =>
    html("option", { value: number, selected: number === chosen }, `${shortCount(calls)}× · ${percent(share)} · ${name}`));
  const onchange = ({ target }) => choose(target.value === "" ? null : target.value);
  return [
    remark(`${count(instancesRun)} of ${counted(instances, "instance")} ran.`,
      listed.length > 0 && listed.length < instances && ` The ${listed.length} that ran most often can be shown alone.`),
    listed.length > 0 && html("select", { id: "instance", "aria-label": "Instance", onchange },
      html("option", { value: "" }, "All instances together"), options),
    listed[chosen] && html("p", {}, code(listed[chosen].name)),
  ];
}

const functionPart = (around, chosen, choose) => panelPart("function", "Function",
  html("p", { class: "code clipped", title: around.name }, around.name),
  remark(`It ${timesWords(around.calls)}. Lines: ${fraction(around.lines)}.`),
  around.instances > 1 && instanceChoice(around, chosen, choose));

// ---- Branches and conditions ----

const conditionText = (text, row, isInMacro) =>
  [code(text.excerpt(row) || `column ${row[1]}`), isInMacro && aside(" inside the macro")];

const smallTable = (titles, rows) => html("table", { class: "grid" },
  html("thead", {}, html("tr", {}, titles.map((title, column) => html("th", { class: column > 0 && "numeric" }, title)))),
  html("tbody", {}, rows.map((cells) => html("tr", {},
    cells.map((cell, column) => html("td", { class: column > 0 && "numeric" }, cell))))));

function outcomeCell(times) {
  if (times === null) return html("span", { class: "aside", title: "Ruled out at compile time" }, "–");
  return times ? count(times) : tag("0", "bad");
}

const branchesPart = (text, branches) => panelPart("branches", "Branches", smallTable(["Condition", "True", "False"],
  branches.map((row) => [conditionText(text, row, row[6]), outcomeCell(row[4]), outcomeCell(row[5])])));

const conditionsPart = (text, conditions) => panelPart("mcdc", "MC/DC", smallTable(["Condition", "Decided the outcome alone"],
  conditions.map((row) => [conditionText(text, row, row[5]), row[4] ? tag("shown", "good") : tag("not shown", "bad")])));

// ---- Macros ----

// The file and the lines that define a use's macro. The name must fit, since `defined_in` has every
// file with a macro at that place.
async function findDefinition(use, name) {
  for (const file of use.defined_in.map((number) => job.files[number])) {
    const text = await readText(file);
    const continues = (line) => text.lines(line).trimEnd().endsWith("\\");
    let [first, last] = [use.defined_at, use.defined_at];
    while (first > 1 && continues(first - 1)) first--;
    while (continues(last)) last++;
    if (text.lines(first, last).match(/#[\s\\]*define[\s\\]+([^\s(\\]+)/)?.[1] === name) return { file, text, first, last };
  }
  return null;
}

// The counts inside one use, on the lines of the definition. The innermost region decides.
function countsOfUse(use, { text, first, last }) {
  const regions = [...use.regions ?? [], ...(use.macros ?? []).map(({ at, count: times }) => [...at, times])]
    .toSorted((a, b) => a[0] - b[0] || a[1] - b[1] || b[2] - a[2] || b[3] - a[3]);
  const lines = [];
  const missed = [];
  for (let line = first; line <= last; line++) {
    const touching = regions.filter((region) => region[0] <= line && line <= region[2]);
    const entering = touching.findLast((region) => region[0] < line)?.[4];
    const starting = touching.filter((region) => region[0] === line).map((region) => region[4]);
    lines.push([line, line, Math.max(entering ?? (starting.length ? 0 : use.count), ...starting)]);
    for (const region of touching.filter((each) => each[4] === 0 && lines.at(-1)[2] > 0)) {
      missed.push([line, region[0] === line ? region[1] : 1, region[2] === line ? region[3] : 0]);
    }
  }
  return new Counts({ lines, missed }, text);
}

async function expansionOf(use, name) {
  const included = use.defined_in.map((number) => job.files[number])
    .find((file) => /^["<]/.test(name) && `/${name.slice(1, -1)}`.endsWith(`/${file.name}`));
  if (included) return html("p", {}, "It includes ", fileLink(included.path, use.defined_at));
  const definition = await findDefinition(use, name);
  if (!definition) return remark("Its definition is not among the sources of this report.");
  const { file, text, first, last } = definition;
  return [
    html("div", { class: "excerpt", tabindex: 0 }, html("div", { class: "sheet" },
      drawLines({ file, text, counts: countsOfUse(use, definition) }, first, last))),
    html("p", {}, fileLink(file.path, first)),
    (use.macros ?? []).map((inner) => macroUse(text, inner, false)),
  ];
}

function macroUse(text, use, isOpen) {
  const written = text.excerpt(use.at);
  const name = written.match(/["<].*[">]$/)?.index === 0 ? written : written.match(/^[^\s(]*/)[0];
  const details = html("details", { class: "macro", open: isOpen },
    html("summary", {}, code(name || `column ${use.at[1]}`), aside(timesWords(use.count))));
  details.addEventListener("toggle", () => details.append(later(() => expansionOf(use, name))), { once: true });
  return details;
}

// ---- Tests ----

async function testsOfLine(file, line) {
  const [tests, testsOf] = await Promise.all([readTests(), readLineTests(file)]);
  const reaching = testsOf(line).map((number) => tests[number]);
  const doubtful = tests.filter((test) => test.uncertain).length;
  const entry = (test) => html("div", { class: "entry" }, testLink(test), test.verdict !== "passed" && verdictTags(test));
  return [
    remark(`${count(reaching.length)} of ${counted(tests.length, "test")} reached this line.`,
      doubtful > 0 && ` What ${count(doubtful)} reached is not fully known.`),
    longList(reaching, entry, 25),
  ];
}

// `chosen` is the number of the instance that is shown, which `choose` changes.
function linePanel(source, counts, line, { chosen, choose, close }) {
  const heading = (summary) => html("div", { class: "heading" }, html("h2", {}, `Line ${line}`), summary,
    button("×", close, { class: "close", "aria-label": "Close" }));
  const { times, state, branches, conditions } = counts.of(line);
  const around = functionAround(source, line);
  if (!state && !around) return [heading(tag("no code", "idle")), functionsPanel(source, { file: source.file.path })];
  const uses = source.macros.get(line) ?? [];
  const tone = { ran: "good", partly: "warn", missed: "bad" }[state];
  return [
    heading(state ? tag(timesWords(times) + (state === "partly" ? ", in part" : ""), tone) : tag("no code", "idle")),
    around && functionPart(around, chosen, choose),
    branches.length > 0 && branchesPart(source.text, branches),
    conditions.length > 0 && conditionsPart(source.text, conditions),
    uses.length > 0 && panelPart("macros", "Macros", uses.map((use) => macroUse(source.text, use, uses.length === 1))),
    times > 0 && panelPart("line-tests", "Tests", hasReach() ? later(() => testsOfLine(source.file, line))
      : remark("Run the job with --per-test to see the tests of each line.")),
  ];
}
