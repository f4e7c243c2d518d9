// What a manager asks first: how good the model is, and what drives it.

const notes = (texts) => [texts].flat().map((text) => text && note(text));
const tile = (label, value, remark, look = "") =>
  html("div", { class: `tile ${look}` }, note(label), html("strong", {}, value), notes(remark));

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
    const beside = (value, words) =>
      isNumber(value) && `${format(Math.abs(value) < 1e-9 ? 0 : value)} ${words}`;
    const remarks = [beside(constant?.[key], "without the model"), beside(test?.[key], "on test")];
    return tile(name, format(scores[key]), remarks, "lead");
  });
  const rows = run.diagnostics ? `${whole(run.diagnostics.rows)} ${scoredOn}` : scoredOn;
  const caption = `Measured on ${rows}. Without the model, every row gets the same best guess.`;
  const row = html("div", { class: "tiles" }, tiles);
  return html("div", { class: "stack whole" }, row, note(caption));
}

// ---- Drivers ----

const outputOf = ({ output }) =>
  run.diagnostics.targets[0]?.labels
    ? `chance of ${output.slice(output.indexOf("prob_") + "prob_".length)}`
    : "prediction";

function directionOf(effect) {
  const { name, type, values, means } = effect;
  const at = (mean) => values[means.indexOf(mean)];
  if (type === "categorical")
    return `Highest for ${at(largest(means))}, lowest for ${at(smallest(means))}`;
  const travelled = sum(means.slice(1).map((mean, i) => Math.abs(mean - means[i])));
  const net = means.at(-1) - means[0];
  if (travelled === 0) return "No effect on average";
  if (Math.abs(net) < 0.6 * travelled) return `The ${outputOf(effect)} both rises and falls`;
  const cause = type === "datetime" ? "with time" : `as ${name} grows`;
  return `The ${outputOf(effect)} ${net > 0 ? "rises" : "falls"} ${cause}`;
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
  const [factor, label] = format === percent ? [100, `${outputOf(effect)}, %`] : [1, "prediction"];
  const points = means.map((mean, i) => [xs[i], factor * mean, words(i)]);
  const marks = [line(points, seriesColour(0)), dots(points, seriesColour(0), 2.5)];
  return card(heading, chart({ x: { label: "" }, y: { label }, marks, height: 170 }));
}

// Each row is [name, length, figure].
function barRows(rows) {
  const most = largest([Number.MIN_VALUE, ...rows.map((row) => row[1])]);
  return rows.map(([name, length, figure]) => [
    html("span", { title: name }, name),
    html("i", { style: `width: ${(100 * Math.max(0, length)) / most}%` }),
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
  const all = columns.map((c) => [c.name, c.increase, riseText(c.increase, c.error)]);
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
  const caption =
    `The rise in loss, from ${score(loss)}, when a column is shuffled ` +
    `among up to ${counted(rows, "row")}${errors}.${sampled}`;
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
  const aside = (row) => !row.comparable && ` by ${row.metric} on other rows`;
  const pace = (seconds) => `${amount(seconds * 1e6)} µs`;
  const known = (value, format) => (isNumber(value) ? format(value) : "–");
  const columns = [
    { title: "Run", value: link, class: "prose" },
    number(comparison[0].metric, (row) => score(row.held_out)),
    comparison.some((row) => isNumber(row.test)) && number("On test", (row) => score(row.test)),
    number("Behind best", behind),
    { title: "Verdict", value: (row) => [chip(verdict(row)), aside(row)] },
    number("GFLOP", (row) => amount(row.train_flops / 1e9)),
    number("Time", (row) => duration(row.seconds)),
    number("Size", (row) => known(row.model_bytes, byteSize)),
    number("To predict a row", (row) => known(row.predict_seconds, pace)),
  ];
  const caption =
    "± is a standard error, from the rows and the seed. " +
    "A tied run cannot be told apart from the best. Select a run to see it below.";
  const table = plainTable(columns.filter(Boolean), comparison);
  return card({ title: "The runs, best first", caption, size: "wide" }, table);
}
