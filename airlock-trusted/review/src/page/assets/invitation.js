// Takes up an invitation: makes a passkey, logs in with it, and shows its fingerprint.

import { onPress } from "./controls.js";
import { fetchJson, keepLogin } from "./daemon.js";
import { find, setText, showPage } from "./dom.js";
import { showError } from "./messages.js";
import { createPasskey } from "./webauthn.js";

/**
 * The invitation's secret is the URL's fragment, which a browser sends to no server or proxy.
 * @param {AbortSignal} leaveSignal
 * @param {() => void} onLogin
 */
export function invitationPage(leaveSignal, onLogin) {
  const root = showPage("invitation");
  const button = find("[data-do=create]", root);
  const secret = location.hash.slice(1);

  async function fetchPrompt() {
    if (secret) return fetchJson("invitation", { secret }, leaveSignal);
    throw new Error("This address lacks the invitation, which comes after a `#`. Scan it again, or copy all of it.");
  }

  async function greet() {
    const { reviewer } = await fetchPrompt();
    setText(find("#invited b", root), reviewer);
    find("#invited", root).hidden = false;
    button.hidden = false;
  }

  // The prompt is fetched again, so that no passkey is made for an invitation that has ended since.
  async function create() {
    const registration = await createPasskey(await fetchPrompt(), leaveSignal);
    const { login, reviewer, fingerprint } = await fetchJson("enrol", { secret, registration }, leaveSignal);
    keepLogin(login);
    history.replaceState(null, "", "/");
    const enrolled = showPage("enrolled");
    setText(find("b", enrolled), reviewer);
    setText(find("code", enrolled), fingerprint);
    onLogin();
  }

  onPress(root, { create });
  greet().catch((error) => leaveSignal.aborted || showError(button, error));
}
