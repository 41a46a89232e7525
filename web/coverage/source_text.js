// The text of one source file. Prism highlights only the lines that are asked for, so a file of
// 50,000 lines costs no more to show than a short one.
"use strict";

const LANGUAGES = { c: "c", m: "objectivec", mm: "objectivec", rs: "rust", swift: "swift" };
const LONGEST_HIGHLIGHTED_LINE = 5000; // some of Prism's patterns take quadratic time

// Prism's kinds of token, as the few that have a colour.
const COLOURS = {
  comment: "comment", string: "string", char: "string", "raw-string": "string", keyword: "keyword",
  directive: "keyword", "directive-hash": "keyword", number: "literal", boolean: "literal",
  constant: "literal", function: "callee", "function-definition": "callee", "macro-name": "callee",
  "class-name": "type", "type-definition": "type", attribute: "type",
};

// Comments and strings, which are the tokens that may span lines or hide the start of one that does.
const LONG_TOKEN = /\/\/.*|\/\*[^]*?(?:\*\/|$)|R"([^\s()\\]{0,16})\([^]*?(?:\)\1"|$)|"(?:\\[^]|[^"\\\n]){0,5000}"|'\\?.'/g;

class SourceText {
  // A text that is not UTF-8 is read as one character for each byte.
  constructor(bytes, name) {
    this.language = LANGUAGES[name.split(".").pop()] ?? "cpp";
    this.isKnown = bytes.byteLength > 0;
    let text;
    try {
      text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
      this.isUtf8 = true;
    } catch {
      text = new TextDecoder("latin1").decode(bytes);
    }
    this.text = text.replace(this.language === "rust" ? /\r\n/g : /\r\n?/g, "\n");
    this.starts = [0]; // of each line, and then of the one after the last
    for (let at = 0; (at = this.text.indexOf("\n", at) + 1);) this.starts.push(at);
    if (this.starts.at(-1) < this.text.length) this.starts.push(this.text.length + 1);
    this.lineCount = this.starts.length - 1;
    this.longTokens = []; // the insides of those with several lines, as runs, up to `scanned`
    this.scanned = 0;
  }

  offsetOf(line) {
    return this.starts[Math.min(line - 1, this.lineCount)];
  }

  lines(first, last = first) {
    return first > this.lineCount ? "" : this.text.slice(this.offsetOf(first), this.offsetOf(last + 1) - 1);
  }

  // Columns count bytes from 1, and 0 is the end of the line.
  indexOf(line, column) {
    const text = this.lines(line);
    if (column === 0) return text.length;
    if (!this.isUtf8 || !/[^\0-\x7f]/.test(text)) return Math.min(column - 1, text.length);
    return new TextEncoder().encodeInto(text, new Uint8Array(Math.min(column - 1, 3 * text.length))).read;
  }

  excerpt([firstLine, firstColumn, lastLine, endColumn]) {
    const [start, end] = [[firstLine, firstColumn], [lastLine, endColumn]]
      .map(([line, column]) => this.offsetOf(line) + this.indexOf(line, column));
    return this.text.slice(start, Math.min(end, start + 300)).replace(/\s+/g, " ");
  }

  // The token of several lines that `offset` lies inside, if there is one.
  tokenAround(offset) {
    while (this.scanned < offset) {
      LONG_TOKEN.lastIndex = this.scanned;
      const match = LONG_TOKEN.exec(this.text);
      this.scanned = match ? LONG_TOKEN.lastIndex : Infinity;
      if (match?.[0].includes("\n")) this.longTokens.push([match.index + 1, this.scanned - 1]);
    }
    const inside = findRun(this.longTokens, offset);
    return inside && { start: inside[0] - 1, end: inside[1] + 1, colour: this.text[inside[0] - 1] === "/" ? "comment" : "string" };
  }

  // For each of these lines, its pieces as [text, colour]. Prism gets what lies between the tokens
  // that run into and out of them.
  highlight(first, last) {
    const lines = [[]];
    const add = (token, colour = "") => {
      if (Array.isArray(token)) return token.forEach((inner) => add(inner, colour));
      if (typeof token !== "string") return add(token.content, COLOURS[token.type] ?? colour);
      return token.split("\n").forEach((piece, number) => {
        if (number > 0) lines.push([]);
        if (piece) lines.at(-1).push([piece, colour]);
      });
    };
    const start = this.offsetOf(first);
    const end = Math.max(this.offsetOf(last + 1) - 1, start);
    const [entering, leaving] = [this.tokenAround(start), this.tokenAround(end)];
    const from = Math.min(entering?.end ?? start, end);
    const to = Math.max(leaving?.start ?? end, from);
    const between = this.text.slice(from, to);
    const isEasy = between.split("\n").every((line) => line.length <= LONGEST_HIGHLIGHTED_LINE);
    add(this.text.slice(start, from), entering?.colour);
    add(isEasy ? Prism.tokenize(between, Prism.languages[this.language]) : between);
    add(this.text.slice(to, end), leaving?.colour);
    return lines;
  }
}

const readText = (file) => readDocument(`texts/${file.number}`,
  async (response) => new SourceText(await response.arrayBuffer(), file.name));
