// The leaderboard: sorted, filtered, and shown a page at a time.

const FIRST_PAGE = 12;
const NEXT_PAGE = 200;

// `optional` columns give way on a narrow screen; a row's details hold them all.
function leaderboardColumns(ofEnsembles) {
  const number = (key, title, format, more) => ({
    key,
    title,
    class: "number optional",
    show: (row) => format(row[key]),
    ...more,
  });
  const always = { class: "number" };
  const shape = ({ members, new_members: fresh, new_depth: depth, new_width: width, ...row }) => {
    const kept = members - fresh;
    if (!fresh) return kept ? `${kept} kept` : "constant";
    const size = depth > 0 && counted(depth, "layer") + (width ? ` of ${width}` : "");
    const added = fresh === 1 ? size || row.new_architecture : `${fresh} new members`;
    return (kept ? `${kept} kept + ` : "") + added;
  };
  const rank = (row) =>
    (row.distinct === false && row.outcome !== "final" ? "=" : "") + whole(row.rank);
  const name = (row) => [
    ofEnsembles ? shape(row) : row.architecture,
    html("span", { class: "note" }, ofEnsembles ? `t${row.iteration}_${row.label}` : row.name),
  ];
  const losses = ofEnsembles
    ? [
        number("adanet_loss", "adanet_loss", score, always),
        number("loss", "Loss", score),
        number("complexity_regularization", "Penalty", (value) => score(value, 2)),
      ]
    : [
        number("loss", "Loss", score, always),
        number("complexity", "Complexity", (value) => score(value, 3)),
      ];
  return [
    number("rank", "#", whole, { ...always, show: rank }),
    { key: "architecture", title: "Candidate", class: "prose", show: name },
    number("iteration", "Iteration", whole),
    ...losses,
    number("metric_value", metricName, score, { falling: run.scoring?.maximized }),
    number("parameters", "Parameters", whole),
    number("seconds", "Time", duration),
    { key: "outcome", title: "Outcome", show: (row) => chip(row.outcome) },
  ];
}

// Missing values come last in either direction.
function sortRows(rows, key, falling) {
  const order = (a, b) =>
    typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b;
  return [...rows].sort((a, b) => {
    if (a[key] === null || b[key] === null) return (a[key] === null) - (b[key] === null);
    return falling ? order(b[key], a[key]) : order(a[key], b[key]);
  });
}

function candidateRow(row, columns) {
  const scores = Object.entries({ loss: row.loss, ...row.metrics }).filter(([, value]) =>
    isNumber(value),
  );
  const facts = [
    ...scores.map(([name, value]) => `${name} ${score(value)}`),
    row.new_architecture && `adds ${row.new_architecture}`,
    row.standard_error > 0 &&
      `${score(row.difference, 2)} ± ${score(row.standard_error, 2)} behind the model`,
    counted(row.parameters, "parameter"),
    duration(row.seconds),
  ];
  const contents = html(
    "div",
    {},
    html("p", {}, html("code", {}, row.name)),
    html("p", {}, row.reason),
    note(facts.filter(Boolean).join(" · ")),
  );
  const detail = html("tr", { class: "detail" }, html("td", { colspan: columns.length }, contents));
  const toggle = ({ currentTarget }) => {
    if (detail.isConnected) detail.remove();
    else currentTarget.after(detail);
    currentTarget.setAttribute("aria-expanded", detail.isConnected);
  };
  return html(
    "tr",
    {
      class: `candidate ${row.outcome}`,
      tabindex: 0,
      click: toggle,
      keydown: (e) => e.key === "Enter" && toggle(e),
    },
    columns.map((column) => html("td", { class: column.class }, column.show(row))),
  );
}

function leaderboardCard() {
  const view = {
    ofEnsembles: true,
    key: "rank",
    falling: false,
    iteration: "",
    words: "",
    limit: FIRST_PAGE,
  };
  const table = html("table", { id: "candidates" });
  const foot = html("div", { class: "controls" });

  const matches = (row) =>
    (view.iteration === "" || row.iteration === Number(view.iteration)) &&
    `${row.name} ${row.architecture} ${row.outcome}`.toLowerCase().includes(view.words);

  function heading(column) {
    const current = column.key === view.key;
    const sort = () => {
      update({ key: column.key, falling: current ? !view.falling : Boolean(column.falling) });
      table.querySelector("th[aria-sort] button").focus();
    };
    const direction = view.falling ? "descending" : "ascending";
    const attributes = {
      class: column.class,
      "data-key": column.key,
      "aria-sort": current ? direction : null,
      click: sort,
    };
    return html("th", attributes, html("button", {}, column.title));
  }

  function update(changes) {
    Object.assign(view, changes);
    const columns = leaderboardColumns(view.ofEnsembles);
    const rows = sortRows(
      (view.ofEnsembles ? run.ensemble_list : run.subnetwork_list).filter(matches),
      view.key,
      view.falling,
    );
    const shown = rows.slice(0, view.limit);
    const left = rows.length - shown.length;
    const body = shown.map((row) => candidateRow(row, columns));
    replaceContents(table, tableParts(columns.map(heading), body));
    replaceContents(
      foot,
      left > 0 &&
        html(
          "button",
          { click: () => update({ limit: view.limit + NEXT_PAGE }) },
          `Show ${Math.min(left, NEXT_PAGE)} more`,
        ),
      note(
        `${whole(shown.length)} of ${whole(rows.length)}. Select a row to see why it won or lost.`,
        " = cannot be told apart from the model.",
      ),
    );
    kinds.forEach((button, i) =>
      button.setAttribute("aria-pressed", view.ofEnsembles === (i === 0)),
    );
  }

  const kinds = ["Ensembles", "Subnetworks"].map((words, i) =>
    html(
      "button",
      { click: () => update({ ofEnsembles: i === 0, key: "rank", falling: false }) },
      words,
    ),
  );
  const iterations = [
    ["", "All iterations"],
    ...run.history.map(({ iteration }) => [iteration, `Iteration ${iteration}`]),
  ];
  const filter = ({ target }) => update({ words: target.value.trim().toLowerCase() });
  const controls = html(
    "div",
    { class: "controls" },
    kinds,
    picker("Iteration", iterations, (iteration) => update({ iteration })),
    html("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", input: filter }),
  );
  update({});
  return card({ size: "wide" }, controls, html("div", { class: "scroll" }, table), foot);
}
