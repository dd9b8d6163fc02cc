// The page's side of the conversation with the server, which holds the files, the form and the jobs.

import { clearErrors, one, showError } from "./page.js";

const POLL_MS = { busy: 250, idle: 1000 };
const PATIENCE_MS = 30_000;
const LOST = "The workbench does not answer, and this page keeps trying. Is unmine serve still running?";
const ELSEWHERE = "Something was changed in another tab. Check what this page now shows, and try again.";

export let state = { revision: -1, form: {}, jobs: {}, results: {} };
/** Typed text that the server lacks so far. */
export const unsaved = {};
const watchers = [];
let queue = Promise.resolve();
let poll;
/** How often an answer has brought changes that this page did not make. */
let surprises = 0;

export const watch = (watcher) => watchers.push(watcher);
export const redraw = () => watchers.forEach((watcher) => watcher());

/** Resolves to the server's answer, or to null once a refusal is shown at `place`. */
export async function ask(method, path, place = "server", body = undefined, visit = true) {
  const isJson = body && !(body instanceof File);
  const request = isJson ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const signal = path === "state" || path === "form" ? AbortSignal.timeout(PATIENCE_MS) : undefined;
  let response, answer;
  try {
    response = await fetch(path, { method, signal, ...request });
    answer = await (response.ok ? response.json() : response.json().catch(() => ({})));
  } catch {
    showError({ error: LOST }, "server", false);
    if (place !== "server" && visit) showError({ error: "That did not reach the workbench. Try again." }, place, false);
    return null;
  }
  if (one("#error-server").textContent === LOST) one("#error-server").hidden = true;
  if (response.ok) return answer;
  showError({ error: `The workbench failed (${response.status}). Its terminal may say why.`, ...answer }, place, visit);
  return null;
}

/** One request at a time, so that no old answer overtakes a new one. */
export function inTurn(action) {
  queue = queue.then(action).catch(console.error);
  return queue;
}

/** For a request that answers with the state. `own` is the number of changes that it makes itself. */
async function exchange(own, ...request) {
  const answer = await ask(...request);
  if (answer) {
    if (answer.revision !== state.revision + own) surprises += 1;
    state = answer;
  }
  clearTimeout(poll);
  const busy = Object.values(state.jobs).some((job) => job.status === "running");
  poll = setTimeout(refresh, busy ? POLL_MS.busy : POLL_MS.idle);
  return answer;
}

async function save() {
  const form = { ...unsaved };
  if (!Object.keys(form).length) return true;
  if (!(await exchange(1, "PATCH", "form", "server", { form }))) return false;
  for (const name of Object.keys(form)) if (unsaved[name] === form[name]) delete unsaved[name];
  return true;
}

/** Saves what was typed, then does `action`, then shows the state. */
function afterSaving(action, place = "server") {
  return inTurn(async () => {
    const saved = await save();
    if (!saved && place !== "server") showError({ error: "That did not reach the workbench. Try again." }, place, false);
    const answer = saved && (await action());
    if (state.revision >= 0) redraw();
    return answer;
  });
}

export const refresh = () => afterSaving(() => exchange(0, "GET", "state"));
export const cancel = (task) => afterSaving(() => exchange(0, "DELETE", `jobs/${task}`));
export const fetchSaved = (path, place) => afterSaving(() => ask("GET", path, place), place);

/** For a request that changes the inputs. */
export function send(method, path, place, body) {
  clearErrors();
  return afterSaving(() => exchange(1, method, path, place, body), place);
}

export const change = (edits, place = "server") => send("PATCH", "form", place, edits);

/** The job runs on what the page showed when it was asked for, or not at all. */
export function start(task) {
  const known = surprises;
  clearErrors();
  return afterSaving(() => {
    if (surprises !== known) return showError({ error: ELSEWHERE }, task);
    return exchange(0, "POST", `jobs/${task}?revision=${state.revision}`, task);
  }, task);
}
