// Runs a review's footer: which requests are ticked, whether they can be approved yet, and what is sent.

import { onPress, onSubmit, runAction } from "./controls.js";
import { command, isRefusal, NoAnswer } from "./daemon.js";
import { checkboxes, closest, find, findAll, findAs, lookFor, setText } from "./dom.js";
import { Guard } from "./guard.js";
import { isOnline, rememberDecision } from "./header.js";
import { clearConnectionErrors } from "./messages.js";
import { signApproval } from "./webauthn.js";

/**
 * Gives the function to call whenever the review has been drawn.
 * @param {HTMLElement} root
 * @param {AbortSignal} leaveSignal
 * @param {() => Promise<void>} reload
 */
export function handleDecisions(root, leaveSignal, reload) {
  const guard = new Guard(root, leaveSignal, draw);
  /** @type {string | undefined} */
  let required;
  let pressedEarly = false;
  let missingSubjects = 0;
  let offer = "";

  const awaited = () => lookFor("article", root)?.dataset.awaits;
  const undecided = () => findAll(`.step[data-phase=${awaited()}][data-may-refuse]`, root);
  const approvable = () => undecided().filter((step) => "mayApprove" in step.dataset);
  const ticked = () => approvable().filter((step) => checkboxes(".chosen", step).every((box) => box.checked));
  const isArmed = () => guard.isOpen && obstacle() === null;
  const dialog = () => findAs(HTMLDialogElement, "dialog", root);

  // Says why nothing can be approved, however much has been read. It gives null if nothing is in the way.
  function obstacle() {
    const blocked = ticked().find((step) => !step.dataset.plan);
    if (!isOnline()) return "There is no connection. You can decide once it is back.";
    // The daemon has drawn the reason.
    if (approvable().length === 0) return "";
    if (ticked().length === 0) return "Tick a request to approve it.";
    if (!blocked) return null;
    if (blocked.dataset.held) return blocked.dataset.held;
    if (!lookFor(".chosen", root)) return "This can't run at the moment.";
    return `Number ${blocked.dataset.number} can't run at the moment. Untick it to approve the others.`;
  }

  function draw() {
    if (!awaited()) return;
    const count = ticked().length;
    const areSeveral = findAll(".step", root).length > 1;
    const ending = areSeveral ? howMany(count, approvable().length, undecided().length) : "";
    setText(find("#hint", root), obstacle() ?? guard.whatIsUnread() ?? whatAPressDoes(ticked()));
    for (const label of findAll(".how-many", root)) setText(label, ending);
    const button = find("#execute", root);
    button.setAttribute("aria-disabled", String(!isArmed()));
    button.hidden = count === 0;
    find("#onward", root).hidden = count > 0 && awaited() === "deciding";
  }

  // The reviewer may have scrolled past a subject before its warnings arrived.
  function repeatLateWarnings() {
    const place = lookFor("#late-warnings", root);
    const warned = ticked().flatMap((step) => {
      const warnings = lookFor("[data-unread]", step)
        ? step.dataset.ifUnread
        : lookFor(".subject", step)?.dataset.warnings;
      return warnings ? [{ number: step.dataset.number, warnings }] : [];
    });
    let text = warned.map(({ warnings }) => warnings).join("");
    if (warned.length > 1) text = `There are warnings in ${warned.map(({ number }) => number).join(", ")}.`;
    else if (warned.length === 1 && lookFor(".chosen", root)) text = `${warned[0].number}: ${text}`;
    if (!place || place.textContent === text) return;
    place.textContent = text;
    guard.delay();
  }

  /** @param {HTMLElement[]} steps */
  async function execute(steps) {
    // The bindings are read before anything is awaited, so every call is about the drawing that was pressed.
    const requests = steps.map(bound);
    const shown = steps.map((step) => ({ ...bound(step), plan_digest: step.dataset.plan }));
    const check = lookFor(".check", root);
    const checked = checkboxes(".check input", root).some((box) => box.checked);
    const assertion = steps.some(isSigned) ? await signApproval(requests, leaveSignal) : null;
    await command("ready_together", { requests: shown });
    if (!check) return command("approve_together", { requests, assertion });
    return command("retry", { ...requests[0], checked, assertion }).catch((error) => {
      if (isRefusal(error, "needs_check")) check.hidden = false;
      throw error;
    });
  }

  /**
   * @param {HTMLElement[]} steps
   * @param {import("./controls.js").Fields} fields
   */
  function refuse(steps, { note, byHand }) {
    if (awaited() === "deciding") return command("deny_together", { requests: steps.map(bound), note });
    return command("close", { ...bound(steps[0]), note, manually_executed: Boolean(byHand) });
  }

  /**
   * @param {HTMLElement[]} steps
   * @param {(steps: HTMLElement[]) => Promise<unknown>} send
   */
  async function decide(steps, send) {
    const { pathname } = location;
    const ids = steps.map((step) => step.dataset.id ?? "");
    const requiredAtPress = required;
    try {
      await send(steps);
    } catch (error) {
      // The bindings may be used up, so the review is loaded again in any case.
      const reloaded = reload();
      if (!(error instanceof NoAnswer)) {
        await reloaded;
        throw error;
      }
      rememberDecision(pathname, ids);
      // If the review has changed since, it already says what happened.
      if (required === requiredAtPress) throw error;
      return;
    }
    rememberDecision(pathname, ids);
    await reload();
    root.querySelector("dialog")?.close();
  }

  /**
   * @template {"pointerdown" | "keydown" | "click"} Type
   * @param {Type} type
   * @param {(event: HTMLElementEventMap[Type], button: HTMLElement) => void} listener
   */
  function onExecuteButton(type, listener) {
    root.addEventListener(type, (event) => {
      const button = closest(event.target, "#execute");
      if (button) listener(event, button);
    });
  }

  // A press that began before the button was armed is ignored.
  onExecuteButton("pointerdown", () => (pressedEarly = !isArmed()));
  onExecuteButton("keydown", (event) => (pressedEarly = event.repeat || !isArmed()));
  onExecuteButton("click", (_, button) => {
    if (isArmed() && !pressedEarly) runAction(button, () => decide(ticked(), execute));
    pressedEarly = false;
  });
  onPress(root, { refuse: () => dialog().showModal(), back: () => dialog().close() });
  onSubmit(root, {
    refuse: (fields) => decide(ticked().length > 0 ? ticked() : undecided(), (steps) => refuse(steps, fields)),
  });
  root.addEventListener("change", ({ target }) => {
    if (!(target instanceof HTMLInputElement && target.matches(".chosen"))) return;
    keepInTurn(target, root);
    repeatLateWarnings();
    draw();
  });
  addEventListener("connectionchange", () => guard.delay(), { signal: leaveSignal });

  return () => {
    const before = required;
    const missingBefore = missingSubjects;
    missingSubjects = findAll("[data-wanted]", root).length;
    required = find("article", root).dataset.required;
    // A colleague's approval leaves the plan as it was read, but can change what a press does.
    const offerBefore = offer;
    offer = approvable()
      .map((step) => `${step.id} ${needsOthers(step)}`)
      .join();
    if (offer !== offerBefore) guard.delay();
    repeatLateWarnings();
    draw();
    if (required === before) return missingSubjects < missingBefore ? guard.lookAfterSubject() : guard.look();
    clearConnectionErrors();
    guard.reset();
  };
}

