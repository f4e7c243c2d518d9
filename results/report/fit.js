// How well the model fits rows that it did not train on.

const UNIT_AXIS = { range: [0, 1], pad: 0.02 };
const diagonal = (low, high) =>
  line(
    [
      [low, low],
      [high, high],
    ],
    FAINT,
    "dashed",
  );

function confusionCard(target, title) {
  const labels = target.confusion.map((_, i) => target.labels[i] ?? "(others)");
  const heading = (label) => html("th", { title: label }, label);
  const rows = target.confusion.map((counts, actual) => {
    const total = sum(counts) || 1;
    const cells = counts.map((count, predicted) => {
      const look = count === 0 ? "none" : actual === predicted ? "right" : "";
      const share = count / total;
      const tip = `${percent(share)} of ${labels[actual]} was taken for ${labels[predicted]}`;
      const text = Number.isInteger(count) ? whole(count) : score(count, 3);
      return html("td", { class: look, style: `--share: ${share}`, title: tip }, text);
    });
    return tableRow(heading(labels[actual]), cells);
  });
  const look = labels.length > 4 ? "confusion dense" : "confusion";
  const table = html("table", { class: look }, tableParts([html("th"), labels.map(heading)], rows));
  const threshold = target.kind === "binary" ? ` Threshold ${score(target.threshold, 2)}.` : "";
  return card(
    {
      title,
      caption: `Rows are the truth, columns the prediction.${threshold}`,
      size: labels.length > 5 ? "wide" : "narrow",
    },
    html("div", { class: "scroll centred" }, table),
  );
}

function rocCard(target, title) {
  const marks = target.roc.flatMap(({ label, points }, i) => {
    const tipped = points.map(([x, y]) => [
      x,
      y,
      `${label}\nfinds ${percent(y)}, with ${percent(x)} false alarms`,
    ]);
    const shade = target.roc.length === 1 ? [area([...points, [1, 0]], seriesColour(i))] : [];
    return [...shade, line(tipped, seriesColour(i))];
  });
  return card(
    {
      title,
      caption:
        target.kind === "binary"
          ? "Every threshold's trade-off."
          : "The commonest labels, each against the rest.",
      size: "narrow",
    },
    chart({
      x: { label: "false positive rate", ...UNIT_AXIS },
      y: { label: "true positive rate", ...UNIT_AXIS },
      marks: [diagonal(0, 1), ...marks],
      keys: target.roc.map(({ label }, i) => [label, seriesColour(i)]),
    }),
  );
}

function calibrationCard(target, title) {
  const points = target.calibration.map(({ predicted, actual, rows }) => [
    predicted,
    actual,
    `${counted(rows, "row")}\npredicted ${percent(predicted)}, observed ${percent(actual)}`,
  ]);
  const subject = target.kind === "binary" ? target.labels[1] : "the predicted label";
  return card(
    { title, caption: "On the diagonal, probabilities mean what they say.", size: "narrow" },
    chart({
      x: { label: `probability of ${subject}`, ...UNIT_AXIS },
      y: { label: "observed share", ...UNIT_AXIS },
      marks: [diagonal(0, 1), line(points, seriesColour(0)), dots(points, seriesColour(0))],
    }),
  );
}

function agreementCard(target, title) {
  const groups = target.calibration;
  const edge = (q) => groups.map((group) => [group.predicted, group.quantiles[q]]);
  const band = (low, high) => area([...edge(low), ...edge(high).reverse()], seriesColour(0));
  const means = groups.map(({ predicted, actual, rows }) => [
    predicted,
    actual,
    `${counted(rows, "row")}\npredicted ${score(predicted)}, actual ${score(actual)}`,
  ]);
  const marks = [
    band(0, 4),
    band(1, 3),
    diagonal(groups[0].predicted, groups.at(-1).predicted),
    line(means, seriesColour(0)),
    dots(means, seriesColour(0)),
  ];
  return card(
    {
      title,
      caption:
        "Means of rows with like predictions. The bands hold 50% and 90% of the actual values.",
    },
    chart({ x: { label: "predicted" }, y: { label: "actual" }, marks }),
  );
}

function residualsCard({ residuals: { from, to, counts } }, title) {
  const [low, step] =
    to > from ? [from, (to - from) / counts.length] : [from - 1, 2 / counts.length];
  const marks = counts.map((count, i) => {
    const span = [low + i * step, low + (i + 1) * step];
    return bar(
      span,
      [0, count],
      seriesColour(0),
      `${counted(count, "row")}\n${score(span[0])} to ${score(span[1])}`,
    );
  });
  return card(
    { title, caption: "The middle 99% of the errors." },
    chart({
      x: { label: "actual − predicted", pad: 0.02 },
      y: { label: "rows", pad: 0, integer: true },
      marks,
    }),
  );
}

function targetCards(target) {
  const titled = (words) =>
    run.diagnostics.target_count > 1 ? `${target.name}: ${words.toLowerCase()}` : words;
  if (target.kind === "regression")
    return [
      agreementCard(target, titled("Actual against predicted")),
      residualsCard(target, titled("Residuals")),
    ];
  return [
    confusionCard(target, titled("Confusion matrix")),
    rocCard(target, titled("ROC")),
    calibrationCard(target, titled("Calibration")),
  ];
}

// Not scores, or TensorFlow's names for what another row or the constant's column shows.
const TENSORFLOW_EXTRAS = ["average_loss", "accuracy_baseline", "label/mean", "prediction/mean"];

function scoresCard({ scores, constant, test, scored_on: scoredOn }) {
  const column = (title, values) => ({
    title,
    class: "number",
    value: (name) => score(values?.[name]),
  });
  const columns = [
    { title: "Metric", value: (name) => name },
    column("Ensemble", scores),
    column("Constant", constant),
  ];
  if (test) columns.push(column("On the test table", test));
  const names = Object.keys(scores).filter(
    (name) => isNumber(scores[name]) && !TENSORFLOW_EXTRAS.includes(name),
  );
  return card(
    { title: "Scores", caption: `On ${scoredOn}, beside always predicting the same.` },
    plainTable(columns, names),
  );
}

function fitCards() {
  const { targets = [], target_count: targetCount } = run.diagnostics ?? {};
  const cards = [
    ...targets.map(targetCards),
    run.summary?.scores && scoresCard(run.summary),
  ];
  if (!run.diagnostics)
    cards.push(card({ size: "wide" }, note("Diagnostics are worked out when a search finishes.")));
  else if (targets.length < targetCount)
    cards.push(card({ size: "wide" }, note(`Shown: ${targets.length} of ${targetCount} targets.`)));
  return cards;
}
