// Logs in, shows the page that the URL names, and passes each live update to it.

import { bypassesPage, revoke } from "./bypasses.js";
import { isLoggedIn, logIn, logOut, watch } from "./daemon.js";
import { all, complain, fillTimes, mirror, onPress, onSubmit, one, setClock, show, speak } from "./dom.js";
import { historyPage } from "./history.js";
import { queuePage, waiting } from "./queue.js";
import { requestPage } from "./request.js";

// Each page function takes a signal that aborts when the page is left. It may return a handler for live updates.
const PAGES = { "": queuePage, requests: requestPage, history: historyPage, bypasses: bypassesPage };
const { origin } = document.documentElement.dataset;

let visit = new AbortController();
let watching = new AbortController();
let update = null;
let live = null;

function route() {
  visit.abort();
  visit = new AbortController();
  update = null;
  one("header").hidden = !isLoggedIn();
  if (!isLoggedIn()) return loginPage();
  for (const link of all("nav a")) link.ariaCurrent = link.pathname === location.pathname ? "page" : null;
  update = PAGES[location.pathname.split("/")[1]](visit.signal);
  if (live) update?.(live);
}

// The URL is not changed, so a link to a request still leads there after the login.
function loginPage() {
  live = null;
  document.title = "Airlock";
  const form = one("form", show("login"));
  onSubmit(form, async (credentials) => {
    form.elements.code.value = "";
    await logIn(credentials);
    start();
  });
}

function take(pushed) {
  one("#offline").hidden = pushed !== null;
  one("#bar").hidden = pushed === null;
  if (!pushed) return;
  const known = live && new Set(waiting(live).map((row) => row.id));
  live = pushed;
  setClock(Number(live.dataset.now));
  mirror(one("#bar"), one("#bar", live));
  const rows = waiting(live);
  one("#count").textContent = rows.length || "";
  document.title = rows.length ? `(${rows.length}) Airlock` : "Airlock";
  const arrival = known && rows.findLast((row) => !known.has(row.id));
  if (arrival) speak(`Waiting for you: ${one(".summary", arrival).textContent}`);
  update?.(live);
}

// A browser opens at most six connections to one host, so only one of the background tabs listens for updates.
function listen() {
  watching.abort();
  watching = new AbortController();
  const { signal } = watching;
  if (!isLoggedIn()) return;
  if (!document.hidden) watch(signal, take);
  else navigator.locks?.request("watch", { signal }, () => watch(signal, take)).catch(() => {});
}

function start() {
  route();
  listen();
}

function follow(event) {
  const link = event.target.closest("a");
  if (link?.origin !== origin || link.target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.href !== location.href) history.pushState(null, "", link.href);
  route();
}

if (location.origin === origin) {
  addEventListener("click", follow);
  addEventListener("popstate", route);
  addEventListener("storage", start);
  addEventListener("online", listen);
  addEventListener("loggedout", ({ detail }) => {
    start();
    complain(detail);
  });
  document.addEventListener("visibilitychange", listen);
  onPress(document.body, { logOut, revoke });
  setInterval(fillTimes, 1000);
  start();
} else {
  one("a", show("elsewhere")).href = origin + location.pathname;
}
