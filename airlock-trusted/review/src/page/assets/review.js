// Shows the review of a request, a batch or the marked requests, as the daemon drew it, and keeps it up to date.

import { onPress } from "./controls.js";
import { command, fetchHtml } from "./daemon.js";
import { handleDecisions } from "./decision.js";
import { handleFiles, labelFoldButtons } from "./diff.js";
import { find, findAll, findAs, focusHeading, lookFor, setText, showPage } from "./dom.js";
import { waitingRows } from "./header.js";
import { announce, showAnswer } from "./messages.js";
import { patch } from "./patch.js";
import { refresher } from "./refresh.js";
import { subjectFiller } from "./subjects.js";

/** @type {import("./main.js").Page} */
export function reviewPage(leaveSignal) {
  const root = find("#review", showPage("review"));
  const id = location.pathname.split("/")[2].replaceAll(/%2C/gi, ",");
  /** @type {DocumentFragment | null} */
  let drawing = null;
  /** @type {HTMLElement[]} */
  let others = [];

  const reload = refresher(root, leaveSignal, async () => {
    drawing = await fetchHtml("open", { id }, leaveSignal);
    draw();
  });
  const withSubjects = subjectFiller(root, leaveSignal, draw);
  const updateDecision = handleDecisions(root, leaveSignal, reload);

  function draw() {
    if (!drawing) return;
    const before = describe(root);
    patch(root, withSubjects(drawing).childNodes);
    const after = describe(root);
    // The reviewer reads from the top again if what they decide on has changed, and finds the outcome there too.
    const mustReadAgain = after.awaits && after.required !== before.required;
    if (mustReadAgain || after.awaits !== before.awaits) scrollTo(0, 0);
    if (!before.status) focusHeading();
    else if (after.status !== before.status) announce(after.status);
    labelFoldButtons(root);
    drawOnward();
    updateDecision();
  }

  // Pending requests come first, so that one which was left after a failure doesn't come up again and again.
  function drawOnward() {
    if (!drawing) return;
    const next = others.find((row) => row.dataset.awaits === "deciding") ?? others.at(0);
    const link = findAs(HTMLAnchorElement, "#onward", root);
    link.href = next ? `/requests/${next.id}` : "/";
    setText(link, next ? "Next request" : "Back to the queue");
  }

  handleFiles(root);
  onPress(root, {
    showStep: (button) => find(`#${button.dataset.step}`, root).scrollIntoView(),
    async verify(button) {
      await command("verify", { id });
      await reload();
      if (!leaveSignal.aborted) showAnswer(button, button.dataset.answer ?? "The verifier gave no answer.");
    },
    async lift() {
      await command("lift_denial", { id });
      await reload();
      if (!leaveSignal.aborted) showAnswer(find(".more", root), "The agent can ask again.");
    },
  });

  return (live) => {
    others = waitingRows(live).filter((row) => !id.split(",").includes(row.id));
    drawOnward();
    // Most updates are about other requests. One that has no plan can change without a new revision.
    const revisions = new Set(live.dataset.revisions?.split(" "));
    const isCurrent = (/** @type {HTMLElement} */ { dataset }) => dataset.plan && revisions.has(dataset.version ?? "");
    if (!drawing || !findAll(".step", root).every(isCurrent)) reload();
  };
}

/** @param {HTMLElement} root */
function describe(root) {
  return {
    awaits: lookFor("article", root)?.dataset.awaits,
    required: lookFor("article", root)?.dataset.required,
    status: findAll("#status, #outcome, #restriction", root)
      .map((part) => part.textContent)
      .join(". "),
  };
}
