// Keeps the page in step with the server, which holds the file, the form and the jobs.

import { all, ask, clearErrors, counted, field, goTo, lines, number, one, showError, showStep, write } from "./page.js";
import { setLines, showPatterns, showTicks } from "./patterns.js";
import { showComparison, showJobFile, showReading, showRelease } from "./results.js";

const RESULTS = { read: showReading, mine: showPatterns, hide: showRelease, compare: showComparison };
const POLL_MS = 250;
const seen = {};
let unsaved = {};
let queue = Promise.resolve();
let poll;
let state = { jobs: {} };

/** One request at a time, so that a job starts on the form as typed and no old answer overtakes a new one. */
function inTurn(action) {
  queue = queue.then(action).catch(console.error);
}

async function send(...request) {
  const answer = await ask(...request);
  if (answer) show(answer);
  return answer;
}

async function save() {
  const changes = unsaved;
  unsaved = {};
  if (!Object.keys(changes).length || (await send("PATCH", "form", "server", JSON.stringify(changes)))) return true;
  unsaved = { ...changes, ...unsaved };
  return false;
}

function start(task) {
  clearErrors();
  inTurn(async () => (await save()) && send("POST", `jobs/${task}`, task));
}

/** For a request that replaces the whole form. */
function open(...request) {
  clearErrors();
  inTurn(async () => {
    write(one("#upload-note"), "Opening…");
    const answer = await ask(...request);
    write(one("#upload-note"), "or drop a file here");
    if (!answer) return;
    for (const input of all("main [name]")) input.value = answer.form[input.name] ?? "";
    for (const box of all(".methods input")) box.checked = lines(answer.form.methods ?? "").includes(box.value);
    showJobFile(answer.job);
    showTicks();
    show(answer);
  });
}

function upload(file, kind = /\.toml$/i.test(file?.name) ? "job" : "data") {
  if (!file) return;
  open("PUT", `${kind}?${new URLSearchParams({ name: file.name })}`, kind, file);
}

function show(next) {
  state = next;
  const baskets = state.jobs.read?.result?.baskets;
  write(one("#file"), state.file ? state.file + (baskets ? ` · ${number(baskets)} baskets` : "") : "");
  one("[data-needs=file]").hidden = !state.file;
  write(one("#sent"), state.sent.join(", ") || "None: this is a first release.");
  one("#clear-sent").hidden = !state.sent.length;
  one("#outdated").hidden = !state.jobs.hide?.stale;
  for (const task of Object.keys(RESULTS)) showJob(task, state.jobs[task] ?? {});
  showBrief(state.form);
  clearTimeout(poll);
  if (Object.values(state.jobs).some((job) => job.status === "running")) {
    poll = setTimeout(() => inTurn(() => send("GET", "state")), POLL_MS);
  }
}

function showJob(task, job) {
  const box = one(`#status-${task}`);
  const done = job.status === "done";
  one(".running", box).hidden = job.status !== "running";
  one(".cancelled", box).hidden = job.status !== "cancelled";
  one(".stale", box).hidden = !(done && job.stale);
  write(one(".stage", box), job.stage ?? "");
  write(one(".seconds", box), job.seconds ? `${job.seconds} s` : "");
  if (job.done == null) one("progress", box).removeAttribute("value");
  else one("progress", box).value = job.done;
  for (const part of all(`[data-result=${task}]`)) part.hidden = !done;
  for (const part of all(`[data-until=${task}]`)) part.hidden = done;

  const before = seen[task] ?? {};
  seen[task] = job;
  if (before.id === job.id && before.status === job.status) return;
  const watched = before.status === "running" && !box.closest("[data-step]").hidden;
  if (done) RESULTS[task](job);
  if (done && watched && task === "hide") goTo("release");
  if (job.status === "failed" && !job.stale) showError(job, task, watched);
  if (job.status === "failed" && task === "read" && job.field !== "data") one("#reading-options").open = true;
}

function showBrief(form) {
  const patterns = (text) => lines(text ?? "").filter((line) => !/^\s*#(\s|$)/.test(line)).length;
  const parts = [
    counted(patterns(form.secrets), "secret"),
    form.support && `support ${form.support}`,
    form.min_count && `minimum count ${form.min_count}`,
    form.confidence && `confidence ${form.confidence}`,
  ];
  for (const brief of all(".brief")) write(brief, parts.filter(Boolean).join(" · "));
  const method = form.method || one("[data-method]").dataset.method;
  write(one("#help-method"), all("[data-method]").find((each) => each.dataset.method === method)?.textContent ?? "");
}

document.addEventListener("input", ({ target }) => {
  if (target.closest(".methods")) unsaved.methods = all(".methods :checked").map((box) => box.value).join("\n");
  else if (target.name) unsaved[target.name] = target.value;
  else return;
  clearErrors(target.closest(".field, form"));
  if (target.closest(".chosen")) showTicks();
  inTurn(save);
});
for (const form of all("form[data-task]")) {
  form.onsubmit = (event) => {
    event.preventDefault();
    start(form.dataset.task);
  };
}
for (const button of all("[data-cancel]")) {
  button.onclick = () => {
    one("button:not([type])", button.form).focus();
    inTurn(() => send("DELETE", `jobs/${button.dataset.cancel}`));
  };
}
for (const input of all("[data-into]")) {
  input.onchange = async () => {
    const [file, list] = [input.files[0], input.dataset.into];
    const found = file && (await ask("PUT", `lines?${new URLSearchParams({ name: file.name })}`, list, file));
    if (found) setLines(list, [...new Set(lines([field(list).value, ...found].join("\n")))]);
    input.value = "";
  };
}
field("data").onchange = ({ target }) => {
  upload(target.files[0]);
  target.value = "";
};
field("job").onchange = ({ target }) => {
  upload(target.files[0], "job");
  target.value = "";
};
field("sent").onchange = ({ target }) => {
  clearErrors();
  for (const file of target.files) inTurn(() => send("PUT", `sent?${new URLSearchParams({ name: file.name })}`, "sent", file));
  target.value = "";
};
one("#clear-sent").onclick = () => inTurn(() => send("DELETE", "sent", "sent"));
one("#close-job").onclick = () => open("DELETE", "job", "job");
one("#example").onclick = () => open("POST", "example", "data");
for (const name of ["dragover", "dragleave", "drop"]) {
  one("#drop").addEventListener(name, (event) => {
    event.preventDefault();
    one("#drop").classList.toggle("over", name === "dragover");
    if (name === "drop") upload(event.dataTransfer.files[0]);
  });
}
addEventListener("hashchange", showStep);

showStep();
open("GET", "state");
