// Shows the history, newest first, a page at a time. The search is kept in the URL, so that the Back button works.

import { drawn } from "./daemon.js";
import { attempt, fillTimes, onPress, onSubmit, one, show } from "./dom.js";

export function historyPage(left) {
  const root = show("history");
  const form = one("form", root);
  const pages = one("#pages", root);
  let search = new URLSearchParams(location.search).get("search") ?? "";

  async function first() {
    pages.replaceChildren(await drawn("history", { search }, left));
    fillTimes(pages);
  }

  async function older(button) {
    const page = await drawn("history", { search, before: Number(button.dataset.before) }, left);
    const next = one("a", page);
    button.replaceWith(page);
    fillTimes(pages);
    next?.focus();
  }

  form.elements.search.value = search;
  onSubmit(form, (fields) => {
    search = fields.search;
    history.replaceState(null, "", `?${new URLSearchParams(fields)}`);
    return first();
  });
  onPress(root, { older });
  attempt(form, first);
}
