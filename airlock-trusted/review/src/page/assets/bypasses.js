// Shows the active bypasses and the form that grants one.

import { call, command, fetchHtml } from "./daemon.js";
import { announce, copyIfChanged, find, onSubmit, runAction, showPage } from "./dom.js";

// The calls are sent together, so a bypass that has just expired doesn't keep the others from being revoked.
export async function revoke(button) {
  await Promise.all(button.dataset.ids.trim().split(" ").map((id) => command("revoke_bypass", { id })));
  announce("Revoked.");
}

function askForCode(field) {
  field.value = "";
  field.focus();
}

export function bypassesPage(leaveSignal) {
  const root = showPage("bypasses");
  const container = find("#grant", root);

  async function loadForm(like) {
    container.replaceChildren(await fetchHtml("offer", { like }, leaveSignal));
    onSubmit(find("form", container), grant);
  }

  async function grant(fields) {
    const [nonce] = crypto.getRandomValues(new Uint32Array(1));
    const terms = { ...fields, seconds: Number(fields.seconds), uses: Number(fields.uses), nonce };
    await call("grant", terms).catch((error) => {
      if (error.code === "needs_code") askForCode(find(".code", container));
      throw error;
    });
    announce("The bypass is in force.");
    await loadForm(null);
    find("h1", root).focus();
    scrollTo(0, 0);
  }

  runAction(container, () => loadForm(new URLSearchParams(location.search).get("like")));
  return (live) => copyIfChanged(find("#bypasses", root), find("#bypasses", live));
}
