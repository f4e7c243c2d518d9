// What acting on the predictions gains, and what each threshold costs. A curve's `gains` are
// [threshold, share of the rows above it, share of the total that they hold], highest first.

function foundAt(gains, share) {
  const next = gains.findIndex((point) => point[1] >= share - 1e-9);
  const [[, x0, y0], [, x1, y1]] = [gains[next - 1] ?? [1, 0, 0], gains[next]];
  return y0 + ((y1 - y0) * (share - x0)) / (x1 - x0);
}

function gainsOfValues(groups) {
  const [rows, total] = [sum(groups.map((g) => g.rows)), sum(groups.map((g) => g.rows * g.actual))];
  let [taken, found] = [0, 0];
  const add = (g) => [g.predicted, (taken += g.rows) / rows, (found += g.rows * g.actual) / total];
  return [...groups].reverse().map(add);
}

// Those of the first target, as [words, gains].
function gainCurves({ name, roc, calibration }) {
  if (roc)
    return roc.filter((c) => c.gains).map(({ label, gains }) => [`all ${label} rows`, gains]);
  const adds = calibration.every((group) => group.actual >= 0) && calibration.at(-1).actual > 0;
  if (!adds || run.config?.data?.weight) return [];
  return [[`the total ${name}`, gainsOfValues(calibration)]];
}

function gainsChart([what, gains]) {
  const tip = (x, y) => `the top ${percent(x)} hold ${percent(y)}`;
  const points = [[0, 0], ...gains.map(([, x, y]) => [100 * x, 100 * y, tip(x, y)])];
  const found = percent(foundAt(gains, 0.2));
  return [
    html("p", {}, `The 20% of rows that it ranks highest hold ${found} of ${what}.`),
    chart({
      x: { label: "% of rows, highest first", pad: 0.02 },
      y: { label: "% found", pad: 0.02 },
      marks: [diagonal(0, 100), area(points, seriesColour(0)), line(points, seriesColour(0))],
    }),
  ];
}

function liftChart([, gains]) {
  const lifts = Array.from({ length: 10 }, (_, i) =>
    Math.max(0, 10 * (foundAt(gains, (i + 1) / 10) - foundAt(gains, i / 10))),
  );
  const bars = lifts.map((lift, i) =>
    bar([i + 0.6, i + 1.4], [0, lift], seriesColour(0), `${lift.toFixed(1)} times the average`),
  );
  const average = line([0.5, 10.5].map((x) => [x, 1]), FAINT, "dashed");
  return [
    html("p", {}, `The highest tenth holds ${lifts[0].toFixed(1)} times its even share.`),
    chart({
      x: { label: "tenth of the rows, highest first", integer: true, pad: 0 },
      y: { label: "lift", pad: 0 },
      marks: [...bars, average],
    }),
  ];
}

function costChart({ threshold, confusion, roc: [{ gains, rate }] }, alarmCost, missCost) {
  if (!(alarmCost > 0 && missCost > 0)) return note("Give two costs above 0.");
  const costOf = (alarms, misses) => alarmCost * alarms + missCost * misses;
  const points = [[1, 0, 0], ...gains].map(([at, taken, found]) => {
    const cost = costOf(taken - rate * found, rate * (1 - found));
    return [at, cost, `above ${score(at, 2)}, ${percent(taken)} of rows\ncost ${amount(cost)}`];
  });
  const own = costOf(confusion[0][1], confusion[1][0]) / sum(confusion.flat());
  const suited = score(alarmCost / (alarmCost + missCost), 2);
  const advice =
    suited === score(threshold, 2)
      ? ""
      : [` These costs call for ${suited}: `, html("code", {}, `--cost ${alarmCost},${missCost}`)];
  const verdict = `The model's threshold of ${score(threshold, 2)} costs ${amount(own)} a row.`;
  const spot = dots([[threshold, own, "the model"]], seriesColour(1), 5);
  return [
    html("p", {}, verdict, advice),
    chart({
      x: { label: "threshold", ...UNIT_AXIS },
      y: { label: "cost per row" },
      marks: [line(points, seriesColour(0)), spot],
    }),
  ];
}

function costCard(target) {
  const holder = html("div", { class: "stack" });
  const draw = () =>
    replaceContents(holder, costChart(target, ...fields.map((field) => field.valueAsNumber)));
  const fields = (run.config?.cost ?? [1, 1]).map((value) =>
    html("input", { type: "number", min: 0, step: "any", value, input: draw }),
  );
  const labels = ["A false alarm costs", "A miss costs"].map((words, i) =>
    html("label", {}, words, fields[i]),
  );
  draw();
  const controls = html("div", { class: "controls" }, labels);
  return card({ title: "Cost against threshold" }, controls, holder);
}

function decisionCards() {
  const target = run.diagnostics?.targets[0];
  const curves = target ? gainCurves(target).filter(([, gains]) => gains.length > 1) : [];
  if (curves.length === 0) return [];
  const caption = run.diagnostics.target_count > 1 && `Of ${target.name}.`;
  const choices = curves.map(([words], i) => [i, words]);
  const cardOf = (title, draw) =>
    curves.length > 1
      ? pickerCard({ title, caption, size: "narrow" }, "Label", choices, (i) => draw(curves[i]))
      : card({ title, caption, size: "narrow" }, draw(curves[0]));
  const costs = target.kind === "binary" && costCard(target);
  return [cardOf("Gains", gainsChart), cardOf("Lift", liftChart), costs];
}
