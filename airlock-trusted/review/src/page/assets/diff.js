// Opens, folds and jumps to the files of a push.

import { onPress } from "./controls.js";
import { closest, findAll, setText } from "./dom.js";

const SECTION = "[data-part=Files]";

/** @param {Element} control */
const filesOf = (control) => [...(control.closest(SECTION)?.querySelectorAll("details") ?? [])];

/** @param {HTMLElement} root */
export function handleFiles(root) {
  onPress(root, { fold: foldOrOpenAll });
  root.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLSelectElement) jump(target);
  });
  root.addEventListener("toggle", () => labelFoldButtons(root), { capture: true });
  // Folding a file from the middle would otherwise leave the reader far below it.
  root.addEventListener("click", ({ target }) => {
    const file = closest(target, ".file[open] > summary")?.parentElement;
    if (file) scrollBackTo(file);
  });
}

/** @param {HTMLElement} root */
export function labelFoldButtons(root) {
  for (const button of findAll("[data-do=fold]", root)) {
    setText(button, filesOf(button).some((file) => file.open) ? "Fold all" : "Open all");
  }
}

/** @param {HTMLElement} button */
function foldOrOpenAll(button) {
  const files = filesOf(button);
  const wasAnyOpen = files.some((file) => file.open);
  scrollBackTo(files[0]);
  for (const file of files) file.open = !wasAnyOpen;
}

/** @param {HTMLSelectElement} select */
function jump(select) {
  const file = filesOf(select)[Number.parseInt(select.value)];
  if (!file) return;
  file.open = true;
  file.scrollIntoView();
}

/** @param {HTMLElement} file */
function scrollBackTo(file) {
  const covered = Number.parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
  const margin = Number.parseFloat(getComputedStyle(file).scrollMarginTop);
  if (file.getBoundingClientRect().top < covered + margin) file.scrollIntoView();
}
