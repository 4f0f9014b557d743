// Shows the queue. New requests are added at the end and ended ones keep their place, so no row moves just as it is
// tapped.

import { copyIfChanged, find, findAll, showPage } from "./dom.js";

export const waiting = (live) => findAll("#queue > :not([data-phase=running])", live);

export function queuePage() {
  const root = showPage("queue");
  const list = find("#queue", root);
  return (live) => {
    copyIfChanged(find("#notices", root), find("#notices", live));
    const shown = new Map([...list.children].map((row) => [row.id, row]));
    const rows = findAll("#queue > li", live);
    for (const row of rows) {
      copyIfChanged(shown.get(row.id) ?? list.appendChild(row.cloneNode()), row);
      shown.delete(row.id);
    }
    for (const row of shown.values()) {
      row.className = "gone";
      find(".status", row).textContent = "Ended";
    }
    if (!rows.length) list.replaceChildren();
    find(".empty", root).hidden = rows.length > 0;
  };
}
