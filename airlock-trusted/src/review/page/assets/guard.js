// Keeps a request from being approved by accident. The button is enabled once the end of the plan has been on screen
// and the request has been visible for half a second. A press that began before then is ignored.

import { one } from "./dom.js";

const SETTLE = 500;

// `report` tells the daemon that the plan was seen, and `execute` sends the decision. The listeners are removed when
// `signal` aborts.
export function guard(article, signal, report, execute) {
  const button = one("#execute", article);
  const hint = one("#hint", article);
  const end = one(".end", article);
  const bar = one(".decision", article);
  const on = (target, type, listener) => target.addEventListener(type, listener, { signal });
  let seen = false;
  let reported = false;
  let settled = false;
  let early = false;
  let timer;
  const isArmed = () => reported && settled;
  // A diff follows the plan, so a jump to the bottom can pass its end without showing it.
  const isPassed = () => end.getBoundingClientRect().top < Math.max(0, one("header").getBoundingClientRect().bottom);

  function draw() {
    button.ariaDisabled = String(!isArmed());
    const advice = `Scroll ${isPassed() ? "back " : ""}to the end of the plan first.`;
    hint.textContent = seen ? "This runs once, exactly as shown." : advice;
  }

  async function look() {
    const covered = document.hidden || one("dialog", article).open;
    const foot = Math.min(bar.getBoundingClientRect().top, visualViewport.offsetTop + visualViewport.height);
    if (seen || covered) return;
    seen = !isPassed() && end.getBoundingClientRect().top <= foot;
    draw();
    if (!seen) return;
    reported = await report();
    draw();
  }

  function restart() {
    clearTimeout(timer);
    settled = false;
    if (!document.hidden) timer = setTimeout(settle, SETTLE);
    draw();
    look();
  }

  function settle() {
    settled = true;
    draw();
  }

  on(window, "scroll", look);
  on(visualViewport, "scroll", look);
  on(visualViewport, "resize", look);
  // The delay starts again, because a press may be meant for whatever covered the button a moment ago.
  on(window, "focus", restart);
  on(document, "visibilitychange", restart);
  on(one("dialog", article), "close", restart);
  on(button, "pointerdown", () => (early = !isArmed()));
  on(button, "keydown", (event) => (early = event.repeat || !isArmed()));
  on(button, "click", () => {
    if (isArmed() && !early) execute(button);
    early = false;
  });
  restart();
}
