// The table of mined patterns. A tick shows what the server has saved, and nothing else.

import { keyOf, linesOf } from "./lists.js";
import { all, counted, field, make, number, one } from "./page.js";
import { ask, change, state } from "./server.js";

const FIRST_VIEW = { kind: "itemsets", search: "", sort: "count", descending: true, page: 1 };
const view = { ...FIRST_VIEW, ...JSON.parse(sessionStorage.getItem("view")) };
const LISTS = { secrets: "Secret", keep: "Keep" };
let totals = {};
let latest = 0;

export function showPatterns({ result }) {
  totals = result;
  if (view.upload !== state.uploads[0]) Object.assign(view, FIRST_VIEW, { upload: state.uploads[0] });
  for (const tab of all("[data-kind]")) {
    const total = totals[tab.dataset.kind];
    const noun = tab.dataset.kind === "rules" ? "rule" : state.results.read?.result.ordered ? "path" : "itemset";
    tab.textContent = total === null ? "Rules need a confidence" : counted(total, noun);
    tab.ariaDisabled = total === null;
  }
  field("search").value = view.search;
  return load(totals[view.kind] === null ? FIRST_VIEW : {});
}

export function showTicks() {
  for (const list of Object.keys(LISTS)) {
    const chosen = new Set(linesOf(list).flatMap((line) => [line, keyOf(list, line)]));
    for (const box of all(`[data-list="${list}"]:not([aria-busy])`)) box.checked = chosen.has(box.value) || chosen.has(box.dataset.key);
  }
}

async function load(changes) {
  const request = ++latest;
  const { kind, upload, ...query } = Object.assign(view, changes);
  const found = await ask("GET", `patterns/${kind}?${new URLSearchParams(query)}`, "search");
  if (!found) return false;
  if (request !== latest) return;
  view.page = found.page;
  sessionStorage.setItem("view", JSON.stringify(view));
  for (const tab of all("[data-kind]")) tab.ariaPressed = tab.dataset.kind === kind;
  for (const { dataset, parentElement } of all("[data-sort]")) {
    parentElement.ariaSort = dataset.sort !== view.sort ? null : view.descending ? "descending" : "ascending";
  }
  one("#listing").className = kind;
  one("#listing tbody").replaceChildren(...found.rows.map(row));
  const among = found.listed < totals[kind] ? ` among the ${number(found.listed)} commonest` : "";
  one("#matches").textContent = totals[kind] ? `${number(found.matches)} found${among}` : "None at these thresholds";
  Object.assign(one("#page"), { value: found.page, max: found.pages });
  one("#pages").textContent = `of ${number(found.pages)}`;
  one("#previous").ariaDisabled = found.page === 1;
  one("#next").ariaDisabled = found.page === found.pages;
  showTicks();
}

function row(pattern) {
  // Rounded down, as in the list of secrets and the report. The small term makes up for the float's error.
  const percent = (share, places) => `${(Math.floor(share * 10 ** (places + 2) + 1e-9) / 10 ** places).toFixed(places)}%`;
  const figures = {
    items: pattern.items,
    count: number(pattern.count),
    support: percent(pattern.support, 2),
    confidence: percent(pattern.confidence, 1),
    lift: pattern.lift?.toFixed(2) ?? "",
  };
  const ticks = Object.entries(LISTS).map(([list, label]) => {
    const box = make("input", { type: "checkbox", value: pattern.line, ariaLabel: `${label}: ${pattern.pattern}` });
    Object.assign(box.dataset, { list, key: pattern.key, title: pattern.pattern });
    return make("td", { className: "tick" }, box);
  });
  const cells = Object.entries(figures).map(([name, text]) => make("td", { className: `number ${name}` }, text));
  return make("tr", {}, ...ticks, make("td", { className: "name" }, pattern.pattern), ...cells);
}

// A pattern is a secret or is kept, never both.
one("#listing").addEventListener("change", async ({ target: box }) => {
  const { list, key, title } = box.dataset;
  const same = (name) => [box.value, ...linesOf(name).filter((line) => keyOf(name, line) === key)];
  const remove = { secrets: same("secrets"), keep: same("keep") };
  const what = `${box.checked ? "ticking" : "unticking"} ${title}`;
  box.setAttribute("aria-busy", "true");
  await change({ remove, add: box.checked ? { [list]: [box.value] } : {}, what }, "search");
  box.removeAttribute("aria-busy");
  showTicks();
});
for (const tab of all("[data-kind]")) {
  const { kind } = tab.dataset;
  tab.onclick = () => totals[kind] === null || load({ ...FIRST_VIEW, kind, search: view.search });
}
for (const header of all("[data-sort]")) {
  const { sort } = header.dataset;
  header.onclick = () => load({ sort, descending: sort === view.sort ? !view.descending : sort !== "pattern", page: 1 });
}
field("search").oninput = ({ target }) => load({ search: target.value, page: 1 });
one("#previous").onclick = () => load({ page: view.page - 1 });
one("#next").onclick = () => load({ page: view.page + 1 });
one("#page").onchange = ({ target }) => load({ page: Math.min(Math.round(target.value), target.max) || 1 });
