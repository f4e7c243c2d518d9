// The run's data, and the elements and number formats that every part of the page uses.
// Data reaches the page only as text nodes and attribute values, never as markup.

const { comparison, other_runs: others = [], ...first } = JSON.parse(
  document.getElementById("data").textContent,
);
const runs = [first, ...others];
const run =
  runs[new URLSearchParams(location.search).get("run") ?? comparison?.[0].position] ?? first;
const metricName = run.scoring?.metric ?? "metric";
const ensembles = new Map(run.ensemble_list.map((row) => [row.name, row]));
const subnetworks = new Map(run.subnetwork_list.map((row) => [row.name, row]));

function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (value != null) element.setAttribute(key, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

// A function among the attributes listens for that event. Children may be nested, false or null.
const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function replaceContents(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

const note = (...text) => html("p", { class: "note" }, text);
const chip = (word) => html("span", { class: `chip ${word}` }, word);

function card({ title, caption, control, size = "" }, ...contents) {
  const words = html("div", {}, html("h3", {}, title), caption && note(caption));
  const heading = title && html("div", { class: "heading" }, words, control);
  return html("div", { class: `card ${size}` }, heading, contents);
}

const tableRow = (...cells) => html("tr", {}, cells);
const tableParts = (headings, rows) => [
  html("thead", {}, tableRow(headings)),
  html("tbody", {}, rows),
];

// Each column is {title, value(row), class}.
function plainTable(columns, rows) {
  const headings = columns.map((c) => html("th", { class: c.class }, c.title));
  const rowOf = (row) => tableRow(columns.map((c) => html("td", { class: c.class }, c.value(row))));
  const table = html("table", {}, tableParts(headings, rows.map(rowOf)));
  return html("div", { class: "scroll tall" }, table);
}

// Each choice is [value, words].
function picker(label, choices, choose) {
  const options = choices.map(([value, words]) => html("option", { value }, words));
  return html("select", { "aria-label": label, change: (e) => choose(e.target.value) }, options);
}

// A card that shows `draw(value)` for the choice that is picked, starting with the first.
function pickerCard(heading, label, choices, draw) {
  const holder = html("div", { class: "stack" }, draw(choices[0][0]));
  const control = picker(label, choices, (value) => replaceContents(holder, draw(value)));
  return card({ ...heading, control }, holder);
}

// ---- Numbers ----

const isNumber = Number.isFinite;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 })
  .format;
const percent = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 }).format;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

function score(value, digits = 4) {
  if (!isNumber(value)) return "–";
  const size = Math.abs(value);
  if (size < 1e-14) return "0";
  if (size < 1e-5 || size >= 1e10) return value.toExponential(1);
  return size >= 1000 ? whole(value) : value.toPrecision(digits);
}

function duration(seconds) {
  if (!isNumber(seconds)) return "–";
  if (seconds < 100) return `${seconds.toFixed(seconds < 1 ? 2 : 1)} s`;
  return seconds < 6000 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

const byteSize = (bytes) =>
  bytes < 1e6 ? `${whole(bytes / 1e3)}\u00a0kB` : `${score(bytes / 1e6, 3)}\u00a0MB`;

// ---- Colours ----

const SERIES_COLOURS = 8;
const FAINT = "var(--faint)";
const seriesColour = (index) => `var(--series-${index % SERIES_COLOURS})`;
const coloured = (colour) => `color: ${colour}`;
