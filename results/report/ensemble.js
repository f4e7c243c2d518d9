// The ensemble: a drawing of its members, and their weights through the search.

const weightsByIteration = Map.groupBy(run.weights, (term) => term.iteration);
const finalTerms = weightsByIteration.get(run.history.at(-1)?.iteration) ?? [];

// The final members, and any earlier ones that they still read through a link.
const drawnMembers = (() => {
  const needed = new Set(finalTerms.map((term) => term.name));
  for (const member of [...run.members].reverse())
    if (needed.has(member.name)) for (const layer of member.layers ?? []) needed.add(layer.member);
  return run.members.filter((member) => needed.has(member.name));
})();

// Members that were dropped along the way get the colours that are left over.
const colouredNames = [
  ...new Set([...drawnMembers, ...run.members].map((member) => member.name)),
].slice(0, Math.max(drawnMembers.length, SERIES_COLOURS));
const memberColour = (name) =>
  colouredNames.includes(name) ? seriesColour(colouredNames.indexOf(name)) : FAINT;

const LAYERS_WITHOUT_WEIGHTS = [
  "numeric",
  "indicator",
  "link",
  "concat",
  "add",
  "activation",
  "dropout",
];

// A member with many weights is shown by their L1 norm.
const isScalar = (term) => Math.abs(Math.abs(term.weight) - term.norm) <= 1e-6 * term.norm;
const strength = (term) => (isScalar(term) ? term.weight : term.norm);
const weightText = (term) => `${isScalar(term) ? "×" : "‖w‖"} ${score(strength(term), 3)}`;

// Gives each of a member's layers a column, counted back from the logits, and a row within it.
function arrange(member) {
  const layers = (member.layers ?? []).filter((layer) => layer.width > 0);
  const nodes = new Map(layers.map((layer) => [layer.name, { ...layer, column: 0 }]));
  const inputsOf = (node) => (node.inputs ?? []).map((name) => nodes.get(name)).filter(Boolean);
  for (const node of [...nodes.values()].reverse())
    for (const input of inputsOf(node)) input.column = Math.max(input.column, node.column + 1);
  const columns = [...Map.groupBy(nodes.values(), (node) => node.column).values()];
  columns.sort((a, b) => b[0].column - a[0].column);
  for (const column of columns)
    column.forEach((node, i) => (node.row = i - (column.length - 1) / 2));
  const term = finalTerms.find(({ name }) => name === member.name);
  return { ...member, colour: memberColour(member.name), term, nodes, columns, inputsOf };
}

function memberRemarks({ name, fit, term }) {
  const { architecture, parameters } = subnetworks.get(name);
  const remarks = [architecture, `${compact(parameters)} parameters`];
  if (fit === "residual") remarks.push("fits the residual");
  if (!term) remarks.push("only read through links");
  return remarks.join(" · ");
}

const layerWord = (node) =>
  node.name === "logits" && node.type === "dense" ? "logits" : node.type;
const layerClass = (node) => (LAYERS_WITHOUT_WEIGHTS.includes(node.type) ? "layer plain" : "layer");

// ---- On a narrow screen: a list, whose layers wrap like words ----

function listMember(lane) {
  const box = (node) =>
    html(
      "div",
      { class: layerClass(node) },
      note(node.type === "link" ? `link: ${node.member}` : layerWord(node)),
      html("strong", {}, whole(node.width)),
    );
  return html(
    "div",
    { class: "member", style: coloured(lane.colour) },
    html(
      "div",
      { class: "heading" },
      html("h3", {}, lane.name),
      lane.term && html("strong", {}, weightText(lane.term)),
    ),
    note(memberRemarks(lane)),
    html(
      "div",
      { class: "flow" },
      lane.columns.map((column) => html("div", {}, column.map(box))),
    ),
  );
}

// ---- On a wide one: a lane per member, flowing into their sum ----

