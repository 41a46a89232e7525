// Makes elements, and brings those on the page up to date in place.
//
// A string becomes a text node or an attribute's value, and is never parsed as markup. A node that
// is still wanted after an update is the same node as before, which is what keeps the reader's
// focus, selection, scrolling and half-made click.

// ---- Making ----

// A terminal's sequences: CSI, strings such as OSC, and the short ones. Then other control codes.
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/g;

export const plainText = (text) =>
  String(text).replace(ESCAPES, "").replace(/\r+\n?/g, "\n").replace(CONTROLS, "");

const isPresent = (value) => value !== null && value !== undefined && value !== false;

const nodesOf = (content) => [content].flat(Infinity).filter((each) => isPresent(each) && each !== "")
  .map((each) => (each instanceof Node ? each : new Text(plainText(each))));

const keys = new WeakMap();

// `key` tells an element from its siblings across updates. A handler such as `onclick` stays the
// one that the element was first made with. `style` goes through the object model, because the
// page's content security policy refuses the attribute.
function fill(element, { key, style, ...attributes }, children) {
  if (key !== undefined) keys.set(element, key);
  Object.assign(element.style, style);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : plainText(value));
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// ---- Updating ----

// Replaces only what differs, so that a selection in the rest stays where it is.
function patchText(node, text) {
  const old = node.data;
  const shorter = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === text[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  node.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
}

function patchAttributes(element, model) {
  for (const name of element.getAttributeNames()) {
    if (!model.hasAttribute(name) && name !== "open") element.removeAttribute(name); // the reader's
  }
  for (const { name, value } of model.attributes) {
    if (element.getAttribute(name) === value) continue;
    if (name === "style") element.style.cssText = value;
    else element.setAttribute(name, value);
  }
}

function patchNode(node, model) {
  if (node instanceof Text) {
    if (node.data !== model.data) patchText(node, model.data);
    return;
  }
  patchAttributes(node, model);
  patchChildren(node, [...model.childNodes]);
}

// Siblings without a key are known by their tag and first class, and by their order among those.
function byIdentity(nodes) {
  const seen = new Map();
  return new Map(nodes.map((node) => {
    const kind = `${node.nodeName} ${keys.get(node) ?? node.classList?.[0] ?? ""}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return [`${seen.get(kind)} ${kind}`, node];
  }));
}

const isInUse = (node) => node.contains(document.activeElement)
  || node.contains(getSelection().anchorNode) || node.matches?.(":active");

function patchChildren(parent, models) {
  const old = byIdentity([...parent.childNodes]);
  const wanted = byIdentity(models);
  for (const [identity, node] of old) if (!wanted.has(identity)) node.remove();
  let next = parent.firstChild;
  for (const [identity, model] of wanted) {
    const node = old.get(identity);
    if (node) patchNode(node, model);
    // Moving a node takes the focus and the selection from it, so the others move around it.
    if (node && (node === next || isInUse(node))) next = node.nextSibling;
    else parent.insertBefore(node ?? model, next);
  }
}

// Gives `parent` the content, which is a node, a string or a list of those.
export const patch = (parent, content) => patchChildren(parent, nodesOf(content));
