// Logs in, shows the page that the URL names, and passes each live update to it.

import { bypassesPage, revoke } from "./bypasses.js";
import { isLoggedIn, logIn, logOut, watch } from "./daemon.js";
import {
  announce,
  copyIfChanged,
  fillTimes,
  find,
  findAll,
  onPress,
  onSubmit,
  setClock,
  showError,
  showPage,
} from "./dom.js";
import { historyPage } from "./history.js";
import { queuePage, waiting } from "./queue.js";
import { requestPage } from "./request.js";

// Each page function takes a signal that aborts when the page is left. It may return a handler for live updates.
const PAGES = { "": queuePage, requests: requestPage, history: historyPage, bypasses: bypassesPage };
const { origin } = document.documentElement.dataset;

let currentPage = new AbortController();
let currentWatch = new AbortController();
let updatePage = null;
let live = null;

function route() {
  currentPage.abort();
  currentPage = new AbortController();
  updatePage = null;
  find("header").hidden = !isLoggedIn();
  if (!isLoggedIn()) return loginPage();
  for (const link of findAll("nav a")) link.ariaCurrent = link.pathname === location.pathname ? "page" : null;
  updatePage = PAGES[location.pathname.split("/")[1]](currentPage.signal);
  if (live) updatePage?.(live);
}

// The URL is not changed, so a link to a request still leads there after the login.
function loginPage() {
  live = null;
  document.title = "Airlock";
  const form = find("form", showPage("login"));
  onSubmit(form, async (credentials) => {
    form.elements.code.value = "";
    await logIn(credentials);
    start();
  });
}

function onUpdate(pushed) {
  find("#offline").hidden = pushed !== null;
  find("#bar").hidden = pushed === null;
  if (!pushed) return;
  const known = live && new Set(waiting(live).map((row) => row.id));
  live = pushed;
  setClock(Number(live.dataset.now));
  copyIfChanged(find("#bar"), find("#bar", live));
  const rows = waiting(live);
  find("#count").textContent = rows.length || "";
  document.title = rows.length ? `(${rows.length}) Airlock` : "Airlock";
  const arrival = known && rows.findLast((row) => !known.has(row.id));
  if (arrival) announce(`Waiting for you: ${find(".summary", arrival).textContent}`);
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

function followLink(event) {
  const link = event.target.closest("a");
  if (link?.origin !== origin || link.target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.href !== location.href) history.pushState(null, "", link.href);
  route();
}

if (location.origin === origin) {
  addEventListener("click", followLink);
  addEventListener("popstate", route);
  addEventListener("storage", start);
  addEventListener("online", listen);
  addEventListener("loggedout", ({ detail }) => {
    start();
    showError(detail);
  });
  document.addEventListener("visibilitychange", listen);
  onPress(document.body, { logOut, revoke });
  setInterval(fillTimes, 1000);
  start();
} else {
  find("a", showPage("elsewhere")).href = origin + location.pathname;
}
