// Shows the queue. New requests are added at the end and ended ones keep their place, so no row moves just as it is
// tapped.

import { onPress } from "./controls.js";
import { checkboxes, find, findAll, findAs, setText, showPage } from "./dom.js";
import { patch } from "./patch.js";
import { fetchRows, mayChange, refresher } from "./refresh.js";

// When nothing is open any more, only this many of the ended rows stay.
const MAX_ENDED_ROWS = 5;

/** @type {import("./main.js").Page} */
export function queuePage(leaveSignal) {
  const root = showPage("queue");
  const list = find("#queue", root);
  const marks = () => checkboxes(".mark input", list);
  /** @type {Map<string, HTMLElement>} */
  let rows = new Map();
  /** @type {Set<string>} */
  let openIds = new Set();

  function draw() {
    // The line about approvals goes when a request ends, which must not pull up the rows below it.
    const cards = findAll(".card:has(.votes)", list);
    const heights = cards.map((card) => card.offsetHeight);
    cards.forEach((card, place) => (card.style.minHeight = `${heights[place]}px`));
    patch(list, rows.values());
    for (const row of list.children) row.classList.toggle("ended", !openIds.has(row.id));
    find(".empty", root).hidden = openIds.size > 0;
    drawMarks();
  }

  function drawMarks() {
    const all = marks();
    const ids = all.filter((mark) => mark.checked).map((mark) => mark.value);
    const markAll = find("[data-do=markAll]", root);
    markAll.hidden = all.length < 2;
    setText(markAll, ids.length < all.length ? "Mark all" : "Mark none");
    find("footer", root).hidden = ids.length === 0;
    const link = findAs(HTMLAnchorElement, "#together", root);
    link.href = `/requests/${ids.join()}`;
    setText(link, `Review ${ids.length} marked`);
  }

  function markAll() {
    const isAnyUnmarked = marks().some((mark) => !mark.checked);
    for (const mark of marks()) mark.checked = isAnyUnmarked;
    drawMarks();
  }

  const refreshEnded = refresher(root, leaveSignal, async () => {
    const ended = [...rows.values()].filter((row) => !openIds.has(row.id) && mayChange(row));
    const newestFirst = ended.map((row) => row.id).reverse();
    for (const row of await fetchRows(newestFirst, leaveSignal)) {
      if (rows.has(row.id)) rows.set(row.id, row);
    }
    draw();
  });

  onPress(root, { markAll });
  list.addEventListener("change", drawMarks);
  return (live) => {
    patch(find("#notices", root), find("#notices", live).childNodes);
    const open = findAll("#queue > li", live);
    openIds = new Set(open.map((row) => row.id));
    for (const row of open) rows.set(row.id, row);
    if (open.length === 0) rows = new Map([...rows].slice(-MAX_ENDED_ROWS));
    draw();
    refreshEnded();
  };
}
