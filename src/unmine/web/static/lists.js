// The lists of secrets and of patterns to keep. The server checks each line against the data.

import { all, choose, counted, draw, focusKey, lines, make, number, onFiles, one, write } from "./page.js";
import { ask, change, redraw, state } from "./server.js";

const BATCH = 200;
const SHOWN = 30;
const MANY = 100;
const TYPING_MS = 150;
const RETRY_MS = 2000;
const boxes = Object.fromEntries(all("[data-list-of]").map((box) => [box.dataset.listOf, box]));
const shown = { secrets: SHOWN, keep: SHOWN };
/** What each line means, for one `basis`: the data, its reading and the thresholds. */
let checks = { secrets: new Map(), keep: new Map() };
let basis;
let checking = false;

export const linesOf = (list) => lines(state.form[list]).filter((line) => !/^\s*#(\s|$)|^[,;\s]*$/.test(line));
export const keyOf = (list, line) => checks[list].get(line)?.key;

/** The lines that spell these patterns, in whatever way. Null if the server could not say. */
export async function linesSpelling(list, keys) {
  const listed = keys.length ? linesOf(list) : [];
  const found = listed.length ? await ask("POST", `check/${list}`, "server", listed) : [];
  return found && listed.filter((line, place) => keys.includes(found[place].key ?? line));
}

const draftOf = (list) => one("form input", boxes[list]).value.trim();

export function showLists() {
  const settings = all("[data-task=read] [name], [data-task=mine] [name]").map(({ name }) => state.form[name]);
  const now = JSON.stringify([state.uploads, settings]);
  if (now !== basis) [basis, checks] = [now, { secrets: new Map(), keep: new Map() }];
  for (const list of Object.keys(boxes)) showList(list);
  const reading = state.results.read?.result;
  if (!checking && reading?.baskets && !reading.proposed) checkMore();
}

async function checkMore() {
  for (const [list, known] of Object.entries(checks)) {
    const wanted = [draftOf(list), ...linesOf(list)].filter((line) => line && !known.has(line)).slice(0, BATCH);
    if (!wanted.length) continue;
    checking = true;
    const found = await ask("POST", `check/${list}`, list, wanted, false);
    found?.forEach((entry, place) => known.set(wanted[place], entry));
    if (!found) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    checking = false;
    return redraw();
  }
}

function showList(list) {
  const [box, known, listed] = [boxes[list], checks[list], linesOf(list)];
  const draft = known.get(draftOf(list));
  const again = draft?.key && listed.some((line) => keyOf(list, line) === draft.key);
  write(one(".draft", box), again ? "This is in the list already." : (draft?.fault ?? draft?.facts.join(". ") ?? ""));
  one(".draft", box).classList.toggle("faulty", Boolean(draft?.fault));
  // A fault is shown however long the list is.
  const faulty = listed.slice(shown[list]).filter((line) => known.get(line)?.fault);
  const rows = [...listed.slice(0, shown[list]), ...faulty.slice(0, SHOWN)].map((line) => [line, known.get(line)]);
  draw(one(".entries", box), rows, () => rows.map(([line, entry], place) => row(list, line, entry, place)));
  one(".more", box).hidden = rows.length === listed.length;
  write(one(".more", box), `Show more of the ${number(listed.length)}`);
  one(".clear", box).hidden = listed.length < 2;
  write(one("#keeping summary"), `Patterns to keep (${number(linesOf("keep").length)})`);
}

function row(list, line, entry, place) {
  const title = entry?.title ?? line;
  const remove = make("button", { type: "button", className: "small", ariaLabel: `Remove ${title}` }, "Remove");
  remove.onclick = () => {
    one("form input", boxes[list]).focus({ preventScroll: true });
    change({ remove: { [list]: [line] }, what: `removing ${title}` }, list);
  };
  const facts = entry?.facts ?? [entry?.fault ?? "Not checked yet"];
  const notes = facts.map((text) => make("p", { className: `soft name ${entry?.fault ? "faulty" : ""}` }, text));
  const item = make("li", {}, make("strong", { className: "name" }, title), focusKey(remove, `remove ${place}`), ...notes);
  const kinds = Object.entries(entry?.kinds ?? {});
  if (!kinds.length) return item;
  const options = kinds.map(([kind, [words, value]]) => make("option", { value, selected: kind === entry.kind }, words));
  const select = make("select", { ariaLabel: `What to hide of ${title}` }, ...options);
  select.onchange = async () => {
    await change({ remove: { [list]: [line] }, add: { [list]: [select.value] }, what: `changing ${title}` }, list);
    one(".entries", boxes[list]).drawn = null;
    redraw();
  };
  item.append(focusKey(select, `kind ${place}`));
  return item;
}

async function addMany(list, found, source) {
  const question = `${source} has ${counted(found.length, "line")}. Is it really a list of patterns, and not data?`;
  if (found.length > MANY && !(await choose(question, "Add them all"))) return;
  change({ add: { [list]: found }, what: `adding ${counted(found.length, "line")}` }, list);
}

for (const [list, box] of Object.entries(boxes)) {
  const input = one("form input", box);
  let typing;
  input.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(showLists, TYPING_MS);
  };
  // A field of one line would run pasted lines together.
  input.onpaste = (event) => {
    const pasted = lines(event.clipboardData.getData("text").replaceAll("\r", "\n"));
    if (pasted.length < 2) return;
    event.preventDefault();
    addMany(list, pasted, "The pasted text");
  };
  one("form", box).onsubmit = async (event) => {
    event.preventDefault();
    const [line, key] = [draftOf(list), keyOf(list, draftOf(list))];
    const isNew = line && !(key && linesOf(list).some((each) => keyOf(list, each) === key));
    input.value = "";
    if (isNew && !(await change({ add: { [list]: [line] }, what: `adding ${line}` }, list))) input.value ||= line;
  };
  onFiles(one("[type=file]", box), async (file) => {
    const found = await ask("PUT", `lines?${new URLSearchParams({ name: file.name })}`, list, file);
    if (found) addMany(list, lines(found.join("\n")), file.name);
  });
  one(".more", box).onclick = () => {
    shown[list] *= 4;
    showLists();
  };
  one(".clear", box).onclick = () => change({ form: { [list]: "" }, what: "removing them all" }, list);
}

/** A secret that was typed and not added would be left out unseen. */
export function unaddedDraft() {
  return Object.keys(boxes).find(draftOf);
}
