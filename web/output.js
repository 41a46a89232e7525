// The output of failed attempts. Each is fetched when the reader opens it.
import { html } from "./dom.js";

// Returns a function that draws a row which unfolds to an output. `redraw` must call that again.
export function outputRows(visit, redraw) {
  const outputs = new Map();

  async function load(path) {
    if (outputs.get(path)?.isLoaded) return;
    outputs.set(path, await visit.get(path).then(
      ({ output }) => ({ isLoaded: true, text: output || "(It printed nothing.)" }),
      (error) => ({ text: `The output cannot be shown: ${error.message}.` })));
    redraw();
  }

  return (job, failure, summary, footer) => {
    const path = `jobs/${job}/failures/${failure}`;
    return html("details", { key: path, ontoggle: ({ target }) => target.open && load(path) },
      html("summary", {}, summary),
      html("pre", {}, outputs.get(path)?.text ?? "Loading…"),
      footer);
  };
}
