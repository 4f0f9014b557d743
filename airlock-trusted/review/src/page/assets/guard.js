// Keeps a request from being approved by accident. The guard opens once the end of the plan has been reached and the
// review has been in front for half a second. In a review of several requests, the end of each must have been in sight.

import { find, findAll, lookFor } from "./dom.js";

const DELAY = 500;

export class Guard {
  #isEndSeen = false;
  /** @type {Set<string>} */
  #seenSteps = new Set();
  #isDelayOver = false;
  #isFirstDelay = true;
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
    return this.#isDelayOver && this.whatIsUnread() === null;
  }

  // Tells the reviewer what is left to read, if anything is.
  whatIsUnread() {
    if (!this.#isEndSeen) return "Scroll to the end of the plan first.";
    const skipped = this.#unseenSteps().at(0);
    return skipped ? `You skipped number ${skipped.dataset.number}. Scroll back and read it to its end.` : null;
  }

  #unseenSteps() {
    const steps = findAll(".step[data-phase=deciding]:has(.chosen)", this.#root);
    return steps.filter((step) => !this.#seenSteps.has(step.id));
  }

  // The review has changed, and has to be read again.
  reset() {
    this.#isEndSeen = false;
    this.#seenSteps.clear();
    this.#isFirstDelay = true;
    this.delay();
  }

  // A subject has come, and may have pushed down what was in sight. If that was in sight only within the first half
  // second, nobody has read it. A later subject takes nothing back.
  lookAfterSubject() {
    if (this.#isFirstDelay) {
      this.#isEndSeen = false;
      this.#seenSteps.clear();
    }
    this.look();
    this.#onChange();
  }

  delay() {
    clearTimeout(this.#timer);
    this.#isDelayOver = false;
    if (!document.hidden) {
      this.#timer = setTimeout(() => {
        this.#isDelayOver = true;
        this.#isFirstDelay = false;
        this.#onChange();
      }, DELAY);
    }
    this.#onChange();
    this.look();
  }

  look() {
    const end = lookFor(".end", this.#root);
    const unread = this.whatIsUnread();
    if (!unread || !end || document.hidden || lookFor("dialog[open]", this.#root)) return;
    const windowBottom = visualViewport ? visualViewport.offsetTop + visualViewport.height : innerHeight;
    const visibleBottom = Math.min(find("footer", this.#root).getBoundingClientRect().top, windowBottom);
    const visibleTop = Math.max(find("header").getBoundingClientRect().bottom, visualViewport?.offsetTop ?? 0);
    for (const step of this.#unseenSteps()) {
      const { bottom } = step.getBoundingClientRect();
      if (visibleTop < bottom && bottom <= visibleBottom) this.#seenSteps.add(step.id);
    }
    this.#isEndSeen ||= end.getBoundingClientRect().top <= visibleBottom;
    if (this.whatIsUnread() !== unread) this.#onChange();
  }
}
