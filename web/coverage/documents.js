// The job's documents, which docs/browser.md describes. A static site has each as a script that
// calls `receive`. A coordinator serves them from its API, which lies three folders above the page.
"use strict";

const staticFolder = document.documentElement.dataset.documents;
const farmJob = staticFolder ? null : location.pathname.match(/\/jobs\/(\d+)\/coverage\//)?.[1];
const comparedJob = farmJob && new URLSearchParams(location.search).get("compare");
const DOCUMENTS_KEPT = 60;

const received = new Map();
function receive(name, base64) {
  received.set(name, base64);
}

async function readScript(name) {
  const script = html("script", { src: `${staticFolder}${name.replace("/", "-")}.js` });
  await new Promise((done) => {
    script.onload = script.onerror = done;
    document.head.append(script);
  });
  script.remove();
  const base64 = received.get(name);
  if (!received.delete(name)) {
    throw new Error(`The file ${script.getAttribute("src")} is missing or damaged. If the report ` +
                    "has been written again, reload this page.");
  }
  const packed = Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")));
}

async function readFromFarm(name) {
  // Not the page's own address: that may hold the password, and fetch refuses such an address.
  const url = new URL(`../../../v1/jobs/${farmJob}/coverage/${name}`, location.origin + location.pathname);
  if (/^(comparison$|patch$|changes\/)/.test(name)) url.search = location.search;
  const response = await fetch(url).catch(() => {
    throw new Error("The coordinator does not answer.");
  });
  if (response.ok) return response;
  const { error = `the answer has status ${response.status}` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(`${error[0].toUpperCase()}${error.slice(1)}.`), { status: response.status });
}

// The latest documents stay in memory, in the form that `prepare` gave them. A failure does not.
const keptDocuments = new Map();
function readDocument(name, prepare) {
  const promise = keptDocuments.get(name) ?? (staticFolder ? readScript(name) : readFromFarm(name)).then(prepare);
  promise.catch(() => keptDocuments.delete(name));
  keptDocuments.delete(name);
  keptDocuments.set(name, promise);
  if (keptDocuments.size > DOCUMENTS_KEPT) keptDocuments.delete(keptDocuments.keys().next().value);
  return promise;
}

const readJson = (name, prepare = (value) => value) =>
  readDocument(name, async (response) => prepare(await response.json()));
