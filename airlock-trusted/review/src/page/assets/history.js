// Shows the history, newest first and a page at a time, and keeps it up to date. Back leads to the same place in it.

import { onPress, onSubmit } from "./controls.js";
import { fetchHtml, randomNumber } from "./daemon.js";
import { find, findAll, findAs, showPage } from "./dom.js";
import { patch } from "./patch.js";
import { fetchRows, mayChange, refresher } from "./refresh.js";

/**
 * @typedef {object} Found
 * @property {string} search
 * @property {HTMLElement[]} rows
 * @property {string | undefined} next Where the next page starts, if there is one.
 */

/** @type {{ visit: number, found: Found, scroll: number } | null} */
let lastVisit = null;

/** @type {import("./main.js").Page} */
export function historyPage(leaveSignal) {
  const root = showPage("history");
  const form = find("form", root);
  const list = find("#found", root);
  const olderButton = find("[data-do=older]", root);
  const firstSearch = new URLSearchParams(location.search).get("search") ?? "";
  const resumed = lastVisit?.visit === history.state ? lastVisit : null;
  const visit = resumed?.visit ?? randomNumber();
  let found = resumed?.found;

  /** @param {Found} fresh */
  function show(fresh) {
    found = fresh;
    patch(list, found.rows);
    find(".empty", root).hidden = found.rows.length > 0;
    olderButton.hidden = found.next === undefined;
  }

  /**
   * @param {string} search
   * @param {string} [before]
   * @returns {Promise<Found>}
   */
  async function fetchPage(search, before) {
    const page = await fetchHtml("history", { search, before: before ? Number(before) : null }, leaveSignal);
    return { search, rows: findAll("li[id]", page), next: find("ul", page).dataset.next };
  }

  // A search is too slow to repeat at every change, so it gains no new rows.
  const refresh = refresher(form, leaveSignal, async () => {
    const search = found?.search ?? firstSearch;
    const newest = found && search ? null : await fetchPage(search);
    if (newest && (!found || found.search === search)) show(joined(newest, found));
    const older = found?.rows.filter((row) => mayChange(row) && !newest?.rows.includes(row)) ?? [];
    const changed = await fetchRows(
      older.map((row) => row.id),
      leaveSignal,
    );
    if (found) show({ ...found, rows: found.rows.map((row) => changed.find(({ id }) => id === row.id) ?? row) });
  });

  async function older() {
    const asked = found;
    if (!asked) return;
    const page = await fetchPage(asked.search, asked.next);
    if (found?.search !== asked.search || found.next !== asked.next) return;
    show({ ...page, rows: [...found.rows, ...page.rows] });
    document.getElementById(`to-${page.rows[0]?.id}`)?.focus();
  }

  /** @param {import("./controls.js").Fields} fields */
  async function search(fields) {
    show(await fetchPage(fields.search));
    history.replaceState(visit, "", `?${new URLSearchParams(fields)}`);
  }

  history.replaceState(visit, "");
  leaveSignal.addEventListener("abort", () => (lastVisit = found ? { visit, found, scroll: scrollY } : null));
  findAs(HTMLInputElement, "input", form).value = firstSearch;
  onSubmit(root, { search });
  onPress(root, { older });
  if (resumed) {
    show(resumed.found);
    scrollTo(0, resumed.scroll);
  }
  return refresh;
}

/**
 * Puts the newest page in front of the older rows, unless there is a gap between them.
 * @param {Found} newest
 * @param {Found | undefined} known
 * @returns {Found}
 */
function joined(newest, known) {
  const overlap = known?.rows.findIndex((row) => row.id === newest.rows.at(-1)?.id) ?? -1;
  if (!known || overlap < 0) return newest;
  return { ...known, rows: [...newest.rows, ...known.rows.slice(overlap + 1)] };
}
