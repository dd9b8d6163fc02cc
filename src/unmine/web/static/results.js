// What each finished job shows.

import { linesSpelling } from "./lists.js";
import { draw, goTo, make, one, write } from "./page.js";
import { change, start } from "./server.js";

const ONLY_ONE = "Send only one release of the same rows.";
const hasButton = (actions) => actions.some(({ label }) => label);
const address = (task, job, name) => `jobs/${task}/${job.id}/${encodeURIComponent(name)}`;

/** It stays above every step until it is dismissed: a release that is made without one of these settings may protect less. */
export function showJobFile(job) {
  one("#job-file").hidden = !job;
  if (!job) return;
  const taken = job.left.length ? "These settings were not taken:" : "All its settings were taken.";
  const entry = ({ key, value, why }) => make("li", {}, make("code", {}, `${key} = ${value}`), ` ${why}`);
  write(one("#job-name"), `Job file ${job.name}. ${taken}`);
  draw(one("#job-left"), job.left, () => job.left.map(entry));
}

function showOutcome(name, { tone, answer, verdict, cost }, subject) {
  const lines = cost.map((text) => make("p", {}, text));
  const about = subject ? [make("p", { className: "verdict answer" }, answer), make("p", {}, subject)] : [];
  one(`#outcome-${name}`).className = `remark outcome ${tone}`;
  one(`#outcome-${name}`).replaceChildren(...about, make("p", { className: "verdict" }, verdict), ...lines);
}

/** A new frame each time: one that is sent to another address adds to the history, and Back would break it. */
function showReport(task, job) {
  const frame = make("iframe", { title: "The private report", src: `${address(task, job, job.result.framed)}?inline=true` });
  frame.setAttribute("sandbox", "allow-same-origin");
  // The report is as tall as its content, so the page has one scroll bar.
  frame.onload = () => {
    const body = frame.contentDocument?.body;
    const fit = () => (frame.style.height = `${body.offsetHeight + 4}px`);
    if (body) new ResizeObserver(() => requestAnimationFrame(fit)).observe(body);
  };
  one(`#report-${task}`).replaceChildren(frame);
}

/** Each warning, with the button that mends it. `note` says what the buttons do. */
function showActions(task, actions, note, toOriginal = false) {
  const take = async ({ label, form, add, replaces }) => {
    const secrets = await linesSpelling("secrets", replaces);
    if (!secrets || !(await change({ form, add, remove: { secrets }, what: `“${label}”`, to_original: toOriginal }))) return;
    goTo("release");
    start("hide");
  };
  const warning = (action) => {
    const button = action.label ? [make("button", { type: "button", onclick: () => take(action) }, action.label)] : [];
    return make("div", { className: "remark warn action" }, make("p", {}, `${action.text} ${action.reason}`), ...button);
  };
  one(`#actions-${task}`).replaceChildren(...actions.map(warning), ...(note ? [make("p", { className: "soft" }, note)] : []));
}

export function showCosts({ result }) {
  for (const name of ["stronger", "cheaper"]) showOutcome(name, result[name]);
  write(one("#difference"), result.difference ?? "");
}

export function showCheck(job) {
  showOutcome("verify", job.result, `In ${job.result.data}, as it is:`);
  const { actions, original } = job.result;
  const note = original
    ? hasButton(actions) && `A button opens ${original} in place of this file, and makes a new release from it. ${ONLY_ONE}`
    : actions.some(({ label }) => !label) && "Warnings are mended in the original. Add it above and check again, for a button that does so.";
  showActions("verify", actions, note, Boolean(original));
  showReport("verify", job);
  one("#get-check").href = address("verify", job, job.result.report);
}

export function showRelease(job) {
  const { data, release, report, actions, notes, command, repeatable, needed } = job.result;
  showOutcome("hide", job.result, `In the new file, which was made from ${data}, read back and checked:`);
  showActions("hide", actions, hasButton(actions) && `A button changes the job, and makes a new release. ${ONLY_ONE}`);
  one("#notes").replaceChildren(...notes.map((text) => make("p", {}, text)));
  showReport("hide", job);
  one("#get-release").href = address("hide", job, release);
  one("#get-report").href = address("hide", job, report);
  one("#command").textContent = command;
  one("#copied").textContent = repeatable
    ? "It names the secrets, and writes the same bytes as the download."
    : "It names the secrets. With a time limit, it may write a different release.";
  const links = needed.flatMap((name) => [" ", make("a", { href: address("hide", job, name), download: name }, name)]);
  one("#needed").replaceChildren(...(needed.length ? ["Save beside your data:", ...links] : []));
}

export function showComparison(job) {
  const { figures, rows, tables, charts } = job.result;
  const numbers = (tag, texts) => texts.map((text) => make(tag, { className: "number" }, text));
  const row = ({ method, status, message, cells }) => {
    const tag = make("span", { className: `tag ${{ hidden: "good", skipped: "warn" }[status] ?? "bad"}` }, status);
    const why = make("td", { colSpan: cells.length, className: "soft name" }, message);
    return make("tr", {}, make("td", {}, method), make("td", {}, tag), ...(status === "hidden" ? numbers("td", cells) : [why]));
  };
  const save = (label) => (name) => {
    const link = { href: address("compare", job, name), download: name, className: "button small" };
    return make("a", link, label + name.split(".").at(-1).toUpperCase());
  };
  const chart = ([name, files]) => {
    const image = make("img", { src: address("compare", job, files.find((file) => file.endsWith(".svg"))), alt: `Chart: ${name.replaceAll("-", " ")}` });
    return make("figure", {}, image, make("figcaption", { className: "row soft" }, "Save as", ...files.map(save(""))));
  };
  const header = make("tr", {}, make("th", {}, "Method"), make("th", {}, "Result"), ...numbers("th", Object.keys(figures)));
  one("#comparison thead").replaceChildren(header);
  one("#comparison tbody").replaceChildren(...rows.map(row));
  one("#meanings").replaceChildren(...Object.entries(figures).flatMap(([name, text]) => [make("dt", {}, name), make("dd", {}, text)]));
  one("#saves").replaceChildren(...tables.map(save("Save the private table as ")));
  one("#charts").replaceChildren(...Object.entries(charts).map(chart));
}

one("#copy").onclick = async () => {
  getSelection().selectAllChildren(one("#command"));
  one("#copied").textContent = await navigator.clipboard.writeText(one("#command").textContent).then(
    () => "Copied.",
    () => "The browser would not copy it. It is selected: copy it with the keyboard.",
  );
};
