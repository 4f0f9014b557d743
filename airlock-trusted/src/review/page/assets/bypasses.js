// Shows the active bypasses and the form that grants one.

import { call, command, drawn } from "./daemon.js";
import { attempt, mirror, onSubmit, one, show, speak } from "./dom.js";

// The calls are sent together, so a bypass that has just expired doesn't keep the others from being revoked.
export async function revoke(button) {
  await Promise.all(button.dataset.ids.trim().split(" ").map((id) => command("revoke_bypass", { id })));
  speak("Revoked.");
}

function askForCode(field) {
  field.value = "";
  field.focus();
}

export function bypassesPage(left) {
  const root = show("bypasses");
  const place = one("#grant", root);

  async function offer(like) {
    place.replaceChildren(await drawn("offer", { like }, left));
    onSubmit(one("form", place), grant);
  }

  async function grant(fields) {
    const [nonce] = crypto.getRandomValues(new Uint32Array(1));
    const terms = { ...fields, seconds: Number(fields.seconds), uses: Number(fields.uses), nonce };
    await call("grant", terms).catch((refusal) => {
      if (refusal.code === "needs_code") askForCode(one(".code", place));
      throw refusal;
    });
    speak("The bypass is in force.");
    await offer(null);
    one("h1", root).focus();
    scrollTo(0, 0);
  }

  attempt(place, () => offer(new URLSearchParams(location.search).get("like")));
  return (live) => mirror(one("#bypasses", root), one("#bypasses", live));
}
