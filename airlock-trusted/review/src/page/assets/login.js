// Shows the login, which takes a passkey, or a passphrase and a code.

import { onPress, onSubmit } from "./controls.js";
import { call, fetchJson, keepLogin } from "./daemon.js";
import { findAs, showPage } from "./dom.js";
import { sign } from "./webauthn.js";

const NO_PASSKEY =
  "No passkey was used. If this device has none, or the page's address has changed since you made yours, " +
  "you need an invitation from `airlock-trusted reviewer invite`.";

/**
 * The URL is not changed, so a link to a request still leads there after the login.
 * @param {AbortSignal} leaveSignal
 * @param {() => void} onLogin
 */
export function loginPage(leaveSignal, onLogin) {
  const root = showPage("login");
  onPress(root, {
    async usePasskey() {
      const prompt = await fetchJson("login-challenge", {}, leaveSignal);
      const assertion = await sign(prompt, NO_PASSKEY, leaveSignal);
      keepLogin(await call("passkey-login", { assertion }));
      onLogin();
    },
  });
  onSubmit(root, {
    async logIn(credentials, form) {
      findAs(HTMLInputElement, ".code", form).value = "";
      keepLogin(await call("login", credentials));
      onLogin();
    },
  });
}
