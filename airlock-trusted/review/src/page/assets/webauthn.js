// Asks the browser to make a passkey, or to sign with one. The daemon chooses every challenge and checks every answer.

import { fetchJson } from "./daemon.js";

// These are the COSE numbers of ES256 and Ed25519.
const ALGORITHMS = [-7, -8];

/**
 * @typedef {object} NewPasskeyPrompt
 * @property {string} reviewer
 * @property {string} user_id
 * @property {string} challenge
 * @property {string} relying_party
 * @property {string[]} exclude
 */

/** @typedef {{ challenge: string, relying_party: string, credentials: string[] }} PasskeyPrompt */

/**
 * Makes a passkey, and gives its registration as the daemon takes it.
 * @param {NewPasskeyPrompt} prompt
 * @param {AbortSignal} leaveSignal
 */
export async function createPasskey(prompt, leaveSignal) {
  /** @type {PublicKeyCredentialCreationOptions} */
  const publicKey = {
    challenge: decode(prompt.challenge),
    rp: { id: prompt.relying_party, name: "Airlock" },
    user: { id: decode(prompt.user_id), name: prompt.reviewer, displayName: `${prompt.reviewer} in Airlock` },
    pubKeyCredParams: ALGORITHMS.map((alg) => ({ type: "public-key", alg })),
    excludeCredentials: prompt.exclude.map(descriptor),
    authenticatorSelection: { residentKey: "required", requireResidentKey: true, userVerification: "required" },
  };
  const credential = await askDevice(
    () => navigator.credentials.create({ publicKey, signal: leaveSignal }),
    "No passkey was made, and the invitation is still open. Try again. The device needs a screen lock or a PIN.",
  );
  const response = /** @type {AuthenticatorAttestationResponse} */ (credential.response);
  const key = response.getPublicKey?.();
  if (!key) throw new Error("This browser did not give the passkey's public key. Update it, or use another.");
  return {
    credential_id: encode(credential.rawId),
    authenticator_data: encode(response.getAuthenticatorData()),
    client_data: encode(response.clientDataJSON),
    public_key: encode(key),
  };
}

/**
 * Signs the daemon's challenge, and gives the assertion as the daemon takes it.
 * @param {PasskeyPrompt} prompt
 * @param {string} ifCancelled What to tell the reviewer if nothing was signed.
 * @param {AbortSignal} leaveSignal
 */
export async function sign(prompt, ifCancelled, leaveSignal) {
  /** @type {PublicKeyCredentialRequestOptions} */
  const publicKey = {
    challenge: decode(prompt.challenge),
    rpId: prompt.relying_party,
    allowCredentials: prompt.credentials.map(descriptor),
    userVerification: "required",
  };
  const credential = await askDevice(() => navigator.credentials.get({ publicKey, signal: leaveSignal }), ifCancelled);
  const response = /** @type {AuthenticatorAssertionResponse} */ (credential.response);
  return {
    credential_id: encode(credential.rawId),
    authenticator_data: encode(response.authenticatorData),
    client_data: encode(response.clientDataJSON),
    signature: encode(response.signature),
  };
}

/**
 * Signs the approval of these requests, all with one touch.
 * @param {object[]} requests
 * @param {AbortSignal} leaveSignal
 */
export async function signApproval(requests, leaveSignal) {
  const prompt = await fetchJson("challenge", { requests }, leaveSignal);
  return sign(prompt, "Your passkey did not sign, so nothing was decided. Try again.", leaveSignal);
}

/**
 * Shows that the reviewer is there, for a bypass or a change of passkeys.
 * @param {AbortSignal} leaveSignal
 */
export async function confirmWithPasskey(leaveSignal) {
  const prompt = await fetchJson("challenge", {}, leaveSignal);
  return sign(prompt, "Your passkey did not confirm this, so nothing was changed. Try again.", leaveSignal);
}

/**
 * Gives the second factor that the reviewer chose in a form.
 * @param {import("./controls.js").Fields} fields
 * @param {AbortSignal} leaveSignal
 */
export async function secondFactor({ factor, code }, leaveSignal) {
  if (factor === "passkey") return { assertion: await confirmWithPasskey(leaveSignal) };
  return { code: code.trim() || null };
}

/**
 * Puts the browser's errors into plain words. It gives the same one for a cancelled touch and for a missing passkey.
 * @param {() => Promise<Credential | null>} ask
 * @param {string} ifCancelled
 */
async function askDevice(ask, ifCancelled) {
  if (!window.PublicKeyCredential) {
    throw new Error("This browser has no passkeys. Open this address in an up-to-date browser, not inside an app.");
  }
  const credential = await ask().catch((cause) => {
    if (cause.name === "AbortError") throw cause;
    /** @type {Record<string, string>} */
    const explanations = {
      NotAllowedError: ifCancelled,
      InvalidStateError: "This device already has one of your passkeys. Log in with it, or use another device.",
      SecurityError: `The browser allows no passkeys at ${location.origin}. They need a host name and trusted HTTPS.`,
    };
    throw new Error(explanations[cause.name] ?? `${ifCancelled} The browser says: ${cause.message}`, { cause });
  });
  if (credential instanceof PublicKeyCredential) return credential;
  throw new Error(ifCancelled);
}

/**
 * @param {string} id
 * @returns {PublicKeyCredentialDescriptor}
 */
const descriptor = (id) => ({ type: "public-key", id: decode(id) });

/** @param {string} base64url */
function decode(base64url) {
  const bytes = atob(base64url.replaceAll("-", "+").replaceAll("_", "/"));
  return Uint8Array.from(bytes, (byte) => byte.charCodeAt(0));
}

/** @param {ArrayBuffer} bytes */
function encode(bytes) {
  const base64 = btoa(String.fromCharCode(...new Uint8Array(bytes)));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
