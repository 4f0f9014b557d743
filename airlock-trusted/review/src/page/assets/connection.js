// Listens for the daemon's live updates, notices when they stop, and connects again.

import { call, giveUpOpenCalls, post, randomNumber } from "./daemon.js";
import { find, parse } from "./dom.js";

// The daemon pings every five seconds. A tunnel that swallows traffic without closing shows only in this way.
const MAX_SILENCE = 15_000;
const FIRST_RETRY_DELAY = 250;
const MAX_RETRY_DELAY = 5_000;
const PING = ": ping";

/**
 * Calls `onUpdate` with each live update, and with null when the connection is lost, until `signal` aborts.
 * @param {AbortSignal} signal
 * @param {(live: HTMLElement | null) => void} onUpdate
 */
export async function watch(signal, onUpdate) {
  for (let delay = FIRST_RETRY_DELAY; !signal.aborted; delay = Math.min(delay * 2, MAX_RETRY_DELAY)) {
    const number = randomNumber();
    try {
      for await (const event of events(number, signal)) {
        delay = FIRST_RETRY_DELAY;
        // If a pong is lost, the daemon hangs up in the end, and so does this loop.
        if (event === PING) call("pong", { number }).catch(() => {});
        else onUpdate(find("div", parse(JSON.parse(event.slice("data: ".length)))));
      }
    } catch {
      // The loop connects again after any error.
    }
    if (!signal.aborted) onUpdate(null);
    await new Promise((resume) => setTimeout(resume, delay));
  }
}

/**
 * @param {number} number
 * @param {AbortSignal} signal
 */
async function* events(number, signal) {
  const control = new AbortController();
  const hangUp = () => control.abort();
  const giveUp = () => {
    hangUp();
    giveUpOpenCalls();
  };
  signal.addEventListener("abort", hangUp);
  let timer = setTimeout(giveUp, MAX_SILENCE);
  try {
    const { body } = await post("watch", { number }, control.signal);
    if (!body) return;
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(timer);
      timer = setTimeout(giveUp, MAX_SILENCE);
      const parts = (rest + chunk.value).split("\n\n");
      rest = parts.pop() ?? "";
      yield* parts;
    }
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", hangUp);
    hangUp();
  }
}
