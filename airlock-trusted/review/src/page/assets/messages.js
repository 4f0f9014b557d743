// Shows answers and errors beside the control that they are about, in the nearest element with `data-messages`.

import { NoAnswer } from "./daemon.js";
import { find, findAll } from "./dom.js";

/**
 * @param {Element} control
 * @param {string} text
 */
export function showAnswer(control, text) {
  show(control, text, "answer");
}

/**
 * @param {Element} control
 * @param {unknown} error
 */
export function showError(control, error) {
  const text = error instanceof Error ? error.message : String(error);
  return text ? show(control, text, error instanceof NoAnswer ? "problem no-answer" : "problem") : null;
}

/** @param {ParentNode} within */
export function clearMessages(within = document) {
  for (const message of findAll(".message", within)) message.remove();
}

// Once the page shows what is true again, the advice to check is out of date.
export function clearConnectionErrors() {
  for (const message of findAll(".message.no-answer")) message.remove();
}

/**
 * Has screen readers read out the text.
 * @param {string} text
 */
export function announce(text) {
  find("#announcement").textContent = text;
}

/**
 * @param {Element} control
 * @param {string} text
 * @param {string} kind
 */
function show(control, text, kind) {
  const message = Object.assign(document.createElement("p"), { className: `message ${kind}`, role: "alert" });
  message.append(...text.split(/`([^`]+)`/).map(asProseOrCode));
  // An update may have taken the control away.
  const place = (control.isConnected && control.closest("[data-messages]")) || find("header");
  clearMessages(place);
  place.append(message);
  if (!place.matches("header, footer")) message.scrollIntoView({ block: "nearest" });
  return message;
}

/**
 * A message is plain text, in which commands and names are between backticks.
 * @param {string} part
 * @param {number} index
 */
function asProseOrCode(part, index) {
  return index % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part;
}
