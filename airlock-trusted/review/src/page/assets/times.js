// Writes times in the browser's own time zone, and counts down by the daemon's clock.

import { findAll, setText } from "./dom.js";

/** @type {Intl.DateTimeFormatOptions} */
const CLOCK = { hour: "numeric", minute: "2-digit", timeZoneName: "short" };
const TIME = new Intl.DateTimeFormat([], CLOCK);
const DATE_AND_TIME = new Intl.DateTimeFormat([], { ...CLOCK, year: "numeric", month: "short", day: "numeric" });

let clockSkew = 0;

/** @param {number} daemonNow */
export function setClock(daemonNow) {
  clockSkew = daemonNow - Date.now();
}

/** @param {ParentNode} within */
export function fillTimes(within) {
  const today = new Date().toDateString();
  for (const time of within.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    setText(time, (at.toDateString() === today ? TIME : DATE_AND_TIME).format(at));
  }
  countDown(within);
}

/** @param {ParentNode} within */
export function countDown(within) {
  const now = (Date.now() + clockSkew) / 1000;
  for (const countdown of findAll("[data-ends]", within)) {
    setText(countdown, formatDuration(Math.max(0, Math.round(Number(countdown.dataset.ends) - now))));
  }
}

/** @param {number} seconds */
function formatDuration(seconds) {
  const count = (/** @type {number} */ unit) => Math.floor(seconds / unit);
  const padded = (/** @type {number} */ number) => String(number).padStart(2, "0");
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${count(60)}m ${padded(seconds % 60)}s`;
  if (seconds < 86400) return `${count(3600)}h ${padded(count(60) % 60)}m`;
  return `${count(86400)}d ${padded(count(3600) % 24)}h`;
}
