// Provides small helpers for the document. All HTML comes from the daemon, which escapes it, and none is built here.

const policy = window.trustedTypes?.createPolicy("airlock", { createHTML: (html) => html });
let clockSkew = 0;

export const find = (selector, within = document) => within.querySelector(selector);
export const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = policy ? policy.createHTML(html) : html;
  return template.content;
}

// Shows a page from one of the frame's templates. Each page gets a new root element, so a late answer for the previous
// page changes nothing on screen.
export function showPage(name) {
  const root = document.createElement("div");
  root.append(find(`#${name}-page`).content.cloneNode(true));
  find("main").replaceChildren(root);
  scrollTo(0, 0);
  find("h1", root)?.focus({ preventScroll: true });
  return root;
}

// Copies part of a live update into the page if it has changed, and keeps the keyboard focus.
export function copyIfChanged(target, source) {
  if (target.copiedHtml === source.outerHTML) return;
  const focused = target.contains(document.activeElement) && document.activeElement.id;
  target.copiedHtml = source.outerHTML;
  target.replaceChildren(...source.cloneNode(true).childNodes);
  if (focused) refocus(focused);
  fillTimes(target);
}

// Focuses the element with this id, or the heading if that element is gone.
export function refocus(id) {
  (document.getElementById(id) ?? find("main h1"))?.focus({ preventScroll: true });
}

// Has screen readers read out the text.
export function announce(text) {
  find("#announcement").textContent = text;
}

export function showError(text) {
  const place = find("dialog[open] .problem") ?? findAll("main .problem").findLast((place) => !place.closest("dialog"));
  place?.replaceChildren(...text.split(/`([^`]+)`/).map(asProseOrCode).filter(Boolean));
}

// An error message is plain text, in which commands and names are between backticks.
function asProseOrCode(part, index) {
  return index % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part;
}

// Runs a control's action and shows any error. Further presses are ignored until it has finished.
export async function runAction(control, work) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  showError("");
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") showError(error.message);
  } finally {
    control.ariaBusy = null;
  }
}

export function onSubmit(form, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    runAction(form, () => work(Object.fromEntries(new FormData(form))));
  });
}

// Handles clicks on buttons. A button's `data-do` attribute names its handler.
export function onPress(root, handlers) {
  root.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-do]");
    const handler = handlers[button?.dataset.do];
    if (handler) runAction(button, () => handler(button));
  });
}

export function setClock(daemonNow) {
  clockSkew = daemonNow - Date.now();
}

export function fillTimes(within = document) {
  for (const countdown of findAll("[data-ends]", within)) {
    const text = formatDuration(Math.max(0, Math.round(countdown.dataset.ends - (Date.now() + clockSkew) / 1000)));
    if (countdown.textContent !== text) countdown.textContent = text;
  }
  for (const time of findAll("time:empty", within)) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

function formatDuration(seconds) {
  const count = (unit) => Math.floor(seconds / unit);
  const padded = (number) => String(number).padStart(2, "0");
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${count(60)}m ${padded(seconds % 60)}s`;
  if (seconds < 86400) return `${count(3600)}h ${padded(count(60) % 60)}m`;
  return `${count(86400)}d ${padded(count(3600) % 24)}h`;
}
