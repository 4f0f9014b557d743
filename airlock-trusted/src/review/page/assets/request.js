// Shows one request as the daemon rendered it, and sends the reviewer's decision.

import { command, drawn } from "./daemon.js";
import { all, attempt, complain, fillTimes, onPress, onSubmit, one, refocus, show, speak } from "./dom.js";
import { guard } from "./guard.js";

export function requestPage(left) {
  const root = show("request");
  const id = location.pathname.split("/")[2];
  let article = null;
  let drawing = new AbortController();
  let turn = Promise.resolve();
  // How many attempts there were when the daemon asked the reviewer to confirm that the last one had no effect.
  let checkAt = null;

  // Loads run one after another, so an older answer never replaces a newer one. `bindingUsed` means that the current
  // binding is no longer valid.
  const open = (spent) => (turn = turn.then(() => reopen(spent)).catch(fail));
  const fail = (refusal) => left.aborted || complain(refusal.message);
  const version = ({ dataset }) => `${dataset.revision} ${dataset.plan}`;

  async function reopen(spent) {
    const fresh = one("article", await drawn("open", { id }, left));
    if (article && !spent && version(article) === version(fresh)) {
      // Nothing has changed. A plan keeps its old binding, because that one may already have been reported as seen.
      if (!fresh.dataset.plan) Object.assign(article.dataset, fresh.dataset);
      return;
    }
    const old = article;
    const focused = root.contains(document.activeElement) && document.activeElement;
    const problem = old?.dataset.phase === fresh.dataset.phase && all(".problem", old).find((place) => place.textContent);
    drawing.abort();
    drawing = new AbortController();
    article = fresh;
    root.replaceChildren(fresh);
    fillTimes(fresh);
    // The reviewer reads from the top again if the plan or the phase has changed.
    if (["phase", "plan"].some((key) => old?.dataset[key] !== fresh.dataset[key])) scrollTo(0, 0);
    if (!old || focused.id === "execute") one("h1", fresh).focus({ preventScroll: true });
    else if (focused) refocus(focused.id);
    if (old) speak(`${one(".status", fresh).textContent}. ${one("#outcome", fresh)?.textContent ?? ""}`);
    if (fresh.dataset.binding) offerDecisions(old);
    if (problem) complain(problem.textContent);
  }

  function offerDecisions(old) {
    const { binding, plan, phase, attempts } = article.dataset;
    one("#check", root).hidden = checkAt !== attempts;
    onSubmit(one("form", root), refuse);
    if (old?.dataset.phase === phase && one("dialog", old).open) {
      one("textarea", root).value = one("textarea", old).value;
      if (one("dialog :checked", old)) one("dialog input", root).checked = true;
      one("dialog", root).showModal();
    }
    const report = () =>
      command("ready", { id, binding, plan_digest: plan }).then(
        () => true,
        (refusal) => void fail(new Error(`${refusal.message} Reload the page to approve.`)),
      );
    if (plan) guard(article, drawing.signal, report, (button) => attempt(button, execute));
  }

  function execute() {
    if (article.dataset.phase === "deciding") return decide("approve", {});
    return decide("retry", { checked: one("#check input", root).checked });
  }

  function refuse({ note, byHand }) {
    if (article.dataset.phase === "deciding") return decide("deny", { note });
    return decide("close", { note, manually_executed: Boolean(byHand) });
  }

  async function decide(name, fields) {
    const { binding, attempts } = article.dataset;
    try {
      await command(name, { id, binding, ...fields });
    } catch (refusal) {
      if (refusal.code === "needs_check") checkAt = attempts;
      await open(true);
      throw refusal;
    }
    await open(false);
  }

  onPress(root, {
    refuse: () => one("dialog", root).showModal(),
    back: () => one("dialog", root).close(),
    verify: () => command("verify", { id }).then(() => open(true)),
    lift: () => command("lift_denial", { id }).then(() => open(true)),
  });
  left.addEventListener("abort", () => drawing.abort());
  open(false);

  // Most live updates are about other requests, and must not reset this one's binding or its approval guard.
  let isDue = false;
  return (live) => {
    const row = all("#queue > li", live).find((row) => row.id === article?.dataset.id);
    if (isDue || (article?.dataset.plan && row?.dataset.revision === article.dataset.revision)) return;
    isDue = true;
    turn.then(() => {
      isDue = false;
      open(false);
    });
  };
}
