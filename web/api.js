// The coordinator's API. Addresses are relative to the page, so a proxy may serve it under a prefix.
//
// An answer may rightly take long, so its wait says little about the coordinator. A separate
// heartbeat notices when that stops answering, and restarts every request when it is back.

// Not document.baseURI: that may hold the password, and fetch refuses such an address.
const root = location.origin + location.pathname;

const PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;
const PATIENCE_MS = 60_000;
const HEARTBEAT_PATIENCE_MS = 3000;
const MOST_REQUESTS = 4; // a browser makes six at once, and the heartbeat must not wait for its turn
const NO_ANSWER = "the coordinator does not answer";

export const address = (path) => new URL(path, root).href;

// "path?a=1&b=2", without the parameters that are null, undefined or empty.
export function withQuery(path, parameters) {
  const query = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "")
    .map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  return query ? `${path}?${query}` : path;
}

const sleep = (ms) => new Promise((resume) => { setTimeout(resume, ms); });
const untilVisible = () => new Promise(requestAnimationFrame);

// ---- The heartbeat ----

let recovery = new AbortController(); // aborts when the coordinator is back

async function checkHealth() {
  try {
    const response =
      await fetch(address("healthz"), { signal: AbortSignal.timeout(HEARTBEAT_PATIENCE_MS) });
    await response.text();
    // A coordinator that answers 503 says more in its other answers. 502 and 504 are a proxy's.
    return ![502, 504].includes(response.status);
  } catch {
    return false;
  }
}

// Tells `report` of the trouble, or of null, whenever that changes.
export async function watchCoordinator(report) {
  for (let wasUp = true; ; await sleep(PAUSE_MS).then(untilVisible)) {
    const isUp = await checkHealth();
    if (isUp === wasUp) continue;
    wasUp = isUp;
    report(isUp ? null : NO_ANSWER);
    if (!isUp) continue;
    const ended = recovery;
    recovery = new AbortController();
    ended.abort();
  }
}

// ---- Requests ----

let requests = 0;
const waiting = [];

async function inTurn(action) {
  if (requests < MOST_REQUESTS) requests++;
  else await new Promise((resume) => { waiting.push(resume); });
  try {
    return await action();
  } finally {
    if (waiting.length > 0) waiting.shift()();
    else requests--;
  }
}

// The error of a refusal has its `status`.
async function request(path, signal) {
  const restart = recovery.signal;
  let response, body;
  try {
    response = await fetch(address(`v1/${path}`),
      { signal: AbortSignal.any([signal, restart, AbortSignal.timeout(PATIENCE_MS)]) });
    body = await (response.ok ? response.json() : response.json().catch(() => ({})));
  } catch {
    if (restart.aborted && !signal.aborted) return request(path, signal);
    throw new Error(NO_ANSWER);
  }
  if (response.ok) return body;
  if (!body.error) throw new Error(`the answer has status ${response.status}`);
  throw Object.assign(new Error(body.error), { status: response.status });
}

// ---- A visit to one page ----

// `report` is told of the first error among the visit's feeds, or of undefined, after each refresh.
export function startVisit(report) {
  const ending = new AbortController();
  const errors = new Map();
  const get = (path, parameters = {}) =>
    inTurn(() => request(withQuery(path, parameters), ending.signal));

  // Calls `refresh` again and again, until it returns true. The function that this returns has it
  // called once more, without the pause. The pause grows with the time that an answer takes, so an
  // open page cannot keep a coordinator busy.
  function feed(refresh) {
    let wake;
    async function run() {
      while (!ending.signal.aborted) {
        const woken = new Promise((resume) => { wake = resume; });
        const [start, restart] = [performance.now(), recovery.signal];
        let settled = false;
        let pause = PAUSE_MS;
        try {
          settled = await refresh();
          errors.delete(refresh);
          if (!restart.aborted) pause = Math.max(pause, 3 * (performance.now() - start));
        } catch (error) {
          errors.set(refresh, error);
        }
        if (!ending.signal.aborted) report(errors.values().next().value);
        await (settled ? woken
          : Promise.race([woken, sleep(Math.min(pause, LONGEST_PAUSE_MS)).then(untilVisible)]));
      }
    }
    queueMicrotask(run);
    return () => wake?.();
  }

  return { get, feed, end: () => ending.abort() };
}