/** @param {HTMLElement} step */
const bound = ({ dataset }) => ({ id: dataset.id, binding: dataset.binding });

/** @param {HTMLElement} step */
const isSigned = (step) => "signed" in step.dataset;

/** @param {HTMLElement} step */
const needsOthers = (step) => "needsOthers" in step.dataset;

/** @param {HTMLElement[]} steps */
function whatAPressDoes(steps) {
  const waiting = steps.filter(needsOthers).length;
  if (waiting === steps.length) return "Nothing runs until others approve too.";
  if (waiting > 0) return `Others must also approve ${waiting} of these.`;
  return `${steps.length > 1 ? "Each" : "This"} runs once, exactly as shown.`;
}

/**
 * Ends the label of a button. With nothing ticked, Deny is about all that is left.
 * @param {number} ticked
 * @param {number} approvable
 * @param {number} undecided
 */
function howMany(ticked, approvable, undecided) {
  if (approvable === 0) return ` ${undecided}`;
  if (ticked === 0) return " the rest";
  return ticked === undecided ? ` ${ticked}` : ` ${ticked} of ${undecided}`;
}

/**
 * In a batch that runs in order, a tick takes the steps before it along, and an untick those after it.
 * @param {HTMLInputElement} changed
 * @param {HTMLElement} root
 */
function keepInTurn(changed, root) {
  const batch = closest(changed, ".step")?.dataset.orderedIn;
  if (!batch) return;
  const boxes = checkboxes(`[data-ordered-in=${batch}] .chosen`, root);
  const place = boxes.indexOf(changed);
  for (const box of changed.checked ? boxes.slice(0, place) : boxes.slice(place)) box.checked = changed.checked;
}
