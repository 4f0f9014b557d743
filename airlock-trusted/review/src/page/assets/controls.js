// Connects buttons and forms to what they do.

import { closest, lookFor } from "./dom.js";
import { clearMessages, showError } from "./messages.js";

/** @typedef {Record<string, string>} Fields */

/**
 * Runs a control's action, and shows any error beside it. Further presses are ignored until it has finished.
 * @param {HTMLElement} control
 * @param {() => unknown} work
 */
export async function runAction(control, work) {
  if (control.hasAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", "true");
  clearMessages();
  try {
    await work();
  } catch (error) {
    const wasLeft = error instanceof DOMException && error.name === "AbortError";
    if (!wasLeft) showError(lookFor("[data-messages]", control) ?? control, error);
  } finally {
    control.removeAttribute("aria-busy");
  }
}

/**
 * Handles clicks on buttons. A button's `data-do` attribute names its handler.
 * @param {HTMLElement} root
 * @param {Record<string, (button: HTMLElement) => unknown>} handlers
 */
export function onPress(root, handlers) {
  root.addEventListener("click", ({ target }) => {
    const button = closest(target, "[data-do]");
    const handler = handlers[button?.dataset.do ?? ""];
    if (button && handler) runAction(button, () => handler(button));
  });
}

/**
 * Handles forms. A form's `data-submit` attribute names its handler.
 * @param {HTMLElement} root
 * @param {Record<string, (fields: Fields, form: HTMLFormElement) => unknown>} handlers
 */
export function onSubmit(root, handlers) {
  root.addEventListener("submit", (event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.target);
    const fields = /** @type {Fields} */ (Object.fromEntries(new FormData(form, event.submitter)));
    runAction(form, () => handlers[form.dataset.submit ?? ""](fields, form));
  });
}
