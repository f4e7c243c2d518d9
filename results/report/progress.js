// How the search went: its gains, what they cost, and each candidate's learning.

const rankedByMetric = Boolean(run.scoring?.decides);
const criterion = rankedByMetric ? metricName : "adanet_loss";
const criterionOf = (row) => (rankedByMetric ? row.metric_value : row.adanet_loss);

function candidateTip(row) {
  const scores = `adanet_loss ${score(row.adanet_loss)} · ${metricName} ${score(row.metric_value)}`;
  return `${row.architecture}\n${row.name}\n${scores}\n${whole(row.parameters)} parameters`;
}

// One wild candidate would flatten all the others, so those far beyond the quartiles are left out.
function withoutOutliers(valueOf, quartileGaps) {
  const FEW = 10;
  const scored = run.ensemble_list.filter((row) => isNumber(valueOf(row)));
  const sorted = scored.map(valueOf).sort((a, b) => a - b);
  const [low, high] = [0.25, 0.75].map((share) => sorted[Math.round(share * (sorted.length - 1))]);
  const reach = scored.length > FEW && high > low ? quartileGaps * (high - low) : Infinity;
  const shown = scored.filter(
    (row) => row.selected || (valueOf(row) >= low - reach && valueOf(row) <= high + reach),
  );
  const hidden = scored.length - shown.length;
  return { shown, remark: hidden > 0 ? ` Left out: ${counted(hidden, "outlier")}.` : "" };
}

const loserRadius = run.ensemble_list.length > 300 ? 2 : 3.5;
const OUTCOME_KEYS = [
  ["winner", seriesColour(0)],
  ["other candidates", FAINT],
];

function progressCard() {
  const { shown, remark } = withoutOutliers(criterionOf, 5);
  const losers = shown.filter((row) => !row.selected);
  const leaders = run.history.map((step) => {
    const heading = `Iteration ${step.iteration}${step.defended ? ": no gain" : ""}`;
    const tip = [
      heading,
      step.winner,
      `adanet_loss ${score(step.adanet_loss)} · ${metricName} ${score(step.metric_value)}`,
      `${counted(step.members, "member")} · ${duration(step.seconds)}`,
    ].join("\n");
    return [step.iteration, criterionOf(step), tip];
  });
  const marks = [
    dots(
      losers.map((row) => [row.iteration, criterionOf(row), candidateTip(row)]),
      FAINT,
      loserRadius,
      "faint",
    ),
    line(leaders, seriesColour(0)),
    dots(leaders, seriesColour(0), leaders.length > 40 ? 3 : 4.5),
  ];
  const better = rankedByMetric && run.scoring.maximized ? "Higher" : "Lower";
  return card(
    {
      title: "Progress",
      caption: `Every candidate ensemble, by iteration. ${better} is better.${remark}`,
    },
    chart({
      x: { label: "iteration", integer: true },
      y: { label: criterion },
      marks,
      keys: OUTCOME_KEYS,
    }),
  );
}

function complexityCard() {
  const { shown, remark } = withoutOutliers((row) => row.loss, 15);
  const measures = {
    parameters: "parameters",
    complexity_regularization: "penalty",
    members: "members",
  };
  const draw = (key) => {
    const points = (rows) => rows.map((row) => [row[key], row.loss, candidateTip(row)]);
    const front = [];
    for (const [x, y] of points(shown).sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
      const best = front.at(-1)?.[1];
      if (best === undefined) front.push([x, y]);
      else if (y < best) front.push([x, best], [x, y]);
    }
    const marks = [
      line(front, seriesColour(2), "dashed"),
      dots(points(shown.filter((row) => !row.selected)), FAINT, loserRadius, "faint"),
      dots(points(shown.filter((row) => row.selected)), seriesColour(0), 4.5),
    ];
    const x = {
      label: measures[key],
      log: key !== "members",
      integer: key !== "complexity_regularization",
    };
    const keys = [...OUTCOME_KEYS, ["best for its size", seriesColour(2)]];
    return chart({ x, y: { label: "loss" }, marks, keys });
  };
  const heading = { title: "Loss against complexity", caption: `What size buys.${remark}` };
  return pickerCard(heading, "Measure of complexity", Object.entries(measures), draw);
}

function learningCard() {
  const byName = Map.groupBy(run.curves, (curve) => curve.name);
  if (byName.size === 0) return null;
  const splits = { train: ["training", seriesColour(1)], eval: ["held out", seriesColour(0)] };
  const draw = (name) => {
    const curves = byName.get(name);
    const marks = curves.map(({ split, points }) => {
      const [words, colour] = splits[split];
      const tipped = points.map(([step, value]) => [
        step,
        value,
        `${score(value)}\n${words}, step ${whole(step)}`,
      ]);
      return line(tipped, colour, curves.length > 2 ? "thin" : "");
    });
    const keys = [...new Set(curves.map((curve) => splits[curve.split]))];
    const y = { label: curves[0].tag, log: true };
    return chart({ x: { label: "step", integer: true, pad: 0.02 }, y, marks, keys });
  };
  const choices = [...byName.keys()].map((name) => [name, name]);
  const caption = "One line per fold, for the winners and the best of the rest.";
  return pickerCard({ title: "Learning curves", caption }, "Candidate", choices, draw);
}

// What the generator recorded, one card per tag.
function generatorCards() {
  const byTag = (items) => [...Map.groupBy(items, (item) => item.tag)];
  const scalars = byTag(run.summaries.filter((item) => item.text === null)).map(([tag, items]) => {
    const points = items.map(({ iteration, value }) => [
      iteration,
      value,
      `${score(value)}\niteration ${iteration}`,
    ]);
    const marks = [line(points, seriesColour(2)), dots(points, seriesColour(2))];
    const x = { label: "iteration", integer: true };
    return card(
      { title: tag, size: "narrow" },
      chart({ x, y: { label: "value" }, marks, height: 190 }),
    );
  });
  const texts = byTag(run.summaries.filter((item) => item.text !== null)).map(([tag, items]) => {
    const columns = [
      { title: "Iteration", value: (item) => item.iteration },
      { title: "Text", value: (item) => item.text, class: "prose" },
    ];
    return card({ title: tag }, plainTable(columns, items));
  });
  const images = byTag(run.images).map(([tag, items]) => {
    const figures = items.map(({ address, iteration }) =>
      html(
        "figure",
        {},
        html("img", { src: address, alt: tag }),
        html("figcaption", {}, `iteration ${iteration}`),
      ),
    );
    return card({ title: tag }, html("div", { class: "gallery" }, figures));
  });
  return [...scalars, ...texts, ...images];
}
