// Shows the reviewer's passkeys, and adds and removes one.

import { onPress, onSubmit } from "./controls.js";
import { command, fetchHtml } from "./daemon.js";
import { closest, find, findAll, findAs, showPage } from "./dom.js";
import { showAnswer } from "./messages.js";
import { patch } from "./patch.js";
import { refresher } from "./refresh.js";
import { countDown } from "./times.js";
import { confirmWithPasskey, secondFactor } from "./webauthn.js";

/** @type {import("./main.js").Page} */
export function passkeysPage(leaveSignal) {
  const root = showPage("passkeys");
  const list = find("#passkeys", root);
  const invitation = find("#invitation", root);
  const listedIds = () => findAll(".passkey", list).map((passkey) => passkey.id);
  const dialogOf = (/** @type {HTMLElement} */ control) =>
    findAs(HTMLDialogElement, "dialog", closest(control, ".passkey") ?? root);

  const reload = refresher(list, leaveSignal, async () => {
    const drawing = await fetchHtml("passkeys", {}, leaveSignal);
    const before = listedIds();
    patch(list, drawing.childNodes);
    if (invitation.hasChildNodes() && listedIds().some((id) => !before.includes(id))) {
      invitation.replaceChildren();
      showAnswer(find("#changed", root), "A passkey was added. Check that the new device shows its fingerprint.");
    }
  });

  async function add() {
    const assertion = await confirmWithPasskey(leaveSignal);
    invitation.replaceChildren(await fetchHtml("invite-device", { assertion }, leaveSignal));
    countDown(invitation);
    invitation.scrollIntoView();
  }

  /** @param {import("./controls.js").Fields} fields */
  async function remove(fields) {
    await command("remove_passkey", { fingerprint: fields.fingerprint, ...(await secondFactor(fields, leaveSignal)) });
    await reload();
    if (!leaveSignal.aborted) showAnswer(find("#changed", root), "Removed. You can delete it from its device too.");
  }

  onPress(root, {
    add,
    askToRemove: (button) => dialogOf(button).showModal(),
    back: (button) => dialogOf(button).close(),
  });
  onSubmit(root, { remove });
  return reload;
}
