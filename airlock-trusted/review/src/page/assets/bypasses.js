// Shows the bypasses in force, and the form that grants one.

import { onSubmit } from "./controls.js";
import { call, command, fetchHtml, isRefusal, NoAnswer, randomNumber } from "./daemon.js";
import { find, findAs, focusHeading, showPage } from "./dom.js";
import { announce, showAnswer } from "./messages.js";
import { patch } from "./patch.js";
import { refresher } from "./refresh.js";
import { secondFactor } from "./webauthn.js";

/**
 * The calls are sent together, so a bypass that has just expired doesn't keep the others from being revoked.
 * @param {HTMLElement} button
 */
export async function revoke(button) {
  const ids = (button.dataset.ids ?? "").trim().split(" ");
  await Promise.all(ids.map((id) => command("revoke_bypass", { id })));
  announce("Revoked.");
}

/** @type {import("./main.js").Page} */
export function bypassesPage(leaveSignal) {
  const root = showPage("bypasses");
  const container = find("#grant", root);
  // The form keeps its nonce until the daemon has answered, so that pressing again can't grant a second bypass.
  let nonce = randomNumber();

  const loadForm = refresher(container, leaveSignal, async () => {
    const like = new URLSearchParams(location.search).get("like");
    container.replaceChildren(await fetchHtml("offer", { like }, leaveSignal));
  });

  /**
   * @param {import("./controls.js").Fields} fields
   * @param {HTMLFormElement} form
   */
  async function grant(fields, form) {
    const scope = fields.scope ? JSON.parse(fields.scope) : null;
    const { chosen, args } = fields;
    const terms = { scope, chosen, args, seconds: Number(fields.seconds), uses: Number(fields.uses) };
    const factor = await secondFactor(fields, leaveSignal);
    let answer = "Granted.";
    try {
      await call("grant", { ...terms, ...factor, nonce });
    } catch (error) {
      if (!(error instanceof NoAnswer)) nonce = randomNumber();
      if (isRefusal(error, "needs_code") && "code" in factor) askForCode(form);
      if (!isRefusal(error, "already_granted")) throw error;
      answer = "The earlier press had granted it. No second bypass was added.";
    }
    if (leaveSignal.aborted) return;
    history.replaceState(null, "", location.pathname);
    container.replaceChildren();
    nonce = randomNumber();
    loadForm();
    showAnswer(find("#granted", root), answer);
    focusHeading();
    scrollTo(0, 0);
  }

  onSubmit(root, { grant });
  loadForm();
  return (live) => patch(find("#bypasses", root), find("#bypasses", live).childNodes);
}

/** @param {HTMLFormElement} form */
function askForCode(form) {
  const field = findAs(HTMLInputElement, ".code", form);
  field.value = "";
  field.focus();
}
