// Shows one request as the daemon rendered it, and sends the reviewer's decision.

import { command, fetchHtml } from "./daemon.js";
import {
  announce,
  fillTimes,
  find,
  findAll,
  onPress,
  onSubmit,
  refocus,
  runAction,
  showError,
  showPage,
} from "./dom.js";
import { guard } from "./guard.js";

export function requestPage(leaveSignal) {
  const root = showPage("request");
  const id = location.pathname.split("/")[2];
  let article = null;
  let guardControl = new AbortController();
  let lastLoad = Promise.resolve();
  // How many attempts there were when the daemon asked the reviewer to confirm that the last one had no effect.
  let attemptsAtCheck = null;

  // Loads run one after another, so an older answer never replaces a newer one. `bindingUsed` means that the current
  // binding is no longer valid.
  const open = (bindingUsed) => (lastLoad = lastLoad.then(() => reopen(bindingUsed)).catch(fail));
  const fail = (error) => leaveSignal.aborted || showError(error.message);
  const version = ({ dataset }) => `${dataset.revision} ${dataset.plan}`;

  async function reopen(bindingUsed) {
    const fresh = find("article", await fetchHtml("open", { id }, leaveSignal));
    if (article && !bindingUsed && version(article) === version(fresh)) {
      // Nothing has changed. A plan keeps its old binding, because that one may already have been reported as seen.
      if (!fresh.dataset.plan) Object.assign(article.dataset, fresh.dataset);
      return;
    }
    const old = article;
    const focused = root.contains(document.activeElement) && document.activeElement;
    const problem =
      old?.dataset.phase === fresh.dataset.phase && findAll(".problem", old).find((place) => place.textContent);
    guardControl.abort();
    guardControl = new AbortController();
    article = fresh;
    root.replaceChildren(fresh);
    fillTimes(fresh);
    // The reviewer reads from the top again if the plan or the phase has changed.
    if (["phase", "plan"].some((key) => old?.dataset[key] !== fresh.dataset[key])) scrollTo(0, 0);
    if (!old || focused.id === "execute") find("h1", fresh).focus({ preventScroll: true });
    else if (focused) refocus(focused.id);
    if (old) announce(`${find(".status", fresh).textContent}. ${find("#outcome", fresh)?.textContent ?? ""}`);
    if (fresh.dataset.binding) offerDecisions(old);
    if (problem) showError(problem.textContent);
  }

  function offerDecisions(old) {
    const { binding, plan, phase, attempts } = article.dataset;
    find("#check", root).hidden = attemptsAtCheck !== attempts;
    onSubmit(find("form", root), refuse);
    if (old?.dataset.phase === phase && find("dialog", old).open) {
      find("textarea", root).value = find("textarea", old).value;
      if (find("dialog :checked", old)) find("dialog input", root).checked = true;
      find("dialog", root).showModal();
    }
    const report = () =>
      command("ready", { id, binding, plan_digest: plan }).then(
        () => true,
        (error) => void fail(new Error(`${error.message} Reload the page to approve.`)),
      );
    if (plan) guard(article, guardControl.signal, report, (button) => runAction(button, execute));
  }

  function execute() {
    if (article.dataset.phase === "deciding") return decide("approve", {});
    return decide("retry", { checked: find("#check input", root).checked });
  }

  function refuse({ note, byHand }) {
    if (article.dataset.phase === "deciding") return decide("deny", { note });
    return decide("close", { note, manually_executed: Boolean(byHand) });
  }

  async function decide(name, fields) {
    const { binding, attempts } = article.dataset;
    try {
      await command(name, { id, binding, ...fields });
    } catch (error) {
      if (error.code === "needs_check") attemptsAtCheck = attempts;
      await open(true);
      throw error;
    }
    await open(false);
  }

  onPress(root, {
    refuse: () => find("dialog", root).showModal(),
    back: () => find("dialog", root).close(),
    verify: () => command("verify", { id }).then(() => open(true)),
    lift: () => command("lift_denial", { id }).then(() => open(true)),
  });
  leaveSignal.addEventListener("abort", () => guardControl.abort());
  open(false);

  // Most live updates are about other requests, and must not reset this one's binding or its approval guard.
  let isReloadQueued = false;
  return (live) => {
    const row = findAll("#queue > li", live).find((row) => row.id === article?.dataset.id);
    if (isReloadQueued || (article?.dataset.plan && row?.dataset.revision === article.dataset.revision)) return;
    isReloadQueued = true;
    lastLoad.then(() => {
      isReloadQueued = false;
      open(false);
    });
  };
}
