// Makes calls to the daemon. The login's secret is kept in local storage and sent in a header, never in a cookie.

import { parse } from "./dom.js";

const KEY = "airlock-login";
// The slowest call is a retry, which waits for the verifier first.
const LONGEST_CALL = 60_000;
const LOGIN_ENDERS = ["login_failed", "wrong_address"];

/** The daemon answered, and did nothing. */
class Refusal extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** The call or its answer was lost, so it may have taken effect. */
export class NoAnswer extends Error {
  constructor() {
    super("No answer came from Airlock. Check the connection, then check whether it took effect.");
  }
}

/** @type {Set<AbortController>} */
const openCalls = new Set();

export const isLoggedIn = () => localStorage.getItem(KEY) !== null;
export const randomNumber = () => crypto.getRandomValues(new Uint32Array(1))[0];

/**
 * @param {unknown} error
 * @param {string} code
 */
export const isRefusal = (error, code) => error instanceof Refusal && error.code === code;

/**
 * Gives the response if it is a success. A refusal that no later call could escape ends the login.
 * @param {string} name
 * @param {object} body
 * @param {AbortSignal} signal
 */
export async function post(name, body, signal) {
  const secret = localStorage.getItem(KEY);
  const headers = { "content-type": "application/json", [KEY]: secret ?? "" };
  const options = { method: "POST", headers, body: JSON.stringify(body), signal };
  const response = await fetch(`/api/${name}`, { ...options, redirect: "error" });
  if (response.ok) return response;
  // An error without this header is a proxy's.
  const code = response.headers.get("airlock-refusal");
  if (!code) throw new NoAnswer();
  const refusal = new Refusal(code, await response.text());
  if (LOGIN_ENDERS.includes(code) && secret && secret === localStorage.getItem(KEY)) forgetLogin(refusal.message);
  throw refusal;
}

/**
 * Gives the text of the answer. It never waits for ever.
 * @param {string} name
 * @param {object} body
 * @param {AbortSignal} [leaveSignal] Aborts when the answer is no longer wanted.
 */
export async function call(name, body, leaveSignal) {
  leaveSignal?.throwIfAborted();
  const control = new AbortController();
  const giveUp = () => control.abort();
  const timer = setTimeout(giveUp, LONGEST_CALL);
  leaveSignal?.addEventListener("abort", giveUp);
  openCalls.add(control);
  try {
    return await (await post(name, body, control.signal)).text();
  } catch (error) {
    leaveSignal?.throwIfAborted();
    throw error instanceof Refusal ? error : new NoAnswer();
  } finally {
    clearTimeout(timer);
    leaveSignal?.removeEventListener("abort", giveUp);
    openCalls.delete(control);
  }
}

export function giveUpOpenCalls() {
  for (const control of openCalls) control.abort();
}

/**
 * @param {string} name
 * @param {object} body
 * @param {AbortSignal} leaveSignal
 */
export const fetchHtml = async (name, body, leaveSignal) => parse(await call(name, body, leaveSignal));

/**
 * @param {string} name
 * @param {object} body
 * @param {AbortSignal} leaveSignal
 */
export const fetchJson = async (name, body, leaveSignal) => JSON.parse(await call(name, body, leaveSignal));

/**
 * @param {string} name
 * @param {object} fields
 */
export const command = (name, fields) => call("command", { [name]: fields });

/**
 * Takes the place of any login that this browser had, and ends that one.
 * @param {string} secret
 */
export function keepLogin(secret) {
  if (isLoggedIn()) call("logout", {}).catch(() => {});
  localStorage.setItem(KEY, secret);
}

// The browser forgets the login at once, whether or not the daemon can be told.
export async function logOut() {
  const told = call("logout", {}).catch((error) => error);
  forgetLogin("");
  if ((await told) instanceof NoAnswer && !isLoggedIn()) {
    forgetLogin("This browser has forgotten the login. Airlock did not answer, so there it lasts until it runs out.");
  }
}

/** @param {string} why */
function forgetLogin(why) {
  localStorage.removeItem(KEY);
  dispatchEvent(new CustomEvent("loggedout", { detail: why }));
}
