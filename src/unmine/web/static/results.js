// What each finished job shows.

import { make, number, one } from "./page.js";

const address = (task, job, name) => `jobs/${task}/${job.id}/${encodeURIComponent(name)}`;

export function showReading({ result }) {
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
  one("#reading").textContent = `Read as: ${result.reading}.`;
  one("#figures").replaceChildren(...Object.entries(figures).map(figure));
  one("#commonest").replaceChildren(...result.commonest.slice(0, 6).map(item));
  one("#samples").replaceChildren(...result.samples.map(basket));
}

/** It stays above every step: a release that is made without one of these settings may protect less. */
export function showJobFile(job) {
  one("#job-file").hidden = !job;
  if (!job) return;
  const taken = job.left.length ? "These settings were not taken:" : "All its settings were taken.";
  const entry = ({ key, value, why }) => make("li", {}, make("code", {}, `${key} = ${value}`), ` ${why}`);
  one("#job-name").textContent = `Job file ${job.name}. ${taken}`;
  one("#job-left").replaceChildren(...job.left.map(entry));
}

export function showRelease(job) {
  const { verdict, release, report, command, repeatable, needed } = job.result;
  one("#verdict").textContent = `${verdict} The written file was read back and checked.`;
  one("#get-release").href = address("hide", job, release);
  one("#get-report").href = address("hide", job, report);
  one("#report").contentWindow.location.replace(`${address("hide", job, report)}?inline=true`);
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
    const image = make("img", { src: address("compare", job, `${name}.svg`), alt: `Chart: ${name.replaceAll("-", " ")}` });
    return make("figure", {}, image, make("figcaption", { className: "row soft" }, "Save as", ...files.map(save(""))));
  };
  const header = make("tr", {}, make("th", {}, "Method"), make("th", {}, "Result"), ...numbers("th", figures));
  one("#comparison thead").replaceChildren(header);
  one("#comparison tbody").replaceChildren(...rows.map(row));
  one("#saves").replaceChildren(...tables.map(save("Save the table as ")));
  one("#charts").replaceChildren(...Object.entries(charts).map(chart));
}

// The report is as tall as its content, so the page has one scroll bar.
one("#report").onload = ({ target: frame }) => {
  const { body } = frame.contentDocument;
  const fit = () => (frame.style.height = `${body.offsetHeight + 4}px`);
  new ResizeObserver(fit).observe(body);
};

one("#copy").onclick = async () => {
  getSelection().selectAllChildren(one("#command"));
  one("#copied").textContent = await navigator.clipboard.writeText(one("#command").textContent).then(
    () => "Copied.",
    () => "The browser would not copy it. It is selected: copy it with the keyboard.",
  );
};
