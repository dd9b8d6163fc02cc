// Shows the server's state, and wires the controls to it.

import { linesOf, showLists, unaddedDraft } from "./lists.js";
import { all, choose, clearErrors, counted, field, goTo, lines, make, onFiles, one, showError, showStep, write } from "./page.js";
import { showPatterns, showTicks } from "./patterns.js";
import { showReading } from "./reading.js";
import { showCheck, showComparison, showCosts, showJobFile, showRelease } from "./results.js";
import { cancel, fetchSaved, refresh, send, start, state, unsaved, watch } from "./server.js";

const RESULTS = { read: () => {}, mine: showPatterns, costs: showCosts, hide: showRelease, verify: showCheck, compare: showComparison };
/** These show nothing once they are out of date, as their verdicts would pass for those of the present inputs. */
const ONLY_FRESH = ["costs", "verify"];
const TYPING_MS = 500;
const seen = {};
const drawn = {};
/** The tasks that this page started, to whose end it takes the user. */
const started = new Set();
let typing;

const named = (file, more = {}) => new URLSearchParams({ name: file.name, ...more });
const hasSettings = () => Object.values({ ...state.form, ...unsaved }).some((text) => text.trim());

function show() {
  const form = { ...state.form, ...unsaved };
  showForm(form);
  showBrief(form);
  showJobFile(state.job);
  showReading();
  showLists();
  showTicks();
  for (const row of all("[data-role]")) {
    const [names, note] = [state.files[row.dataset.role], one("[data-none]", row)];
    write(note, names.join(", ") || note.dataset.none);
    one("button", row).hidden = !names.length;
  }
  one("#undo").hidden = !state.undo;
  write(one("#undo"), `Undo ${state.undo}`);
  for (const task of Object.keys(RESULTS)) showJob(task, state.jobs[task] ?? {}, state.results[task]);
  const release = state.results.hide;
  one("#earlier").hidden = release?.id === state.jobs.hide?.id;
  one("#outdated").hidden = !release?.stale;
  one("#outcome-hide").classList.toggle("outdated", Boolean(release?.stale) || !one("#earlier").hidden);
  one("#actions-hide").hidden = Boolean(release?.stale);
}

function showForm(form) {
  for (const input of all(".field [name]")) if (input.value !== (form[input.name] ?? "")) input.value = form[input.name] ?? "";
  for (const box of all(".methods input")) box.checked = lines(form.methods).includes(box.value);
  const margin = (form.method || "min-loss") === "min-loss" && (form.margin?.trim() || "auto");
  for (const radio of all("[data-margin]")) radio.checked = radio.dataset.margin === margin;
  const method = form.method || one("[data-method]").dataset.method;
  write(one("#help-method"), all("[data-method]").find((each) => each.dataset.method === method)?.textContent ?? "");
}

/** It names each setting that is folded away, so that no job runs on one unseen. */
function showBrief(form) {
  const setting = ({ name, labels }) => form[name]?.trim() && `${labels[0].textContent}: ${lines(form[name]).join(", ")}`;
  const thresholds = all("[data-task=mine] .field [name]").map(setting);
  // A chosen protection says what these two are.
  const said = one("[data-margin]:checked") ? ["method", "margin"] : [];
  const hiding = all("[data-task=hide] .field [name]").filter(({ name }) => !said.includes(name));
  const checked = hiding.filter(({ name }) => ["within", "also_basket", "protect", "allow_known", "allow_absent"].includes(name));
  const kept = linesOf("keep").length;
  const more = { costs: [kept && `${kept} to keep`, ...hiding.map(setting)], verify: checked.map(setting), compare: [] };
  for (const brief of all(".brief")) {
    const parts = [state.file, counted(linesOf("secrets").length, "secret"), ...thresholds, ...more[brief.closest("form").dataset.task]];
    write(brief, parts.filter(Boolean).join(" · "));
  }
}

function showJob(task, job, good) {
  for (const box of all(`[data-status=${task}]`)) showStatus(box, job, good);
  const visible = Boolean(good) && !(ONLY_FRESH.includes(task) && good.stale);
  for (const part of all(`[data-result=${task}]`)) part.hidden = !visible;
  for (const part of all(`[data-until=${task}]`)) part.hidden = visible || job.status === "running";
  if (good && drawn[task] !== good.id) {
    drawn[task] = good.id;
    Promise.resolve(RESULTS[task](good)).then((shown) => shown === false && delete drawn[task]);
  }
  const before = seen[task] ?? {};
  seen[task] = job;
  if (before.id === job.id && before.status === job.status) return;
  const watched = !one(`#status-${task}`).closest("[data-step]").hidden;
  if (job.status === "done" && watched && task === "hide" && started.delete(task)) goTo("release");
  if (job.status === "failed" && !job.stale) showError(job, task, watched && started.delete(task));
}

