// Shows the queue. New requests are added at the end and ended ones keep their place, so no row moves just as it is
// tapped.

import { all, mirror, one, show } from "./dom.js";

export const waiting = (live) => all("#queue > :not([data-phase=running])", live);

export function queuePage() {
  const root = show("queue");
  const list = one("#queue", root);
  return (live) => {
    mirror(one("#notices", root), one("#notices", live));
    const shown = new Map([...list.children].map((row) => [row.id, row]));
    const rows = all("#queue > li", live);
    for (const row of rows) {
      mirror(shown.get(row.id) ?? list.appendChild(row.cloneNode()), row);
      shown.delete(row.id);
    }
    for (const row of shown.values()) {
      row.className = "gone";
      one(".status", row).textContent = "Ended";
    }
    if (!rows.length) list.replaceChildren();
    one(".empty", root).hidden = rows.length > 0;
  };
}
