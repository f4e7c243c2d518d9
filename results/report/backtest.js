// A forecasting search's held-out forecasts, beside what came of them.

const BACKTEST_METRICS = {
  mase: "MASE",
  smape: "sMAPE, %",
  wql: "Weighted quantile loss",
  mae: "Mean absolute error",
  coverage: "Share within the band",
};

function backtestScoresCard(scores) {
  const column = (title, from) => ({ title, value: (key) => score(from[key]), class: "number" });
  const columns = [
    { title: "Metric", value: (key) => BACKTEST_METRICS[key] },
    column("Ensemble", scores),
    column("Seasonal naive", scores.seasonal_naive),
  ];
  const caption = `${counted(scores.rows, "forecast")} of ${whole(scores.series)} series, on ${
    run.summary.scored_on
  }.`;
  const keys = Object.keys(BACKTEST_METRICS).filter((key) => isNumber(scores[key]));
  return card({ title: "Errors", caption, size: "narrow" }, plainTable(columns, keys));
}

function backtestChart(plot) {
  const [ACTUAL, FORECAST] = [seriesColour(0), seriesColour(1)];
  const points = (key, words) =>
    plot[key].map((value, i) => {
      const step = i + 1 + plot.prediction.length - plot[key].length;
      return [step, value, words && `step ${step}\n${words}: ${score(value)}`];
    });
  return chart({
    x: { label: "steps after the origin", integer: true, pad: 0.01 },
    y: { label: plot.name ? "value" : "total" },
    marks: [
      area([...points("lower"), ...points("upper").reverse()], FORECAST),
      line(points("seasonal_naive"), FAINT, "dashed"),
      line(points("actual", "actual"), ACTUAL),
      line(points("prediction", "forecast"), FORECAST),
    ],
    keys: [
      ["actual", ACTUAL],
      ["forecast, and its outer quantiles", FORECAST],
      ["seasonal naive", FAINT],
    ],
  });
}

function backtestCards() {
  const plots = run.diagnostics?.backtest_plots ?? [];
  const heading = {
    title: "The last horizon",
    caption:
      "Forecast without having been trained on. A total's band is the sum of its series' bands. " +
      "Single series are shown only if the search had --plot-series.",
  };
  const choices = plots.map((plot, i) => [i, plot.name ?? `Total of ${whole(plot.series)} series`]);
  return [
    plots.length > 0
      ? pickerCard(heading, "Series", choices, (i) => backtestChart(plots[i]))
      : card(heading, note("There is no total of several series to show.")),
    backtestScoresCard(run.summary.backtest),
  ];
}
