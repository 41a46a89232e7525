// The coordinator's API. Addresses are relative to the page, so a proxy may serve it under a prefix.

// Not document.baseURI: that may hold the password, and fetch refuses such an address.
const root = location.origin + location.pathname;

const PAUSE_MS = 1000;
const PATIENCE_MS = 30_000;

export const address = (path) => new URL(`v1/${path}`, root).href;

export async function get(path) {
  const response = await fetch(address(path), { signal: AbortSignal.timeout(PATIENCE_MS) })
    .catch(() => { throw new Error("the coordinator does not answer"); });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? `the answer has status ${response.status}`);
}

// Calls `refresh` until it returns true or `signal` aborts, and tells `report` of each outcome. The
// pause grows with the time that an answer takes, so an open page cannot keep a coordinator busy.
export async function poll(refresh, signal, report) {
  for (let settled = false; !settled && !signal.aborted; ) {
    const start = performance.now();
    let trouble = null;
    try {
      settled = await refresh();
    } catch (error) {
      trouble = error.message;
    }
    if (!signal.aborted) report(trouble);
    const pause = Math.min(Math.max(PAUSE_MS, 3 * (performance.now() - start)), PATIENCE_MS);
    await new Promise((resume) => setTimeout(resume, pause));
    await new Promise(requestAnimationFrame); // which a hidden page does not get
  }
}
