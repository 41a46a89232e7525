// A folder: its figures, the tree of what it holds, and its largest functions that never ran.
"use strict";

// What the reader has chosen lasts from one folder to the next.
const treeOrder = { title: "Name", descends: false };
const openFolders = new Set();
let hidesGenerated = false;

// A file that has only macros has no figures, and is left to the search.
const filesUnder = (prefix) => job.files.filter((file) =>
  file.path.startsWith(prefix) && file.lines[1] > 0 && !(hidesGenerated && file.generated));

// A folder that holds only another folder shares its row.
function folderOf(files, path, name) {
  const groups = groupBy(files, (file) => file.path.slice(path.length).match(/^[^/]*\/?/)[0]);
  const children = [...groups].map(([step, inside]) =>
    (step.endsWith("/") ? folderOf(inside, path + step, step) : inside[0]));
  if (name && children.length === 1 && children[0].children) return { ...children[0], name: name + children[0].name };
  const shares = MEASURES.map(([key]) => [key, [0, 1].map((part) => sum(children, (child) => child[key][part]))]);
  return { path, name, children, generated: children.every((child) => child.generated), ...Object.fromEntries(shares) };
}

function treeTable(folder) {
  const rowsOf = ({ children }, depth, compare) => children
    .toSorted((a, b) => (treeOrder.title === "Name" && Boolean(b.children) - Boolean(a.children)) || compare(a, b))
    .flatMap((child) => [{ ...child, depth },
      ...(child.children && openFolders.has(child.path) ? rowsOf(child, depth + 1, compare) : [])]);

  function toggle(path) {
    if (!openFolders.delete(path)) openFolders.add(path);
    table.draw();
    [...table.element.querySelectorAll(".twisty")].find((each) => each.dataset.path === path).focus();
  }
  const nameCell = ({ path, name, children, depth, generated }) =>
    html("div", { class: "branch", style: { paddingLeft: `${depth * 16}px` } },
      children ? button("", () => toggle(path),
        { class: "twisty", "data-path": path, "aria-expanded": String(openFolders.has(path)), "aria-label": `Contents of ${name}` })
        : html("span", { class: "leaf" }),
      html("span", {}, link(children ? { folder: path.slice(0, -1) } : { file: path }, code(name)),
        generated && [" ", tag("generated", "idle")]));
  const shareColumn = ([key, title]) => ({
    title, key: (row) => ratio(row[key]), class: `numeric ${key === "lines" ? "" : "wide"}`,
    cell: (row) => html("span", { class: `measure ${key}`, title: fraction(row[key]) },
      row[key][1] > 0 && meter(row[key]), html("span", {}, percent(row[key]))),
  });
  const [lines, ...others] = job.measures.map(shareColumn);
  const columns = [{ title: "Name", key: (row) => row.name, cell: nameCell }, lines,
    numberColumn("Missed", (row) => row.lines[1] - row.lines[0], "roomy"),
    numberColumn("Total", (row) => row.lines[1], "wide"), ...others];
  const table = sortedTable(columns, treeOrder, (compare) => rowsOf(folder, 0, compare), Infinity);
  return table.element;
}

async function neverRunTable(prefix, step) {
  const rows = (await readFunctions()).filter(({ calls, file }) => !calls && !file.generated && file.path.startsWith(prefix));
  if (rows.length === 0) return remark("Every function of the written sources ran.");
  return listTable(rows, [
    { title: "Function", key: (row) => row.name,
      cell: (row) => html("a", { href: address(functionPlace(row)), class: "code clipped", title: row.name }, row.name) },
    { title: "Place", key: (row) => row.file.path, class: "roomy",
      cell: (row) => html("span", { class: "code aside", title: row.file.path }, `${row.file.name}:${row.first}`) },
    numberColumn("Lines", (row) => row.lines[1]),
  ], { title: "Lines", descends: true }, step);
}

function jobFacts() {
  const facts = job.jobs.flatMap(({ label, commit, clean, narrowed_by: narrowedBy = {} }) => [
    label && `label ${label}`,
    commit && `commit ${commit.slice(0, 12)}${clean === false ? " with changes" : ""}`,
    Object.keys(narrowedBy ?? {}).length > 0 && `narrowed by ${Object.keys(narrowedBy).join(", ")}`,
  ]);
  return remark([job.title, ...new Set(facts.filter(Boolean))].join(" · "));
}

// A folder may also be named by the end of its path, such as "llvm/lib/MC".
function findFolder(name) {
  const prefix = fromRoot(name).replace(/([^/])\/*$/, "$1/");
  if (job.files.some(({ path }) => path.startsWith(prefix))) return prefix;
  for (const { path } of prefix.startsWith("/") ? [] : job.files) {
    const at = (job.root + path).indexOf(`/${prefix}`);
    if (at >= 0) return fromRoot((job.root + path).slice(0, at + 1) + prefix);
  }
  throw new Error(`This report has no folder “${name}”.`);
}

function folderPage({ folder: name = "" }) {
  const prefix = findFolder(name);
  const figures = html("div", { class: "figures" });
  const tree = html("div");
  function draw() {
    const folder = folderOf(filesUnder(prefix), prefix, "");
    fill(figures, job.measures.map(([key, title]) => shareFigure(title, folder[key])));
    fill(tree, treeTable(folder));
  }
  function hearChoice({ target }) {
    hidesGenerated = target.checked;
    draw();
  }
  draw();
  const choice = job.files.some((file) => file.generated && file.path.startsWith(prefix)) && html("label", { class: "aside" },
    html("input", { type: "checkbox", checked: hidesGenerated, onchange: hearChoice }), " Leave out generated sources");
  return {
    title: prefix || "Coverage",
    element: column(html("div", {}, breadcrumbs(prefix), jobFacts()), doubtBoxes(), figures,
      box("tree", "Folders and files", tree, choice),
      box("never-ran", "The largest functions that never ran", later(() => neverRunTable(prefix, 10)))),
  };
}

const neverRunPage = async () => ({
  title: "Never ran",
  element: column(html("div", {}, html("h1", {}, "Functions that never ran"),
    remark("Generated sources are left out. A template ran if any of its instances did.")),
  html("section", { id: "never-ran", class: "box" }, await neverRunTable("", 100))),
});
