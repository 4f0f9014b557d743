// Provides small helpers for the document. All HTML comes from the daemon, which escapes it, and none is built here.

const policy = window.trustedTypes?.createPolicy("airlock", { createHTML: (html) => html });
let clockSkew = 0;

export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = policy ? policy.createHTML(html) : html;
  return template.content;
}

// Shows a page from one of the frame's templates. Each page gets a new root element, so a late answer for the previous
// page changes nothing on screen.
export function show(name) {
  const root = document.createElement("div");
  root.append(one(`#${name}-page`).content.cloneNode(true));
  one("main").replaceChildren(root);
  scrollTo(0, 0);
  one("h1", root)?.focus({ preventScroll: true });
  return root;
}

// Copies part of a live update into the page if it has changed, and keeps the keyboard focus.
export function mirror(target, source) {
  if (target.mirrored === source.outerHTML) return;
  const focused = target.contains(document.activeElement) && document.activeElement.id;
  target.mirrored = source.outerHTML;
  target.replaceChildren(...source.cloneNode(true).childNodes);
  if (focused) refocus(focused);
  fillTimes(target);
}

// Focuses the element with this id, or the heading if that element is gone.
export function refocus(id) {
  (document.getElementById(id) ?? one("main h1"))?.focus({ preventScroll: true });
}

// Has screen readers read out the text.
export function speak(text) {
  one("#spoken").textContent = text;
}

export function complain(text) {
  const place = one("dialog[open] .problem") ?? all("main .problem").findLast((place) => !place.closest("dialog"));
  place?.replaceChildren(...text.split(/`([^`]+)`/).map(asProseOrCode).filter(Boolean));
}

// An error message is plain text, in which commands and names are between backticks.
function asProseOrCode(part, index) {
  return index % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part;
}

// Runs a control's action and shows any error. Further presses are ignored until it has finished.
export async function attempt(control, work) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  complain("");
  try {
    await work();
  } catch (refusal) {
    if (refusal.name !== "AbortError") complain(refusal.message);
  } finally {
    control.ariaBusy = null;
  }
}

export function onSubmit(form, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, () => work(Object.fromEntries(new FormData(form))));
  });
}

// Handles clicks on buttons. A button's `data-do` attribute names its handler.
export function onPress(root, handlers) {
  root.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-do]");
    const handler = handlers[button?.dataset.do];
    if (handler) attempt(button, () => handler(button));
  });
}

export function setClock(daemonNow) {
  clockSkew = daemonNow - Date.now();
}

export function fillTimes(within = document) {
  for (const countdown of all("[data-ends]", within)) {
    const text = span(Math.max(0, Math.round(countdown.dataset.ends - (Date.now() + clockSkew) / 1000)));
    if (countdown.textContent !== text) countdown.textContent = text;
  }
  for (const time of all("time:empty", within)) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

function span(seconds) {
  const count = (unit) => Math.floor(seconds / unit);
  const padded = (number) => String(number).padStart(2, "0");
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${count(60)}m ${padded(seconds % 60)}s`;
  if (seconds < 86400) return `${count(3600)}h ${padded(count(60) % 60)}m`;
  return `${count(86400)}d ${padded(count(3600) % 24)}h`;
}
