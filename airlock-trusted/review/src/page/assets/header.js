// Keeps the header up to date: the connection, the bypasses, the count, and how the last decision ended.

import { find, findAll, setText } from "./dom.js";
import { announce, clearConnectionErrors } from "./messages.js";
import { patch } from "./patch.js";
import { fetchRows, mayChange, refresher } from "./refresh.js";

// With large text or a low window, a header that takes more of the height than this scrolls away with the page.
const MAX_STICKY_SHARE = 0.2;

const header = find("header");
/** @type {Set<string> | null} */
let knownIds = null;
/** @type {{ path: string, ids: string[], mayChange: boolean } | null} */
let lastDecision = null;

export const isOnline = () => Boolean(find("#offline").hidden);

/** @param {HTMLElement} live */
export const waitingRows = (live) => findAll("#queue > [data-awaits]", live);

/** @param {HTMLElement | null} live This is null while there is no connection. */
export function updateHeader(live) {
  const wasOnline = isOnline();
  find("#offline").hidden = live !== null;
  find("#bar").hidden = live === null;
  if (wasOnline !== isOnline()) dispatchEvent(new Event("connectionchange"));
  if (!live) return;
  if (!wasOnline) clearConnectionErrors();
  patch(find("#bar"), find("#bar", live).childNodes);

  const rows = waitingRows(live);
  setText(find("#count"), String(rows.length || ""));
  document.title = rows.length ? `(${rows.length}) Airlock` : "Airlock";
  const arrival = rows.findLast((row) => knownIds?.has(row.id) === false);
  if (arrival) announce(`Waiting for you: ${find(".summary", arrival).textContent}`);
  knownIds = new Set(rows.map((row) => row.id));
  if (lastDecision?.mayChange) refreshLastDecision();
}

/**
 * Notes that the reviewer has just decided these requests, on the page with this path.
 * @param {string} path
 * @param {string[]} ids
 */
export function rememberDecision(path, ids) {
  lastDecision = { path, ids, mayChange: true };
  refreshLastDecision();
}

export function markCurrentPage() {
  for (const link of find("nav").querySelectorAll("a")) {
    link.ariaCurrent = link.pathname === location.pathname ? "page" : null;
  }
}

const refreshLastDecision = refresher(header, new AbortController().signal, async () => {
  const decision = lastDecision;
  if (!decision) return;
  const rows = await fetchRows(decision.ids, new AbortController().signal);
  decision.mayChange = rows.some(mayChange);
  // Of several requests, the one that most needs a look speaks for all.
  const statuses = rows.map((row) => find(".status", row));
  const worst = [".bad", ".wait", ".busy", ".quiet", ".good"].flatMap((kind) =>
    statuses.filter((status) => status.matches(kind)),
  )[0];
  const alike = statuses.filter((status) => status.textContent === worst.textContent);
  const what = rows.length > 1 ? `${alike.length} of ${rows.length} requests` : find(".summary", rows[0]).textContent;
  const link = Object.assign(document.createElement("a"), { href: decision.path });
  link.append("Last: ", worst.cloneNode(true), ` ${what}`);
  patch(find("#last"), [link]);
  find("#last").hidden = false;
});

// Whatever else sticks to the top of the window has to know where the header ends.
export function trackHeaderHeight() {
  const measure = () => {
    const isTooTall = header.offsetHeight > innerHeight * MAX_STICKY_SHARE;
    document.documentElement.classList.toggle("cramped", isTooTall);
    document.documentElement.style.setProperty("--header", `${isTooTall ? 0 : header.offsetHeight}px`);
  };
  new ResizeObserver(measure).observe(header);
  addEventListener("resize", measure);
}
