// The job that the pages are about: its files, folders, functions and tests.
"use strict";

const MEASURES = [["lines", "Lines"], ["functions", "Functions"], ["regions", "Regions"],
  ["branches", "Branches"], ["mcdc", "MC/DC"]];

const job = {}; // the document "index", once openJob has read it

async function openJob() {
  Object.assign(job, await readJson("index"));
  job.has_comparison ||= Boolean(comparedJob);
  job.files.forEach((file, number) => Object.assign(file, { number, name: file.path.split("/").pop() }));
  job.byPath = new Map(job.files.map((file) => [file.path, file]));
  job.measures = MEASURES.filter(([key]) => key === "lines" || job.files.some((file) => file[key][1] > 0));
}

// Paths in addresses start from the job's root, or are absolute.
function fromRoot(path) {
  if (job.root.startsWith(path.replace(/\/?$/, "/"))) return "";
  return path.startsWith(job.root) ? path.slice(job.root.length) : path;
}

const findFile = (path) => job.byPath.get(fromRoot(path));

function fileLink(path, line) {
  const text = code(fromRoot(path) + (line ? `:${line}` : ""));
  return findFile(path) ? link({ file: fromRoot(path), line }, text) : text;
}

// The links to each folder on the way to a path, and its last name.
function breadcrumbs(path) {
  const names = path.split("/").filter(Boolean);
  const steps = [job.root.replace(/\/$/, "").split("/").pop() || "/", ...names];
  return html("h1", { class: "crumbs", title: job.root + path }, steps.map((name, depth) =>
    (depth === names.length ? html("span", {}, name)
      : [link({ folder: names.slice(0, depth).join("/") }, name), aside("/")])));
}

// What may be wrong with the figures. Every page shows the first.
const incompleteBox = () => job.incomplete &&
  alertBox("bad", "This job is INCOMPLETE: it lost some counts, so its figures may be too low.");
const doubtBoxes = () => [job.warnings.map((text) => alertBox("warn", `Warning: ${text}.`)), noteBoxes(job.notes)];

// ---- Functions ----

const functionOfRow = (file, [name, first, last, calls, covered, lines, instances, instancesRun]) => ({
  file, name: name.replaceAll("(anonymous namespace)::", ""), first, last, calls, lines: [covered, lines], instances, instancesRun,
});

// Without its parameters and its outer scopes.
function briefName({ name }) {
  const own = name.match(/^(?:operator\(\)|[^(])*/)[0].split("::").at(-1) || name;
  return /\)[^()]*::(\$_|\{lambda)/.test(name) ? `${own} › lambda` : own;
}

const readFunctions = () => readJson("functions", ({ files }) =>
  files.flatMap((rows, number) => rows.map((row) => functionOfRow(job.files[number], row))));

const functionPlace = ({ file, first }) => ({ file: file.path, line: first });

// ---- Tests ----

const hasReach = () => job.tests_in_reach > 0;

const readTests = () => readJson("tests", ({ tests }) => tests.map((test, number) => ({ ...test, number })));

const VERDICT_TONES = { passed: "good", failed: "bad", skipped: "idle", "not run": "warn" };

// All that is known of how a test went. A test from a bare per-test index has no verdict.
const verdictTags = (test) => [
  test.verdict && tag(test.verdict, VERDICT_TONES[test.verdict]),
  test.attempts > 1 && tag(`${test.verdict === "passed" ? "flaky, " : ""}${test.attempts} attempts`, "warn"),
  test.reused && tag("reused", "busy"),
];

const testTime = ({ seconds }) => (seconds === undefined ? "–" : `${seconds.toFixed(2)} s`);
const testLink = ({ name }) => link({ test: name }, code(name));

// A set is the numbers at which membership turns on and off, or bits in Base64.
function testsInSet(set) {
  const numbers = [];
  if (typeof set === "string") {
    const bytes = atob(set);
    for (let test = 0; test < 8 * bytes.length; test++) {
      if ((bytes.charCodeAt(test >> 3) >> (test & 7)) & 1) numbers.push(test);
    }
  } else {
    for (let i = 0; i < set.length; i += 2) {
      for (let test = set[i]; test < set[i + 1]; test++) numbers.push(test);
    }
  }
  return numbers;
}

// Gives a function from a line of the file to the numbers of its tests.
const readLineTests = (file) => readJson(`line-tests/${file.number}`, ({ lines, sets }) => {
  const unpacked = [];
  return (line) => {
    const set = findRun(lines, line)?.[2];
    return set === undefined ? [] : (unpacked[set] ??= testsInSet(sets[set]));
  };
});
