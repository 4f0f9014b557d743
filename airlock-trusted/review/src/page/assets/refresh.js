// Loads what a page shows, again whenever it may have changed.

import { fetchHtml, NoAnswer } from "./daemon.js";
import { findAll } from "./dom.js";
import { showError } from "./messages.js";

const RETRY_DELAY = 3_000;
// The daemon draws no more than this in one call.
const MAX_ROWS = 100;

/**
 * Gives a function that runs `load`. Loads run one after another, so an older answer never replaces a newer one, and
 * one that gets no answer is tried again.
 * @param {HTMLElement} place Where a refusal is shown.
 * @param {AbortSignal} leaveSignal
 * @param {() => Promise<unknown>} load
 * @returns {() => Promise<void>}
 */
export function refresher(place, leaveSignal, load) {
  let last = Promise.resolve();
  let isQueued = false;
  let timer = 0;
  /** @type {HTMLElement | null} */
  let problem = null;

  async function run() {
    isQueued = false;
    clearTimeout(timer);
    try {
      await load();
      problem?.remove();
    } catch (error) {
      if (leaveSignal.aborted) return;
      if (error instanceof NoAnswer) timer = setTimeout(refresh, RETRY_DELAY);
      else problem = showError(place, error);
    }
  }

  function refresh() {
    if (!isQueued) last = last.then(run);
    isQueued = true;
    return last;
  }

  return refresh;
}

/**
 * Fetches the list rows of these requests and batches as they are now.
 * @param {string[]} ids
 * @param {AbortSignal} leaveSignal
 */
export async function fetchRows(ids, leaveSignal) {
  if (ids.length === 0) return [];
  return findAll("li[id]", await fetchHtml("rows", { ids: ids.slice(0, MAX_ROWS).join() }, leaveSignal));
}

/** @param {HTMLElement} row */
export const mayChange = (row) => "mayChange" in row.dataset;
