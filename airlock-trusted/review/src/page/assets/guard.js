// Keeps a request from being approved by accident. The guard opens once the end of the plan has been reached and the
// review has been in front for half a second.

import { find, lookFor } from "./dom.js";

const DELAY = 500;

export class Guard {
  isSeen = false;
  #isDelayOver = false;
  #timer = 0;
  #root;
  #onChange;

  /**
   * @param {HTMLElement} root
   * @param {AbortSignal} signal
   * @param {() => void} onChange
   */
  constructor(root, signal, onChange) {
    this.#root = root;
    this.#onChange = onChange;
    const look = () => this.look();
    const delay = () => this.delay();
    addEventListener("scroll", look, { signal });
    visualViewport?.addEventListener("scroll", look, { signal });
    visualViewport?.addEventListener("resize", look, { signal });
    root.addEventListener("toggle", look, { signal, capture: true });
    // A press may be meant for whatever covered the button a moment ago.
    addEventListener("focus", delay, { signal });
    document.addEventListener("visibilitychange", delay, { signal });
    root.addEventListener("close", delay, { signal, capture: true });
  }

  get isOpen() {
    return this.isSeen && this.#isDelayOver;
  }

  // The review has changed, and has to be read again.
  reset() {
    this.isSeen = false;
    this.delay();
  }

  delay() {
    clearTimeout(this.#timer);
    this.#isDelayOver = false;
    if (!document.hidden) {
      this.#timer = setTimeout(() => {
        this.#isDelayOver = true;
        this.#onChange();
      }, DELAY);
    }
    this.#onChange();
    this.look();
  }

  look() {
    const end = lookFor(".end", this.#root);
    if (this.isSeen || !end || document.hidden || lookFor("dialog[open]", this.#root)) return;
    const windowBottom = visualViewport ? visualViewport.offsetTop + visualViewport.height : innerHeight;
    const visibleBottom = Math.min(find("footer", this.#root).getBoundingClientRect().top, windowBottom);
    this.isSeen = end.getBoundingClientRect().top <= visibleBottom;
    if (this.isSeen) this.#onChange();
  }
}
