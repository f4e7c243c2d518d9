// What a manager asks first: how good the model is, and what drives it.

const tile = (label, value, remark, look = "") =>
  html("div", { class: `tile ${look}` }, note(label), html("strong", {}, value), note(remark));

const amount = (value) => score(value, 3);

// Each is [metric, plain name, format]; those that the run lacks are left out.
const PLAIN_METRICS = [
  ["cost", "Cost per decision", amount],
  ["accuracy", "Right answers", percent],
  ["auc", "Ranks a yes above a no (AUC)", percent],
  ["mae", "Typical error (MAE)", amount],
  ["r2", "Variation explained (R²)", percent],
];

function qualityTiles() {
  const { scores, constant, test, scored_on: scoredOn } = run.summary ?? {};
  if (!scores) return null;
  const metrics = PLAIN_METRICS.filter(([key]) => isNumber(scores[key]));
  if (!metrics.some(([key]) => key === metricName))
    metrics.push([metricName, `The search's score (${metricName})`, score]);
  const tiles = metrics.map(([key, name, format]) => {
    const beside = (values, words) =>
      isNumber(values?.[key]) && `${format(Math.abs(values[key]) < 1e-9 ? 0 : values[key])} ${words}`;
    const remarks = [beside(constant, "without the model"), beside(test, "on the test table")];
    return tile(name, format(scores[key]), remarks.filter(Boolean).join(" · "), "lead");
  });
  const rows = run.diagnostics ? `${whole(run.diagnostics.rows)} ${scoredOn}` : scoredOn;
  const caption = `Measured on ${rows}. Without the model, every row gets the same best guess.`;
  return html("div", { class: "stack whole" }, html("div", { class: "tiles" }, tiles), note(caption));
}

// ---- Drivers ----

const outputOf = ({ output }) =>
  run.diagnostics.targets[0]?.labels
    ? `chance of ${output.slice(output.indexOf("prob_") + "prob_".length)}`
    : "prediction";

function directionOf({ type, values, means }) {
  const at = (mean) => values[means.indexOf(mean)];
  if (type === "categorical")
    return `Highest for ${at(largest(means))}, lowest for ${at(smallest(means))}`;
  const travelled = sum(means.slice(1).map((mean, i) => Math.abs(mean - means[i])));
  const net = means.at(-1) - means[0];
  if (travelled === 0) return "No effect on average";
  if (Math.abs(net) < 0.6 * travelled) return "Both rises and falls";
  return `${net > 0 ? "Rises" : "Falls"} ${type === "datetime" ? "with time" : "as this grows"}`;
}

function effectCard(effect) {
  const { name, type, values, means } = effect;
  const format = run.diagnostics.targets[0]?.labels ? percent : amount;
  const heading = { title: name, caption: `${directionOf(effect)}.`, size: "narrow" };
  if (type === "categorical") {
    const levels = values.map((value, i) => [value, means[i]]).sort((a, b) => b[1] - a[1]);
    const shown = levels.length > 6 ? [...levels.slice(0, 3), ...levels.slice(-3)] : levels;
    const floor = Math.min(0, smallest(means));
    const rows = shown.map(([value, mean]) => [value, mean - floor, format(mean)]);
    return card(heading, note(outputOf(effect)), html("div", { class: "bars" }, barRows(rows)));
  }
  const year = (text) => 1970 + Date.parse(text) / 31556952000;
  const xs = type === "datetime" ? values.map((v, i) => (isNumber(year(v)) ? year(v) : i)) : values;
  const words = (i) => `${type === "datetime" ? values[i] : amount(xs[i])}\n${format(means[i])}`;
  const points = means.map((mean, i) => [xs[i], mean, words(i)]);
  const marks = [line(points, seriesColour(0)), dots(points, seriesColour(0), 2.5)];
  return card(heading, chart({ x: { label: "" }, y: { label: outputOf(effect) }, marks, height: 170 }));
}

// Each row is [name, length, figure].
function barRows(rows, most = largest(rows.map((row) => row[1]))) {
  return rows.map(([name, length, figure]) => [
    html("span", { title: name }, name),
    html("i", { style: `width: ${(100 * Math.max(0, length)) / Math.max(most, Number.MIN_VALUE)}%` }),
    html("span", { class: "number note" }, figure),
  ]);
}

function riseText(increase, error) {
  const rise = `${increase > 0 ? "+" : ""}${score(increase, 2)}`;
  return isNumber(error) ? `${rise} ± ${score(error, 2)}` : rise;
}

function importanceCard({ columns, rows, inputs, measured, loss }) {
  const FIRST_SHOWN = 8;
  const bars = html("div", { class: "bars" });
  const all = columns.map(({ name, increase, error }) => [name, increase, riseText(increase, error)]);
  const show = (count) => replaceContents(bars, barRows(all.slice(0, count)));
  show(FIRST_SHOWN);
  const showAll = ({ target }) => {
    show(columns.length);
    target.remove();
  };
  const control =
    columns.length > FIRST_SHOWN && html("button", { click: showAll }, `Top ${columns.length}`);
  const sampled =
    measured < inputs ? ` ${whole(measured)} of ${whole(inputs)} columns were measured.` : "";
  const errors = isNumber(columns[0].error) ? ", and its standard error" : "";
  const caption = `The rise in loss, from ${score(loss)}, when a column is shuffled among up to ${counted(rows, "row")}${errors}.${sampled}`;
  return card({ title: "What the model relies on", caption, control, size: "wide" }, bars);
}

function driverCards() {
  const { importance, effects = [] } = run.diagnostics ?? {};
  const caution = "Each figure is the mean with that column alone changed. It need not be a cause.";
  const curves = effects.filter((effect) => effect.means.length > 1).map(effectCard);
  return [
    importance && importanceCard(importance),
    ...curves,
    curves.length > 0 && html("div", { class: "whole" }, note(caution)),
  ];
}

// ---- Several runs ----

function comparisonCard() {
  const number = (title, value) => ({ title, value, class: "number" });
  const verdict = ({ best, distinct }) =>
    best ? "best" : distinct === null ? "unknown" : distinct ? "worse" : "tied";
  const link = ({ position }) =>
    html(
      "a",
      { href: `?run=${position}`, "aria-current": runs[position] === run ? "page" : null },
      runs[position].run,
    );
  const behind = (row) => (row.best ? "" : riseText(row.difference, row.standard_error));
  const known = (value, format) => (isNumber(value) ? format(value) : "–");
  const columns = [
    { title: "Run", value: link, class: "prose" },
    number(comparison[0].metric, (row) => score(row.held_out)),
    comparison.some((row) => isNumber(row.test)) && number("On test", (row) => score(row.test)),
    number("Behind best", behind),
    { title: "Verdict", value: (row) => [chip(verdict(row)), !row.comparable && ` by ${row.metric} on other rows`] },
    number("GFLOP", (row) => amount(row.train_flops / 1e9)),
    number("Time", (row) => duration(row.seconds)),
    number("Size", (row) => known(row.model_bytes, byteSize)),
    number("To predict a row", (row) => known(row.predict_seconds, (s) => `${amount(s * 1e6)} µs`)),
  ];
  const caption =
    "± is a standard error, from the rows and the seed. A tied run cannot be told apart from the best. Select a run to see it below.";
  return card({ caption, title: "The runs, best first", size: "wide" }, plainTable(columns.filter(Boolean), comparison));
}
