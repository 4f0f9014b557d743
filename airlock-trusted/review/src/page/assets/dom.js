// Finds and shows elements. All HTML comes from the daemon, which escapes it, and none is built here.

/** @typedef {{ createHTML: (html: string) => string }} Policy */
/** @typedef {{ trustedTypes?: { createPolicy: (name: string, rules: Policy) => Policy } }} TrustingWindow */

const { trustedTypes } = /** @type {TrustingWindow} */ (/** @type {unknown} */ (window));
const policy = trustedTypes?.createPolicy("airlock", { createHTML: (html) => html });

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
export const findAll = (selector, within = document) =>
  /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/**
 * Finds an element that may be missing.
 * @param {string} selector
 * @param {ParentNode} within
 */
export const lookFor = (selector, within = document) =>
  /** @type {HTMLElement | null} */ (within.querySelector(selector));

/**
 * Finds an element that the daemon always draws.
 * @template {Element} Kind
 * @param {new () => Kind} kind
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {Kind}
 */
export function findAs(kind, selector, within = document) {
  const found = within.querySelector(selector);
  if (found instanceof kind) return found;
  throw new Error(`The page lacks ${selector}, perhaps since Airlock was upgraded. Reload it.`);
}

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
export const find = (selector, within = document) => findAs(HTMLElement, selector, within);

/**
 * Finds the nearest element that matches, starting from an event's target.
 * @param {EventTarget | null} target
 * @param {string} selector
 */
export const closest = (target, selector) =>
  target instanceof Element ? /** @type {HTMLElement | null} */ (target.closest(selector)) : null;

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
export const checkboxes = (selector, within) =>
  findAll(selector, within).filter((box) => box instanceof HTMLInputElement);

/** @param {string} html */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = policy ? policy.createHTML(html) : html;
  return template.content;
}

/**
 * Leaves the same text alone, so that a screen reader doesn't read it again.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Shows a page from one of the frame's templates. Each page gets a new root element, so a late answer for the previous
 * page changes nothing on screen.
 * @param {string} name
 */
export function showPage(name) {
  const root = document.createElement("div");
  root.append(findAs(HTMLTemplateElement, `#${name}-page`).content.cloneNode(true));
  find("main").replaceChildren(root);
  scrollTo(0, 0);
  focusHeading();
  return root;
}

export function focusHeading() {
  lookFor("main h1")?.focus({ preventScroll: true });
}
