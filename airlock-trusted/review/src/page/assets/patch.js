// Brings what is on screen up to date with what the daemon drew, and touches only what differs from its last drawing.
// So an update keeps the focus, the ticks, the open files, a half-written note and whatever a script has added.

import { focusHeading } from "./dom.js";
import { fillTimes } from "./times.js";

/** @type {WeakMap<Node, Node>} The daemon's drawing of each node on screen. A drawing is never changed. */
const drawings = new WeakMap();

/**
 * Makes these the children of `parent`.
 * @param {HTMLElement} parent
 * @param {Iterable<Node>} drawn
 */
export function patch(parent, drawn) {
  const hadFocus = parent.contains(document.activeElement);
  patchChildren(parent, drawn);
  fillTimes(parent);
  if (hadFocus && !parent.contains(document.activeElement)) focusHeading();
}

/**
 * @param {Node} parent
 * @param {Iterable<Node>} drawn
 */
function patchChildren(parent, drawn) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const child of parent.childNodes) {
    const drawing = drawings.get(child);
    if (!drawing) continue;
    const alike = unused.get(keyOf(drawing)) ?? [];
    alike.push(child);
    unused.set(keyOf(drawing), alike);
  }
  const children = [...drawn].map((drawing) => {
    const shown = unused.get(keyOf(drawing))?.shift();
    return shown ? patchNode(shown, drawing) : copy(drawing);
  });
  for (const child of [...unused.values()].flat()) child.remove();

  let place = parent.firstChild;
  for (const child of children) {
    while (place && !drawings.has(place)) place = place.nextSibling;
    if (child === place) place = place.nextSibling;
    else parent.insertBefore(child, place);
  }
}

/**
 * A node on screen is kept only for a drawing with the same key.
 * @param {Node} drawing
 */
function keyOf(drawing) {
  if (!(drawing instanceof HTMLElement)) return drawing.nodeName;
  return drawing.id || `${drawing.nodeName} ${drawing.className} ${drawing.dataset.part}`;
}

/**
 * @param {Node} shown
 * @param {Node} drawing
 */
function patchNode(shown, drawing) {
  const before = drawings.get(shown);
  if (before?.isEqualNode(drawing)) return shown;
  drawings.set(shown, drawing);
  if (shown instanceof Element && before instanceof Element && drawing instanceof Element) {
    for (const name of before.getAttributeNames()) {
      if (!drawing.hasAttribute(name)) shown.removeAttribute(name);
    }
    for (const { name, value } of drawing.attributes) {
      if (before.getAttribute(name) !== value) shown.setAttribute(name, value);
    }
    patchChildren(shown, drawing.childNodes);
  } else {
    shown.nodeValue = drawing.nodeValue;
  }
  return shown;
}

/** @param {Node} drawing */
function copy(drawing) {
  const node = document.importNode(drawing);
  drawings.set(node, drawing);
  for (const child of drawing.childNodes) node.appendChild(copy(child));
  return node;
}
