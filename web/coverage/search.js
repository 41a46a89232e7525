// The search field: files, functions and tests whose names hold every word that was typed.
"use strict";

const RESULTS_OF_KIND = 12;

// Gives a test for anything that has a name.
function matcher(query, nameOf = (item) => item.name) {
  const patterns = query.split(/\s+/).filter(Boolean).map((word) => new RegExp(word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), "i"));
  return (item) => patterns.every((pattern) => pattern.test(nameOf(item)));
}

// The shortest names are the closest. A match in a function's parameters or a file's folders is worse
// than one in its own name.
function bestOf(items, query, nameOf, ownNameOf) {
  const isClose = matcher(query, ownNameOf);
  return items.filter(matcher(query, nameOf))
    .map((item) => [ownNameOf(item).length + (isClose(item) ? 0 : 1e6), item])
    .sort((a, b) => a[0] - b[0]).map(([, item]) => item);
}

const SEARCHES = [
  ["Files", async (query) => bestOf(job.files, query, (file) => file.path, (file) => file.name),
    (file) => [{ file: file.path }, file.path, file.lines[1] > 0 && tag(percent(file.lines), toneOf(file.lines))]],
  ["Functions", async (query) => bestOf(await readFunctions(), query, (each) => each.name, briefName),
    (each) => [functionPlace(each), each.name, each.calls ? tag(percent(each.lines), toneOf(each.lines)) : tag("never ran", "bad")]],
  ["Tests", async (query) => bestOf(await readTests(), query, (test) => test.name, (test) => test.name),
    (test) => [{ test: test.name }, test.name, verdictTags(test)]],
];

function startSearch() {
  const field = document.querySelector("#search input");
  const found = document.getElementById("found");
  const options = () => [...found.querySelectorAll("[role=option]")];
  const chosen = () => found.querySelector("[aria-selected=true]");

  function setOpen(isOpen) {
    found.hidden = !isOpen;
    field.setAttribute("aria-expanded", String(isOpen));
  }
  function choose(option) {
    chosen()?.removeAttribute("aria-selected");
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    field.setAttribute("aria-activedescendant", option?.id ?? "");
  }
  function group([title, find, describe], query) {
    const option = ([place, name, tags], number) => html("a",
      { id: `found-${title}-${number}`, class: "entry", role: "option", href: address(place), tabindex: -1 },
      html("span", { class: "code clipped", title: name }, name), tags);
    return html("div", { role: "group", "aria-label": title }, html("h3", {}, title), later(async () => {
      const items = await find(query);
      return [items.slice(0, RESULTS_OF_KIND).map(describe).map(option), items.length === 0 && remark("None"),
        items.length > RESULTS_OF_KIND && remark(`and ${count(items.length - RESULTS_OF_KIND)} more; add a word to narrow them`)];
    }));
  }
  function search() {
    const query = field.value.trim();
    fill(found, query && SEARCHES.filter(([title]) => title !== "Tests" || job.test_count > 0).map((kind) => group(kind, query)));
    choose(null);
    setOpen(query !== "");
  }

  field.disabled = false;
  field.addEventListener("input", search);
  field.addEventListener("focus", search);
  field.addEventListener("blur", () => setOpen(false));
  field.addEventListener("keydown", (event) => {
    const all = options();
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move) choose(all.at(chosen() ? (all.indexOf(chosen()) + move) % all.length : Math.min(move, 0)));
    else if (event.key === "Enter") (chosen() ?? all[0])?.click();
    else if (event.key === "Escape") focusPage();
    else return;
    event.preventDefault();
  });
  found.addEventListener("mousedown", (event) => event.preventDefault()); // or the blur would hide it
  found.addEventListener("click", ({ target }) => target.closest("a") && focusPage());
}
