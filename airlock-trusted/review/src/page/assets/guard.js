// Keeps a request from being approved by accident. The button is enabled once the end of the plan has been on screen
// and the request has been visible for half a second. A press that began before then is ignored.

import { find } from "./dom.js";

const ENABLE_DELAY = 500;

// `report` tells the daemon that the plan was seen, and `execute` sends the decision. The listeners are removed when
// `signal` aborts.
export function guard(article, signal, report, execute) {
  const button = find("#execute", article);
  const hint = find("#hint", article);
  const end = find(".end", article);
  const bar = find(".decision", article);
  const on = (target, type, listener) => target.addEventListener(type, listener, { signal });
  let seen = false;
  let reported = false;
  let delayOver = false;
  let pressedEarly = false;
  let timer;
  const isArmed = () => reported && delayOver;
  // A diff follows the plan, so a jump to the bottom can pass its end without showing it.
  const isScrolledPast = () =>
    end.getBoundingClientRect().top < Math.max(0, find("header").getBoundingClientRect().bottom);

  function draw() {
    button.ariaDisabled = String(!isArmed());
    const advice = `Scroll ${isScrolledPast() ? "back " : ""}to the end of the plan first.`;
    hint.textContent = seen ? "This runs once, exactly as shown." : advice;
  }

  async function checkSeen() {
    const covered = document.hidden || find("dialog", article).open;
    const visibleBottom = Math.min(bar.getBoundingClientRect().top, visualViewport.offsetTop + visualViewport.height);
    if (seen || covered) return;
    seen = !isScrolledPast() && end.getBoundingClientRect().top <= visibleBottom;
    draw();
    if (!seen) return;
    reported = await report();
    draw();
  }

  function restart() {
    clearTimeout(timer);
    delayOver = false;
    if (!document.hidden) timer = setTimeout(endDelay, ENABLE_DELAY);
    draw();
    checkSeen();
  }

  function endDelay() {
    delayOver = true;
    draw();
  }

  on(window, "scroll", checkSeen);
  on(visualViewport, "scroll", checkSeen);
  on(visualViewport, "resize", checkSeen);
  // The delay starts again, because a press may be meant for whatever covered the button a moment ago.
  on(window, "focus", restart);
  on(document, "visibilitychange", restart);
  on(find("dialog", article), "close", restart);
  on(button, "pointerdown", () => (pressedEarly = !isArmed()));
  on(button, "keydown", (event) => (pressedEarly = event.repeat || !isArmed()));
  on(button, "click", () => {
    if (isArmed() && !pressedEarly) execute(button);
    pressedEarly = false;
  });
  restart();
}
