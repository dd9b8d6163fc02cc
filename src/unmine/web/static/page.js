// What every part of the page needs: elements, steps, errors and the server.

export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const field = (name) => document.getElementById(`field-${name}`);
export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const lines = (text = "") => text.split("\n").filter((line) => line.trim());

/** Strings become text nodes, so no name in the data is ever read as markup. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Leaves equal text alone: screen readers announce every change to a live region. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function showStep() {
  const sections = all("[data-step]");
  const current = sections.find((section) => `#${section.dataset.step}` === location.hash) ?? sections[0];
  if (!current.hidden) return;
  for (const section of sections) section.hidden = section !== current;
  for (const link of all("nav a")) link.ariaCurrent = link.hash === `#${current.dataset.step}` ? "step" : null;
  one("h1", current).focus({ preventScroll: true });
  scrollTo(0, 0);
}

export function goTo(step) {
  location.hash = step;
  showStep();
}

/** Puts the message beside the field at fault, or else at `fallback`. With `visit`, takes the user there. */
export function showError(failure, fallback, visit = true) {
  const name = document.getElementById(`error-${failure.field}`) ? failure.field : fallback;
  const place = document.getElementById(`error-${name}`);
  Object.assign(place, { textContent: failure.error, hidden: false });
  place.classList.toggle("long", failure.error.length > 200);
  field(name)?.setAttribute("aria-invalid", "true");
  place.closest("details")?.setAttribute("open", "");
  if (!visit) return;
  const step = place.closest("[data-step]");
  if (step) goTo(step.dataset.step);
  field(name)?.focus();
  place.scrollIntoView({ block: "nearest" });
}

export function clearErrors(within = document) {
  for (const place of all(".error", within)) place.hidden = true;
  for (const input of all("[aria-invalid]", within)) input.removeAttribute("aria-invalid");
}

/** Resolves to the label of the button that was pressed, or to "" if the user backs out. */
export function choose(question, ...labels) {
  const dialog = one("#question");
  const buttons = labels.map((label) => make("button", { value: label }, label));
  one("#question-text").textContent = question;
  one(".row", dialog).replaceChildren(...buttons, make("button", { value: "", autofocus: true }, "Cancel"));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

/** Calls `action` with the files that are picked. The same file can be picked again. */
export function onFiles(input, action) {
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) action(...files);
  };
}

/** Redraws an element only when what it shows has changed, so that focus and open menus survive polling. */
export function draw(element, shown, children) {
  const key = JSON.stringify(shown);
  if (element.drawn === key) return;
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.focus;
  element.drawn = key;
  element.replaceChildren(...children());
  if (focused) all("[data-focus]", element).find((each) => each.dataset.focus === focused)?.focus();
}

export function focusKey(element, key) {
  element.dataset.focus = key;
  return element;
}
