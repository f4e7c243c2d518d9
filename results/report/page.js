// The page itself: its heading, its figures, and the order of its parts.

const runName = run.run;

function pageHeader() {
  const targets =
    run.diagnostics?.targets.map((target) => target.name) ??
    [run.config?.data?.target ?? []].flat();
  const title =
    targets.length > 0 && targets.length <= 3 ? `Predicting ${targets.join(", ")}` : runName;
  const endings = {
    live: "still searching when this page was made",
    interrupted: "run the same command to resume",
    finished: run.summary?.stop_message,
  };
  const facts = [
    title !== runName && runName,
    run.data?.task,
    run.data && `${counted(run.data.rows, "row")}, ${counted(run.data.columns.length, "column")}`,
    endings[run.state],
  ];
  return html(
    "header",
    {},
    html("div", { class: "brand" }, "adanet", chip(run.state)),
    html("h1", {}, title),
    html("p", {}, facts.filter(Boolean).join(" · ")),
  );
}

function searchTiles() {
  const leader = run.history.at(-1);
  const { test, scores, model_bytes: bytes } = run.summary ?? {};
  const constant = run.scoring?.constant?.metric;
  const flops = sum(run.history.map((step) => step.train_flops));
  return html(
    "div",
    { class: "tiles whole" },
    tile(
      `${metricName}, ${run.scoring?.rows ?? "best"}`,
      score(scores?.[metricName] ?? leader.metric_value),
      isNumber(constant) && `a constant scores ${score(constant)}`,
    ),
    test &&
      tile(`${metricName}, test table`, score(test[metricName]), counted(test.rows, "row")),
    tile(
      "adanet_loss",
      score(leader.adanet_loss),
      `with a penalty of ${score(leader.complexity_regularization, 2)}`,
    ),
    tile(
      "Members",
      whole(leader.members),
      `${compact(leader.parameters)} parameters${bytes ? `, ${byteSize(bytes)}` : ""}`,
    ),
    tile("Subnetworks tried", whole(run.subnetworks), `in ${counted(run.iterations, "iteration")}`),
    tile(
      "Time",
      duration(sum(run.history.map((step) => step.seconds))),
      `${score(flops / 1e9, 3)} GFLOP of training`,
    ),
  );
}

function configCard() {
  const text = `${JSON.stringify(run.config, null, 2)}\n`;
  const address = `data:application/json,${encodeURIComponent(text)}`;
  const control = html(
    "button",
    { click: () => html("a", { href: address, download: "config.json" }).click() },
    "Save",
  );
  const caption = [
    "To repeat the run: ",
    html("code", {}, "adanet search DATA --config config.json"),
  ];
  return card({ title: "Config", caption, control }, html("pre", {}, text));
}

function columnsCard() {
  const columns = [
    { title: "Column", value: (column) => column.name, class: "prose" },
    { title: "Type", value: (column) => column.type },
    { title: "Role", value: (column) => column.role },
    { title: "Missing", value: (column) => whole(column.missing), class: "number" },
  ];
  return card(
    { title: "Data", caption: "How each column was read." },
    plainTable(columns, run.data.columns),
  );
}

function showPage() {
  const started = run.history.length > 0;
  const waiting = card({ size: "wide" }, note("No iteration has finished yet."));
  const parts = Object.entries({
    Comparison: [comparison && comparisonCard()],
    Quality: run.summary?.backtest ? backtestCards() : [qualityTiles()],
    Drivers: driverCards(),
    Decisions: decisionCards(),
    Fit: started ? fitCards() : [],
    Search: started ? [searchTiles(), progressCard(), complexityCard()] : [waiting],
    Ensemble: started ? [ensembleCard(), derivedCard(), weightsCard(), learningCard()] : [],
    Leaderboard: run.ensembles > 0 ? [leaderboardCard()] : [],
    Generator: generatorCards(),
    Setup: [run.config && configCard(), run.data && columnsCard()],
  }).filter(([, cards]) => cards.some(Boolean));

  const headings = {
    Quality: comparison ? `How good ${runName} is` : "How good it is",
    Drivers: "What drives it",
    Decisions: "Acting on it",
  };
  document.title = `${runName} · adanet`;
  const links = parts.map(([name]) => html("a", { href: `#${name.toLowerCase()}` }, name));
  const sections = parts.map(([name, cards]) =>
    html(
      "section",
      { id: name.toLowerCase() },
      html("h2", {}, headings[name] ?? name),
      html("div", { class: "cards" }, cards),
    ),
  );
  fill(document.body, {}, [
    pageHeader(),
    html("nav", {}, links),
    html("main", {}, sections),
    html("footer", {}, `Made by adanet ${run.version}`),
    tooltip,
  ]);
}

showPage();
