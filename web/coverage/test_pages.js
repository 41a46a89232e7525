// The list of tests, and one test with what it reaches.
"use strict";

const NO_REACH = "Run the job with --per-test to see what each test reaches.";

async function testsPage() {
  const [tests, totals] = await Promise.all([readTests(), hasReach() ? readJson("reach-totals") : null]);
  const reach = (part) => (test) => totals.tests[test.number]?.[part] ?? 0;
  const filter = html("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the tests", oninput: () => table.draw() });
  const columns = [
    { title: "Test", key: (test) => test.name, cell: testLink },
    tests.some((test) => test.verdict) && [
      { title: "Verdict", key: (test) => test.verdict ?? "", class: "tags", cell: verdictTags },
      { title: "Time", key: (test) => test.seconds ?? 0, descends: true, class: "numeric roomy", cell: testTime }],
    totals && [numberColumn("Lines", reach(0), "roomy"), numberColumn("Unique", reach(1))],
  ].flat().filter(Boolean);
  const table = sortedTable(columns, { title: totals ? "Unique" : "Test", descends: Boolean(totals) },
    (compare) => tests.filter(matcher(filter.value)).sort(compare), 100);
  return {
    title: "Tests",
    element: column(html("div", {}, html("h1", {}, "Tests"),
      remark(totals ? "“Lines” counts the lines that a test reaches, and “Unique” those that no other test reaches." : NO_REACH)),
    box("tests", counted(tests.length, "test"), table.element, filter)),
  };
}

async function readFilesOf(test) {
  const first = test.number - (test.number % job.tests_in_reach);
  const rows = (await readJson(`reach/${first / job.tests_in_reach}`)).tests[test.number - first] ?? [];
  return rows.map(([number, lines, own]) => ({ file: job.files[number], lines, own }));
}

// The stretches of one file that only this test reaches, each with its function.
async function ownStretches(file, test) {
  const [source, reach] = await Promise.all([readSource(file), readReachOf(file, test.name)]);
  const lines = source.counts.runs.flatMap(([first, last, times]) =>
    Array.from({ length: times ? last - first + 1 : 0 }, (_, offset) => first + offset));
  const stretches = hunksAround(lines.filter((line) => reach(line) === "own").map((line) => [line, line]), 2, source);
  return drawHunks(source, stretches, { dress: (line) => ({ classes: reach(line) }) });
}

async function testPage({ test: name }) {
  const tests = await readTests();
  const test = tests.find((each) => each.name === name);
  if (!test) throw new Error(`This job has no test “${name}”.`);
  const rows = hasReach() ? await readFilesOf(test) : [];
  const owned = rows.filter(({ own }) => own > 0).sort((a, b) => b.own - a.own);
  const placeOf = ({ file }) => ({ file: file.path, test: name });
  const files = listTable(rows, [
    { title: "File", key: (row) => row.file.path, cell: (row) => link(placeOf(row), code(row.file.path)) },
    numberColumn("Lines", (row) => row.lines), numberColumn("Unique", (row) => row.own),
  ], { title: "Lines", descends: true }, 25);
  const ownSection = (row) =>
    fileSection(link(placeOf(row), code(row.file.path)), tag(counted(row.own, "line"), "busy"), () => ownStretches(row.file, test));
  return {
    title: name,
    element: column(
      html("div", { class: "heading" }, html("h1", { class: "code" }, name), verdictTags(test), test.code && aside(test.code),
        farmJob && html("a", { href: `../../../#/jobs/${farmJob}/test?${new URLSearchParams({ name })}` }, "Its history")),
      test.uncertain && alertBox("warn", "This test did not run, or some of its counts were lost. It may reach more than is shown."),
      html("div", { class: "figures" },
        test.verdict && [figure("Time", testTime(test)), figure("Attempts", count(test.attempts))],
        hasReach() && [figure("Files reached", count(rows.length)), figure("Lines reached", count(sum(rows, (row) => row.lines))),
          figure("Only by this test", count(sum(rows, (row) => row.own)))]),
      hasReach() ? [
        sectionList("only", "What only this test reaches", owned, ownSection, "Another test reaches each of its lines too."),
        box("reached", "All that it reaches", files),
      ] : remark(NO_REACH)),
  };
}