const NODE = { width: 86, height: 22, rowPitch: 26, leastPitch: 98 };
const LANE = { heading: 30, foot: 8, gap: 8, inset: 12 };
const MIXER_WIDTH = 170;
const NARROW = 640;

function edge([x1, y1], [x2, y2]) {
  const middle = (x1 + x2) / 2;
  return svg("path", {
    class: "edge",
    d: `M${x1},${y1}C${middle},${y1} ${middle},${y2} ${x2},${y2}`,
  });
}

const entry = (node) => [node.x - NODE.width / 2, node.y];
const exit = (node) => [node.x + NODE.width / 2, node.y];

function placeLanes(lanes, available) {
  const steps = (lane) => Math.max(1, lane.columns.length - 1);
  const ends = NODE.width + 2 * LANE.inset;
  const laneWidth = Math.max(
    available - MIXER_WIDTH,
    ends + largest(lanes.map(steps)) * NODE.leastPitch,
  );
  let top = 0;
  for (const lane of lanes) {
    const body = Math.max(1, largest(lane.columns.map((column) => column.length))) * NODE.rowPitch;
    lane.top = top;
    lane.height = LANE.heading + body + LANE.foot;
    lane.middle = top + LANE.heading + body / 2;
    for (const node of lane.nodes.values()) {
      node.x = laneWidth - ends / 2 - (node.column * (laneWidth - ends)) / steps(lane);
      node.y = lane.middle + node.row * NODE.rowPitch;
    }
    top += lane.height + LANE.gap;
  }
  return { laneWidth, height: top - LANE.gap };
}

function drawLayer(node) {
  const source = node.type === "link" ? ` to ${node.member}, ${node.layer}` : "";
  return svg(
    "g",
    { class: layerClass(node), style: node.member && coloured(memberColour(node.member)) },
    svg("title", {}, `${node.name}: ${node.type}${source}, ${whole(node.width)} wide`),
    svg("rect", {
      x: entry(node)[0],
      y: node.y - NODE.height / 2,
      width: NODE.width,
      height: NODE.height,
      rx: 6,
    }),
    svg(
      "text",
      { x: node.x, y: node.y + 4 },
      `${layerWord(node)} `,
      svg("tspan", { class: "strong" }, whole(node.width)),
    ),
  );
}

function drawLane(lane) {
  const nodes = [...lane.nodes.values()];
  return svg(
    "g",
    { style: coloured(lane.colour) },
    svg(
      "text",
      { x: LANE.inset, y: lane.top + 21 },
      svg("tspan", { class: "strong" }, lane.name),
      svg("tspan", { dx: 10 }, memberRemarks(lane)),
    ),
    nodes.map((node) => lane.inputsOf(node).map((input) => edge(exit(input), entry(node)))),
    nodes.map(drawLayer),
  );
}

function drawLinks(lanes) {
  return lanes
    .flatMap((lane) => [...lane.nodes.values()])
    .filter((node) => node.type === "link")
    .map((link) => {
      const source = lanes.find((lane) => lane.name === link.member);
      const last = source?.nodes.get("logits")?.inputs[0] ?? "logits";
      const name = link.layer === "last_layer" ? last : link.layer;
      const from = source?.nodes.get(name);
      if (!from) return null;
      const [x, y] = entry(link);
      const d = `M${from.x},${from.y}C${from.x},${(from.y + y) / 2} ${x - 70},${y} ${x},${y}`;
      return svg("path", { class: "line dashed", style: coloured(source.colour), d });
    });
}

