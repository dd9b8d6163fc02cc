// How the file was read: its first rows, each column's role, and the counts.

import { draw, focusKey, lines, make, number, one, write } from "./page.js";
import { change, state } from "./server.js";

/** Each role's words, and what its field has between several columns. */
const ROLES = {
  basket: ["The basket", ","],
  item: ["The item", ","],
  label: ["The item's name"],
  order: ["Time of each step"],
  value: ["Value (multiplied)", "*"],
  ignore_column: ["Release, but do not mine", "\n"],
  carry: ["Release untouched", "\n"],
  drop_column: ["Leave out of the release", "\n"],
};
/** What the reader took a column for, where that decides what is mined. */
const FOUND = { key: "Found: basket", item: "Found: items", label: "Found: names" };
/** It stays while the same file is read again, so that the controls do not vanish under the user's hand. */
let last = {};

export function showReading() {
  const result = state.results.read?.result;
  if (result || last.upload !== state.uploads[0]) last = { table: last.upload === state.uploads[0] && last.table, upload: state.uploads[0], ...result };
  const ready = Boolean(result?.baskets && !result.proposed);
  write(one("#file"), state.file ? state.file + (ready ? ` · ${number(result.baskets)} baskets` : "") : "");
  one("[data-needs=file]").hidden = !state.file;
  one("#read-well").hidden = !ready;
  one("#unread").hidden = ready || state.jobs.read?.status === "running";
  one("#proposal").hidden = !result?.proposed;
  one("#fault").hidden = !result?.fault;
  write(one("#fault"), result?.fault ?? "");
  one("#facts").hidden = !result?.baskets;
  if (result?.baskets) showFacts(result);
  showTable({ ...state.form, ...result?.proposed }, result?.proposed);
  showViews(result?.offered ?? []);
}

function showFacts(result) {
  const figures = {
    baskets: number(result.baskets),
    "different items": number(result.items),
    "items a basket, on average": result.mean_length.toFixed(1),
    "items in the largest basket": number(result.longest),
  };
  const figure = ([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value));
  const item = ({ item, count }) =>
    make("tr", {}, make("td", { className: "name" }, item), make("td", { className: "number" }, number(count)));
  const basket = (names) =>
    make("tr", {}, make("td", {}, ...names.map((name) => make("span", { className: "chip name" }, name))));
  write(one("#reading"), `Read as: ${result.reading}.`);
  draw(one("#figures"), figures, () => Object.entries(figures).map(figure));
  draw(one("#commonest"), result.commonest, () => result.commonest.slice(0, 6).map(item));
  draw(one("#samples"), result.samples, () => result.samples.map(basket));
  one("#worth").hidden = !result.suggested_value || Boolean(result.proposed);
  write(one("#worth button"), `Count the cost in money, as ${result.suggested_value}`);
}

function showTable(form, proposed) {
  const { table, schema = [] } = last;
  one("#preview").hidden = !table;
  if (!table) return;
  const columnsOf = (role) => (table.names.includes(form[role]) ? [form[role]] : (form[role] ?? "").split(ROLES[role][1] ?? "\n").map((name) => name.trim()).filter(Boolean));
  const roles = table.names.map((name) => Object.keys(ROLES).find((role) => columnsOf(role).includes(name)) ?? "");
  const column = (name, place) => {
    const found = !roles[place] && FOUND[schema.find((each) => each.column === name)?.role];
    const options = Object.entries(ROLES).map(([value, [words]]) => make("option", { value }, words));
    const select = make("select", { ariaLabel: `Role of ${name}`, className: roles[place] ? "given" : "" });
    select.append(make("option", { value: "" }, found || "Automatic"), ...options);
    select.value = roles[place];
    select.onchange = async () => {
      const [before, after, edits] = [roles[place], select.value, { ...proposed }];
      if (before) edits[before] = columnsOf(before).filter((each) => each !== name).join(ROLES[before][1]);
      if (after) edits[after] = ROLES[after][1] ? [...columnsOf(after), name].join(ROLES[after][1]) : name;
      if (!(await change({ form: edits, what: `the role of ${name}` }, "read"))) select.value = before;
    };
    const cells = table.rows.map((row) => make("li", { title: row[place] ?? "" }, row[place] ?? ""));
    return make("div", {}, make("strong", { title: name }, name), focusKey(select, name), make("ul", { ariaLabel: `First values of ${name}` }, ...cells));
  };
  draw(one("#columns"), [table, roles, schema, proposed, Object.keys(ROLES).map(columnsOf)], () => table.names.map(column));
  write(one("#more-columns"), table.more ? `And ${number(table.more)} more columns.` : "");
}

/** The stores, months and customers that the file has, by which a recipient could mine too. */
function showViews(offered) {
  const views = offered.map(([name, column, words]) => [name, column, words, lines(state.form[name]).includes(column)]);
  const tick = ([name, column, words, checked]) => {
    const box = make("input", { type: "checkbox", checked });
    box.onchange = async () => {
      if (!(await change({ [checked ? "remove" : "add"]: { [name]: [column] } }, "hide"))) box.checked = checked;
    };
    return make("label", { className: "name" }, focusKey(box, column), ` ${words}`);
  };
  draw(one("#offered"), views, () => views.map(tick));
}

one("#accept").onclick = () => change({ form: last.proposed, what: "choosing the columns" }, "read");
one("#worth button").onclick = () => change({ form: { value: last.suggested_value }, what: "choosing the value" }, "read");
