// Logs in, shows the page that the URL names, and passes each live update to it.

import { bypassesPage, revoke } from "./bypasses.js";
import { watch } from "./connection.js";
import { onPress } from "./controls.js";
import { isLoggedIn, logOut } from "./daemon.js";
import { closest, find, findAs, showPage } from "./dom.js";
import { ignoreDoubleTaps } from "./double-tap.js";
import { markCurrentPage, trackHeaderHeight, updateHeader } from "./header.js";
import { historyPage } from "./history.js";
import { invitationPage } from "./invitation.js";
import { loginPage } from "./login.js";
import { clearMessages, showError } from "./messages.js";
import { passkeysPage } from "./passkeys.js";
import { queuePage } from "./queue.js";
import { reviewPage } from "./review.js";
import { countDown, setClock } from "./times.js";

/**
 * Shows a page, and gives the function that takes its live updates. The signal aborts when the page is left.
 * @typedef {(leaveSignal: AbortSignal) => (live: HTMLElement) => void} Page
 */

/** @type {Record<string, Page>} */
const PAGES = {
  "": queuePage,
  requests: reviewPage,
  history: historyPage,
  bypasses: bypassesPage,
  passkeys: passkeysPage,
};
const { origin } = document.documentElement.dataset;

let currentPage = new AbortController();
let currentWatch = new AbortController();
/** @type {ReturnType<Page> | null} */
let updatePage = null;
/** @type {HTMLElement | null} */
let live = null;

const isInvitation = () => location.pathname === "/invite";

function route() {
  currentPage.abort();
  currentPage = new AbortController();
  updatePage = null;
  clearMessages();
  find("header").hidden = !isLoggedIn() || isInvitation();
  if (isInvitation()) return invitationPage(currentPage.signal, onEnrolment);
  if (!isLoggedIn()) {
    live = null;
    document.title = "Airlock";
    return loginPage(currentPage.signal, start);
  }
  markCurrentPage();
  updatePage = PAGES[location.pathname.split("/")[1]](currentPage.signal);
  if (live) updatePage(live);
}

// What was pushed until now was for another login.
function onEnrolment() {
  live = null;
  listen();
}

/** @param {HTMLElement | null} pushed */
function onUpdate(pushed) {
  if (pushed) setClock(Number(pushed.dataset.now));
  updateHeader(pushed);
  if (!pushed) return;
  live = pushed;
  updatePage?.(live);
}

// A browser opens at most six connections to one host, so only one of the background tabs listens for updates.
function listen() {
  currentWatch.abort();
  currentWatch = new AbortController();
  const { signal } = currentWatch;
  if (!isLoggedIn()) return;
  if (!document.hidden) watch(signal, onUpdate);
  else navigator.locks?.request("watch", { signal }, () => watch(signal, onUpdate)).catch(() => {});
}

function start() {
  route();
  listen();
}

/** @param {MouseEvent} event */
function followLink(event) {
  const link = closest(event.target, "a");
  if (!(link instanceof HTMLAnchorElement) || link.origin !== origin) return;
  if (link.target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.href === location.href) history.replaceState(null, "");
  else history.pushState(null, "", link.href);
  route();
}

if (location.origin === origin) {
  // A review must start at its top. The history puts its own place back.
  history.scrollRestoration = "manual";
  ignoreDoubleTaps();
  trackHeaderHeight();
  addEventListener("click", followLink);
  addEventListener("popstate", route);
  addEventListener("storage", start);
  addEventListener("online", listen);
  addEventListener("loggedout", (event) => {
    // An invitation needs no login, so it goes on when an old one turns out to have ended.
    if (isInvitation()) return listen();
    start();
    showError(find("main [data-messages]"), /** @type {CustomEvent<string>} */ (event).detail);
  });
  document.addEventListener("visibilitychange", listen);
  onPress(document.body, { logOut, revoke });
  setInterval(() => countDown(document), 1000);
  start();
} else {
  findAs(HTMLAnchorElement, "a", showPage("elsewhere")).href = origin + location.pathname + location.hash;
}
