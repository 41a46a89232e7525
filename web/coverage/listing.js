// Source lines as elements: a few of them for a diff or a macro, or a whole file that is drawn as it
// scrolls into view.
"use strict";

const LINE_HEIGHT = 20; // pixels, as in browser.css
const LINES_IN_BLOCK = 100;

// Control characters get pictures, and so do those that would reorder the text around them.
const visible = (text) => text.replace(/[\0-\x08\x0b-\x1f]|([\u202a-\u202e\u2066-\u2069])/g,
  (character, reorders) => (reorders ? "\ufffd" : String.fromCharCode(0x2400 + character.charCodeAt(0))));

// `pieces` are those of SourceText.highlight, and `gaps` those of Counts.
function drawText(pieces, gaps) {
  const edges = [...new Set(gaps.flat())].sort((a, b) => a - b);
  const parts = [];
  let at = 0;
  for (const [text, colour] of pieces) {
    const cuts = [at, ...edges.filter((edge) => edge > at && edge < at + text.length), at + text.length];
    for (let i = 0; i + 1 < cuts.length; i++) {
      const words = visible(text.slice(cuts[i] - at, cuts[i + 1] - at));
      if (gaps.some(([start, end]) => start <= cuts[i] && cuts[i] < end)) parts.push(html("mark", { class: colour }, words));
      else parts.push(colour ? html("span", { class: colour }, words) : words);
    }
    at += text.length;
  }
  return html("span", { class: "text" }, parts);
}

const timesCell = (times, kind = "") => html("span",
  { class: `times ${kind}`, title: times >= 1000 && count(times) }, times !== undefined && shortCount(times));

const takenCell = ([taken, total]) => html("span",
  { class: `taken ${taken < total ? "short" : ""}`, title: total > 0 && `${taken} of ${total} branches taken` },
  total > 0 && `${taken}/${total}`);

// `dress` gives a line's further `classes`, and may give a cell to go `before` its count or `after`.
function drawLines({ file, text, counts }, first, last, dress = () => ({})) {
  const highlighted = text.highlight(first, last);
  return Array.from({ length: last - first + 1 }, (_, offset) => {
    const line = first + offset;
    const { times, state, gaps, taken } = counts.of(line);
    const { classes = "", before, after } = dress(line);
    return html("div", { class: `line ${state} ${classes}`, "data-line": line },
      html("span", { class: "gutter" },
        html("a", { class: "line-number", href: address({ file: file.path, line }), tabindex: -1 }, String(line)),
        before, timesCell(times), takenCell(times ? taken : [0, 0]), after),
      drawText(highlighted[offset] ?? [], gaps));
  });
}

// A whole file. A block of lines is plain text until it comes near the view, so that the browser's
// own search still finds every line.
class Listing {
  constructor(source, draw) {
    this.source = source;
    this.draw = draw;
    this.blocks = [];
    this.sheet = html("div", { class: "sheet" });
    this.element = html("div", { class: "listing", tabindex: 0, role: "region", "aria-label": "Source" }, this.sheet);
    this.observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) if (isIntersecting) this.drawBlock(target);
    }, { root: this.element, rootMargin: "600px" });
    this.sheet.style.setProperty("--digits", Math.max(String(source.lineCount).length, 3));
    this.sheet.style.setProperty("--columns", this.widestLine());
    this.reset();
  }

  // An upper bound, in characters.
  widestLine() {
    const { text } = this.source;
    let widest = 0;
    for (let line = 1; line <= text.lineCount; line++) {
      const length = text.offsetOf(line + 1) - text.offsetOf(line);
      if (4 * length <= widest) continue;
      widest = Math.max(widest, length + 3 * (text.lines(line).match(/[^ -~]/g)?.length ?? 0));
    }
    return widest;
  }

  // Forgets what was drawn, for when the counts have changed.
  reset() {
    const { text, lineCount } = this.source;
    this.observer.disconnect();
    this.blocks = [];
    for (let first = 1; first <= lineCount; first += LINES_IN_BLOCK) {
      const last = Math.min(first + LINES_IN_BLOCK - 1, lineCount);
      const block = html("div", { class: "block undrawn", style: { height: `${(last - first + 1) * LINE_HEIGHT}px` } },
        text.lines(first, last));
      this.blocks.push(Object.assign(block, { first, last }));
      this.observer.observe(block);
    }
    fill(this.sheet, this.blocks);
  }

  drawBlock(block) {
    if (!block.classList.contains("undrawn")) return;
    block.classList.remove("undrawn");
    this.observer.unobserve(block);
    fill(block, this.draw(block.first, block.last));
  }

  // Marks one line, or none, and brings it into view.
  select(line) {
    this.sheet.querySelector(".selected")?.classList.remove("selected");
    const block = this.blocks[Math.floor((line - 1) / LINES_IN_BLOCK)];
    if (!block) return;
    this.drawBlock(block);
    block.children[line - block.first].classList.add("selected");
    const { scrollTop, clientHeight } = this.element;
    const top = (line - 1) * LINE_HEIGHT;
    if (top < scrollTop || top + LINE_HEIGHT > scrollTop + clientHeight) this.element.scrollTop = top - clientHeight / 3;
  }

  get firstLineInView() {
    return Math.ceil(this.element.scrollTop / LINE_HEIGHT) + 1;
  }
}
