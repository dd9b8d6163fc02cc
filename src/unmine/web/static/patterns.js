// The table of mined patterns. The two text boxes are the only record of what is ticked.

import { all, ask, counted, field, lines, make, number, one } from "./page.js";

const FIRST_VIEW = { kind: "itemsets", search: "", sort: "count", descending: true, page: 1 };
const view = { ...FIRST_VIEW, ...JSON.parse(sessionStorage.getItem("view")) };
const LISTS = { secrets: "Secret", keep: "Keep" };
let totals = {};
let latest = 0;

export function showPatterns({ result }) {
  totals = result;
  for (const tab of all("[data-kind]")) {
    const total = totals[tab.dataset.kind];
    tab.textContent = total === null ? "Rules need a confidence" : counted(total, tab.dataset.kind.slice(0, -1));
    tab.ariaDisabled = total === null;
  }
  field("search").value = view.search;
  load(totals[view.kind] === null ? FIRST_VIEW : {});
}

export function showTicks() {
  for (const list of Object.keys(LISTS)) {
    const chosen = new Set(lines(field(list).value));
    for (const box of all(`[data-list="${list}"]`)) box.checked = chosen.has(box.value);
  }
}

export function setLines(list, chosen) {
  field(list).value = chosen.map((line) => `${line}\n`).join("");
  field(list).dispatchEvent(new Event("input", { bubbles: true }));
}

async function load(changes) {
  const request = ++latest;
  const { kind, ...query } = Object.assign(view, changes);
  const found = await ask("GET", `patterns/${kind}?${new URLSearchParams(query)}`, "search");
  if (!found || request !== latest) return;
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
  const percent = (share, places) => `${(100 * share).toFixed(places)}%`;
  const figures = {
    items: pattern.items,
    count: number(pattern.count),
    support: percent(pattern.support, 2),
    confidence: percent(pattern.confidence, 1),
    lift: pattern.lift?.toFixed(2) ?? "",
  };
  const ticks = Object.entries(LISTS).map(([list, label]) => {
    const box = make("input", { type: "checkbox", value: pattern.line, ariaLabel: `${label}: ${pattern.pattern}` });
    box.dataset.list = list;
    return make("td", { className: "tick" }, box);
  });
  const cells = Object.entries(figures).map(([name, text]) => make("td", { className: `number ${name}` }, text));
  return make("tr", {}, ...ticks, make("td", { className: "name" }, pattern.pattern), ...cells);
}

// A pattern is a secret or is kept, never both.
one("#listing").addEventListener("change", ({ target: { value, checked, dataset } }) => {
  for (const list of Object.keys(LISTS)) {
    const others = lines(field(list).value).filter((line) => line !== value);
    setLines(list, checked && list === dataset.list ? [...others, value] : others);
  }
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
