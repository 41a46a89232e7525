// One source file with its counts. Its address may name a `line`, an `instance` of the template on
// that line, and a `test` whose lines are then marked.
"use strict";

// Gives a function from a line to "own" if only the test reaches it, "reached", or "unreached".
async function readReachOf(file, name) {
  const [tests, testsOf] = await Promise.all([readTests(), readLineTests(file)]);
  const test = tests.find((each) => each.name === name);
  if (!test) throw new Error(`This job has no test “${name}”.`);
  const known = new Map();
  return (line) => {
    const numbers = testsOf(line);
    if (numbers.length === 0) return "unreached";
    if (!known.has(numbers)) known.set(numbers, numbers.includes(test.number));
    if (!known.get(numbers)) return "unreached";
    return numbers.length === 1 ? "own" : "reached";
  };
}

class FilePage {
  constructor(source, place, reach) {
    Object.assign(this, { source, place, reach, counts: source.counts });
    const dress = (line) => ({ classes: reach?.(line) });
    this.listing = new Listing(source, (first, last) => drawLines({ ...source, counts: this.counts }, first, last, dress));
    this.listing.element.addEventListener("click", (event) => this.hearClick(event));
    this.panel = html("aside", { id: "panel", tabindex: -1, "aria-label": "Details" });
    this.status = html("span", { class: "aside", role: "status" });
    this.title = source.file.name;
    this.element = html("div", { class: "file-page" }, this.heading(),
      html("div", { class: "panes" }, this.listing.element, this.panel));
  }

  heading() {
    const { file, text } = this.source;
    const stepper = (label, noun, key, wanted) => html("span", { class: "stepper" }, aside(label),
      button("↑", () => this.step(-1, wanted, noun), { title: `Previous ${noun} (${key.toUpperCase()})`, "aria-label": `Previous ${noun}` }),
      button("↓", () => this.step(1, wanted, noun), { title: `Next ${noun} (${key})`, "aria-label": `Next ${noun}` }));
    const shares = job.measures.filter(([key]) => file[key][1] > 0).map(([key, title]) =>
      html("span", { class: `share ${key}`, title: fraction(file[key]) }, aside(title), tag(percent(file[key]), toneOf(file[key]))));
    return html("div", { class: "file-heading" },
      html("div", { class: "heading" }, breadcrumbs(file.path), file.generated && tag("generated", "idle")),
      html("div", { class: "heading" }, shares, html("span", { class: "steppers" }, this.status,
        this.steps().map((step) => stepper(...step)))),
      incompleteBox(),
      file.newer && alertBox("warn", "This source is newer than its program, so counts may stand on the wrong lines."),
      !text.isKnown && alertBox("warn", "The text of this source is not in the report, so only its counts are shown."),
      this.reach && alertBox("busy", "Coloured lines are those that ", testLink({ name: this.place.test }),
        " reaches; a blue line is reached by no other test. Counts are those of all tests. ",
        link({ file: file.path }, "Show all lines")));
  }

  // What the reader can step through: a label, a noun, a key, and whether a line is one.
  steps() {
    const isIn = (state) => (line) => this.counts.of(line).state === state;
    return this.reach
      ? [["Reached", "reached line", "n", (line) => this.reach(line) !== "unreached"],
        ["Only this test", "line of only this test", "b", (line) => this.reach(line) === "own"]]
      : [["Missed", "missed line", "n", isIn("missed")], ["Partly run", "partly run line", "b", isIn("partly")]];
  }

  // Goes to the start of the next stretch of wanted lines. Lines without code do not end a stretch.
  step(direction, wanted, noun) {
    const hasCode = (line) => findRun(this.source.counts.runs, line) !== undefined;
    const startsStretch = (line) => {
      if (!hasCode(line) || !wanted(line)) return false;
      let before = line - 1;
      while (before > 0 && !hasCode(before)) before--;
      return before === 0 || !wanted(before) || this.source.functions.some(({ first }) => first === line);
    };
    const from = this.line || this.listing.firstLineInView - direction;
    for (let line = from + direction; line >= 1 && line <= this.source.lineCount; line += direction) {
      if (startsStretch(line)) return this.go({ line });
    }
    this.status.textContent = `No ${direction > 0 ? "later" : "earlier"} ${noun}`;
    return undefined;
  }

  get line() {
    const line = Number(this.place.line);
    return Number.isInteger(line) && line >= 1 && line <= this.source.lineCount ? line : 0;
  }

  // Moving within the file replaces the address, so that Back leaves the file. An instance stays
  // chosen only within its function.
  go(change) {
    const place = { ...this.place, ...change };
    if (functionAround(this.source, Number(place.line)) !== functionAround(this.source, this.line)) place.instance = null;
    history.replaceState(null, "", address(place));
    this.show(place);
  }

  // Whether the page can show this other place without being made again.
  takes(place) {
    return place.file !== undefined && findFile(place.file) === this.source.file && place.test === this.place.test;
  }

  show(place) {
    this.place = place;
    this.status.textContent = "";
    const around = functionAround(this.source, this.line);
    const chosen = place.instance ? Number(place.instance) : undefined;
    const instance = around?.listed[chosen];
    if (instance !== this.instance) {
      this.instance = instance;
      this.counts = instance ? countsOfInstance(this.source.counts, around, instance, this.source.text) : this.source.counts;
      this.listing.reset();
    }
    const hadFocus = this.panel.contains(document.activeElement) && document.activeElement.id;
    const choices = { chosen, choose: (number) => this.go({ instance: number }), close: () => this.go({ line: null }) };
    fill(this.panel, this.line ? linePanel(this.source, this.counts, this.line, choices) : functionsPanel(this.source, place));
    this.panel.classList.toggle("of-line", this.line > 0);
    this.panel.scrollTop = 0;
    this.listing.select(this.line);
    if (hadFocus !== false) (document.getElementById(hadFocus) ?? this.listing.element).focus();
  }

  focus() {
    this.listing.element.focus();
  }

  hearClick(event) {
    const row = event.target.closest(".line");
    if (!row || event.ctrlKey || event.metaKey || event.shiftKey || !getSelection().isCollapsed) return;
    event.preventDefault();
    this.go({ line: row.dataset.line });
    this.focus();
  }

  // Returns whether it took the key.
  hearKey({ key, target }) {
    const move = { j: 1, k: -1 }[key];
    const step = this.steps().find((each) => each[2] === key.toLowerCase());
    if (step) this.step(key === step[2] ? 1 : -1, step[3], step[1]);
    else if (move) this.go({ line: Math.min(Math.max(this.line ? this.line + move : this.listing.firstLineInView, 1), this.source.lineCount) });
    else if (key === "Escape") this.go({ line: null });
    else if (key === "Enter" && target === this.listing.element) this.panel.focus();
    else return false;
    return true;
  }
}

async function filePage(place) {
  const file = findFile(place.file);
  if (!file) throw new Error(`This report has no file “${place.file}”.`);
  const [source, reach] = await Promise.all(
    [readSource(file), place.test !== undefined && hasReach() ? readReachOf(file, place.test) : null]);
  return new FilePage(source, place, reach);
}