function showStatus(box, job, good) {
  one(".running", box).hidden = job.status !== "running";
  one(".cancelled", box).hidden = job.status !== "cancelled";
  for (const note of all(".stale", box)) note.hidden = !good?.stale || job.status === "running";
  for (const note of all(".failed", box)) {
    note.hidden = job.status !== "failed";
    write(note, `The last job failed. ${job.error}`);
  }
  write(one(".stage", box), [job.heading, job.stage].filter(Boolean).join(": "));
  write(one(".seconds", box), job.seconds ? `${job.seconds} s` : "");
  if (job.done == null) one("progress", box).removeAttribute("value");
  else one("progress", box).value = job.done;
}

async function openFile(file, isJob = /\.toml$/i.test(file?.name)) {
  if (!file) return;
  if (isJob) {
    if (hasSettings() && !(await choose(`Replace your settings and secrets with those of ${file.name}?`, "Replace them"))) return;
    return send("PUT", `job?${named(file)}`, "job", file);
  }
  const keeping = "Keep the settings and secrets";
  const answer = state.file && hasSettings() ? await choose(`Open ${file.name} in place of ${state.file}?`, keeping, "Start afresh") : keeping;
  if (!answer) return;
  write(one("#upload-note"), "Opening…");
  await send("PUT", `data?${named(file, { keep: answer === keeping })}`, "data", file);
  write(one("#upload-note"), "or drop a file here");
}

document.addEventListener("input", ({ target }) => {
  if (target.closest(".methods")) unsaved.methods = all(".methods :checked").map((box) => box.value).join("\n");
  else if (target.dataset.margin) Object.assign(unsaved, { margin: target.dataset.margin, method: "" });
  else if (target.name) unsaved[target.name] = target.value;
  else return;
  clearErrors(target.closest("form"));
  clearTimeout(typing);
  // Each change to the reading reads the file again.
  typing = setTimeout(refresh, target.closest("[data-task=read]") && target.tagName !== "SELECT" ? TYPING_MS : 0);
});
for (const form of all("form[data-task]")) {
  form.onsubmit = (event) => {
    const [{ task }, list] = [form.dataset, unaddedDraft()];
    event.preventDefault();
    if (list && task !== "read" && task !== "mine") return showError({ error: "This is not in the list yet. Add it, or clear it." }, list);
    started.add(task);
    start(task);
  };
}
for (const button of all("[data-cancel]")) {
  button.onclick = () => {
    (button.form ? one("button:not([type])", button.form) : one("h1", button.closest("section"))).focus();
    cancel(button.dataset.cancel);
  };
}
for (const row of all("[data-role]")) {
  const { role, place } = row.dataset;
  onFiles(one("input", row), (...files) => files.forEach((file) => send("PUT", `files/${role}?${named(file)}`, place, file)));
  one("button", row).onclick = () => send("DELETE", `files/${role}`, place);
}
onFiles(field("data"), (file) => openFile(file));
onFiles(field("job"), (file) => openFile(file, true));
one("#undo").onclick = () => send("POST", "undo");
for (const [id, request] of Object.entries({ "dismiss-job": ["POST", "job/dismiss"], "close-job": ["DELETE", "job"] })) {
  one(`#${id}`).onclick = () => {
    one("[data-step]:not([hidden]) h1").focus();
    send(...request, "server");
  };
}
one("#example").onclick = async () => {
  const question = "The example takes the place of your file, settings and secrets.";
  if (!(state.file || hasSettings()) || (await choose(question, "Open the example"))) send("POST", "example", "data");
};
one("#save-job").onclick = async () => {
  const job = await fetchSaved("job", "hide");
  if (job) make("a", { href: URL.createObjectURL(new Blob([job.text])), download: job.name }).click();
};
for (const name of ["dragover", "dragleave", "drop"]) {
  one("#drop").addEventListener(name, (event) => {
    event.preventDefault();
    one("#drop").classList.toggle("over", name === "dragover");
    if (name === "drop") openFile(event.dataTransfer.files[0]);
  });
}
addEventListener("hashchange", showStep);
addEventListener("focus", refresh);

watch(show);
showStep();
refresh();
