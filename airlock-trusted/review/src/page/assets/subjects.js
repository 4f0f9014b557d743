// Fetches what the requests of a review point at on GitHub. The review is shown, and can be decided, without them.

import { fetchHtml } from "./daemon.js";
import { findAll } from "./dom.js";
import { refresher } from "./refresh.js";

/**
 * Gives a function that puts the subjects which have come into a drawing of the review, and asks for the rest.
 * @param {HTMLElement} root
 * @param {AbortSignal} leaveSignal
 * @param {() => void} onArrival
 */
export function subjectFiller(root, leaveSignal, onArrival) {
  /** @type {Map<string, HTMLElement>} */
  const arrived = new Map();
  /** @type {HTMLElement[]} */
  let missing = [];

  const fetchMissing = refresher(root, leaveSignal, async () => {
    if (missing.length === 0) return;
    const ids = missing.map((placeholder) => placeholder.dataset.wanted);
    const subjects = findAll(".subject", await fetchHtml("subjects", { ids }, leaveSignal));
    for (const subject of subjects) arrived.set(subject.id, subject);
    if (subjects.length > 0) onArrival();
  });

  return (/** @type {DocumentFragment} */ drawing) => {
    const filled = /** @type {DocumentFragment} */ (drawing.cloneNode(true));
    missing = [];
    for (const placeholder of findAll("[data-wanted]", filled)) {
      const subject = arrived.get(placeholder.id);
      if (subject) placeholder.replaceWith(subject.cloneNode(true));
      else missing.push(placeholder);
    }
    fetchMissing();
    return filled;
  };
}