function drawEnsemble(available) {
  const lanes = drawnMembers.map(arrange);
  if (available < NARROW) return lanes.map(listMember);
  const { laneWidth, height } = placeLanes(lanes, available);
  const heaviest = largest(finalTerms.map((term) => term.norm)) || 1;
  const mixer = [laneWidth + MIXER_WIDTH - 30, (lanes[0].middle + lanes.at(-1).middle) / 2];
  const flows = lanes.map((lane) => {
    const { term } = lane;
    if (!term) return null;
    const start = [laneWidth - LANE.inset, lane.middle];
    const bend = [laneWidth + 58, lane.middle];
    const handles = `${mixer[0] - 30},${lane.middle} ${bend[0] + 30},${mixer[1]}`;
    const d = `M${start}L${bend}C${handles} ${mixer}`;
    const thickness = 1 + (9 * term.norm) / heaviest;
    return [
      svg("path", { class: "edge", d, style: coloured(lane.colour), "stroke-width": thickness }),
      svg(
        "text",
        { class: "strong", x: laneWidth + 6, y: lane.middle - thickness / 2 - 6 },
        weightText(term),
      ),
    ];
  });
  return svg(
    "svg",
    {
      width: laneWidth + MIXER_WIDTH,
      height,
      role: "img",
      "aria-label": "The members of the ensemble, and their layers",
    },
    lanes.map((lane) =>
      svg("rect", { class: "lane", y: lane.top, width: laneWidth, height: lane.height, rx: 10 }),
    ),
    flows,
    drawLinks(lanes),
    lanes.map(drawLane),
    svg(
      "g",
      { class: "layer" },
      svg("circle", { cx: mixer[0], cy: mixer[1], r: 20 }),
      svg("text", { class: "sum", x: mixer[0], y: mixer[1] + 6 }, "Σ"),
    ),
  );
}

function thinningText() {
  const { folds, member_list: kept = [] } = run.summary ?? {};
  if (!(sum(kept.map((member) => member.folds)) < folds * finalTerms.length)) return "";
  const words = (m) => `${score(m.weight, 2)} × ${m.name} (${counted(m.folds, "fold")})`;
  return ` To predict faster, the model file is thinned to ${kept.map(words).join(", ")}.`;
}

function ensembleCard() {
  const caption =
    "Each box is a layer, with its width. The members' logits are weighted and summed." +
    thinningText();
  const drawing =
    drawnMembers.length > 0
      ? responsive(drawEnsemble, { class: "scroll" })
      : note("It has no members, and predicts a constant.");
  return card({ title: run.winner, caption, size: "wide" }, drawing);
}

function derivedCard() {
  const rows = drawnMembers.flatMap((member) =>
    (member.layers ?? [])
      .flatMap((layer) => layer.derived ?? [])
      .map((column) => ({ ...column, member: member.name })),
  );
  const columns = [
    { title: "Column", value: (row) => row.name, class: "prose" },
    { title: "Member", value: (row) => row.member },
    { title: "Folds", value: (row) => whole(row.folds), class: "number" },
  ];
  const caption = "Each fold chooses its own. One that few folds chose may be chance.";
  rows.sort((a, b) => b.folds - a.folds);
  return (
    rows.length > 0 &&
    card({ title: "Derived columns", caption, size: "wide" }, plainTable(columns, rows))
  );
}

function weightsCard() {
  const halfWidth = Math.min(0.38, 0.1 * run.history.length);
  const marks = [...weightsByIteration].flatMap(([iteration, terms]) => {
    const stacks = { above: 0, below: 0 };
    return terms.map((term) => {
      const side = strength(term) < 0 ? "below" : "above";
      const span = [stacks[side], (stacks[side] += strength(term))];
      const tip = `${term.name}\n${weightText(term)} in iteration ${iteration}`;
      return bar(
        [iteration - halfWidth, iteration + halfWidth],
        span,
        memberColour(term.name),
        tip,
      );
    });
  });
  const keys = colouredNames.slice(0, SERIES_COLOURS).map((name) => [name, memberColour(name)]);
  if (colouredNames.length < run.members.length) keys.push(["others since dropped", FAINT]);
  const x = { label: "iteration", integer: true, range: [-0.5, run.history.length - 0.5], pad: 0 };
  const y = { label: run.weights.every(isScalar) ? "weight" : "L1 norm of the weights", pad: 0 };
  return card(
    { title: "Mixture weights", caption: "How each iteration's winner weighs its members." },
    chart({ x, y, marks, keys }),
  );
}
