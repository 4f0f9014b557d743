// Shows the history, newest first, a page at a time. The search is kept in the URL, so that the Back button works.

import { fetchHtml } from "./daemon.js";
import { fillTimes, find, onPress, onSubmit, runAction, showPage } from "./dom.js";

export function historyPage(leaveSignal) {
  const root = showPage("history");
  const form = find("form", root);
  const pages = find("#pages", root);
  let search = new URLSearchParams(location.search).get("search") ?? "";

  async function loadFirstPage() {
    pages.replaceChildren(await fetchHtml("history", { search }, leaveSignal));
    fillTimes(pages);
  }

  async function older(button) {
    const page = await fetchHtml("history", { search, before: Number(button.dataset.before) }, leaveSignal);
    const next = find("a", page);
    button.replaceWith(page);
    fillTimes(pages);
    next?.focus();
  }

  form.elements.search.value = search;
  onSubmit(form, (fields) => {
    search = fields.search;
    history.replaceState(null, "", `?${new URLSearchParams(fields)}`);
    return loadFirstPage();
  });
  onPress(root, { older });
  runAction(form, loadFirstPage);
}
