// Makes calls to the daemon. The login's secret is kept in local storage and sent in a header, never in a cookie.

import { parse } from "./dom.js";

const KEY = "airlock-login";
const MAX_RETRY_DELAY = 10_000;

export const isLoggedIn = () => localStorage.getItem(KEY) !== null;

async function post(name, body, signal) {
  const secret = localStorage.getItem(KEY);
  const headers = { "content-type": "application/json", [KEY]: secret ?? "" };
  const options = { method: "POST", headers, body: JSON.stringify(body), redirect: "error", signal };
  const response = await fetch(`/api/${name}`, options).catch(() => null);
  signal?.throwIfAborted();
  if (response?.ok) return response;
  const code = response?.headers.get("airlock-refusal");
  if (!code) throw new Error("No answer came from Airlock. Check the connection, then check whether it took effect.");
  const error = Object.assign(new Error(await response.text()), { code });
  if (code === "login_failed" && name !== "login" && secret === localStorage.getItem(KEY)) clearLogin(error.message);
  throw error;
}

function clearLogin(why) {
  localStorage.removeItem(KEY);
  dispatchEvent(new CustomEvent("loggedout", { detail: why }));
}

export const call = async (name, body, signal) => (await post(name, body, signal)).text();
export const fetchHtml = async (name, body, signal) => parse(await call(name, body, signal));
export const command = (name, fields) => call("command", { [name]: fields });

export async function logIn(credentials) {
  localStorage.setItem(KEY, await call("login", credentials));
}

export async function logOut() {
  await call("logout", {});
  clearLogin("");
}

// Calls `onUpdate` with each live update, and with null when the connection is lost, until `signal` aborts.
export async function watch(signal, onUpdate) {
  for (let delay = 250; !signal.aborted; delay = Math.min(delay * 2, MAX_RETRY_DELAY)) {
    try {
      for await (const html of events(await post("watch", {}, signal))) {
        delay = 250;
        onUpdate(parse(html).firstElementChild);
      }
    } catch {
      // The loop reconnects after any error.
    }
    if (!signal.aborted) onUpdate(null);
    await new Promise((resume) => setTimeout(resume, delay));
  }
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const parts = (rest + chunk.value).split("\n\n");
    rest = parts.pop();
    yield* parts.map((part) => JSON.parse(part.slice("data: ".length)));
  }
}
