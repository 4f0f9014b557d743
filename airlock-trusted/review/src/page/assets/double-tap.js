// Keeps the second half of a double tap from pressing whatever the first half brought under the finger. Such a link or
// button ignores taps for half a second from when it got there, however slow the connection is.

import { closest } from "./dom.js";

const SETTLING_TIME = 500;
const CONTROLS = "a, button";

/** @type {{ x: number, y: number, control: HTMLElement | null } | null} */
let lastTap = null;

export function ignoreDoubleTaps() {
  addEventListener("click", noteTap, { capture: true });
  // A reviewer who scrolls is no longer in the middle of a double tap.
  for (const type of ["pointercancel", "wheel", "keydown"]) addEventListener(type, () => (lastTap = null));
  new MutationObserver(settleNewControl).observe(document.body, { subtree: true, childList: true, attributes: true });
}

/** @param {MouseEvent} event */
function noteTap(event) {
  // A click that came from the keyboard has no place.
  if (event.detail === 0) return;
  const control = closest(event.target, CONTROLS);
  lastTap = control && { x: event.clientX, y: event.clientY, control };
  if (control?.hasAttribute("data-settling")) {
    event.preventDefault();
    event.stopPropagation();
  }
}

function settleNewControl() {
  if (!lastTap) return;
  const control = closest(document.elementFromPoint(lastTap.x, lastTap.y), CONTROLS);
  if (control === lastTap.control) return;
  lastTap.control = control;
  control?.setAttribute("data-settling", "");
  setTimeout(() => control?.removeAttribute("data-settling"), SETTLING_TIME);
}
