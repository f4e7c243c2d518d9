// The ensemble: a drawing of its members, and their weights through the search.

const everMembers = new Map(
  run.members.map((member, i) => [member.name, { ...member, colour: seriesColour(i) }]),
);
const weightsByIteration = groupBy(run.weights, (term) => term.iteration);
const finalTerms = weightsByIteration.get(run.history.at(-1)?.iteration) ?? [];
const memberColour = (name) => everMembers.get(name)?.colour ?? FAINT;

// A member with many weights is shown by their L1 norm.
const isScalar = (term) => Math.abs(Math.abs(term.weight) - term.norm) <= 1e-6 * term.norm;
const strength = (term) => (isScalar(term) ? term.weight : term.norm);
const weightText = (term) => `${isScalar(term) ? "×" : "‖w‖"} ${score(strength(term), 3)}`;

// The final members, and any earlier ones that they still read through a link.
function drawnMembers() {
  const needed = new Set(finalTerms.map((term) => term.name));
  for (const member of [...everMembers.values()].reverse())
    if (needed.has(member.name)) for (const layer of member.layers ?? []) needed.add(layer.member);
  return [...everMembers.values()].filter((member) => needed.has(member.name));
}

// Gives each layer a column, counted back from the logits, and a row within that column.
function arrangeLayers(layers) {
  const nodes = new Map(layers.map((layer) => [layer.name, { ...layer, column: 0 }]));
  for (const node of [...nodes.values()].reverse())
    for (const input of (node.inputs ?? []).map((name) => nodes.get(name)))
      if (input) input.column = Math.max(input.column, node.column + 1);
  const columns = [...groupBy(nodes.values(), (node) => node.column).values()];
  for (const column of columns)
    column.forEach((node, i) => (node.row = i - (column.length - 1) / 2));
  return {
    nodes,
    depth: columns.length,
    breadth: Math.max(1, largest(columns.map((column) => column.length))),
  };
}

const NODE = { width: 70, height: 34, rowPitch: 40, leastPitch: 86, mostPitch: 150 };
const LANE = { heading: 32, foot: 6, gap: 8, inset: 12, leastWidth: 420 };
const MIXER_WIDTH = 170;
const LAYERS_WITHOUT_WEIGHTS = [
  "numeric",
  "indicator",
  "link",
  "concat",
  "add",
  "activation",
  "dropout",
];

function curve([x1, y1], [x2, y2], attributes) {
  const bend = Math.max(12, Math.abs(x2 - x1) / 2);
  return svg("path", {
    class: "edge",
    d: `M${x1},${y1}C${x1 + bend},${y1} ${x2 - bend},${y2} ${x2},${y2}`,
    ...attributes,
  });
}

const entry = (node) => [node.x - NODE.width / 2, node.y];
const exit = (node) => [node.x + NODE.width / 2, node.y];

function placeLanes(available) {
  const lanes = drawnMembers().map((member) => ({
    ...member,
    ...arrangeLayers((member.layers ?? []).filter((layer) => layer.width > 0)),
  }));
  const steps = Math.max(1, largest(lanes.map((lane) => lane.depth)) - 1);
  const ends = NODE.width + 2 * LANE.inset;
  const laneWidth = Math.max(
    available - MIXER_WIDTH,
    ends + steps * NODE.leastPitch,
    LANE.leastWidth,
  );
  const pitch = Math.min(NODE.mostPitch, (laneWidth - ends) / steps);
  let top = 0;
  for (const lane of lanes) {
    const body = lane.breadth * NODE.rowPitch;
    Object.assign(lane, {
      top,
      height: LANE.heading + body + LANE.foot,
      middle: top + LANE.heading + body / 2,
    });
    for (const node of lane.nodes.values())
      Object.assign(node, {
        x: laneWidth - ends / 2 - node.column * pitch,
        y: lane.middle + node.row * NODE.rowPitch,
      });
    top += lane.height + LANE.gap;
  }
  return { lanes, laneWidth, height: top - LANE.gap };
}

function drawLayer(node) {
  const source = node.type === "link" ? ` to ${node.member}, ${node.layer}` : "";
  return svg(
    "g",
    { class: LAYERS_WITHOUT_WEIGHTS.includes(node.type) ? "layer plain" : "layer" },
    svg("title", {}, `${node.name}: ${node.type}${source}, ${whole(node.width)} wide`),
    svg("rect", {
      x: entry(node)[0],
      y: node.y - NODE.height / 2,
      width: NODE.width,
      height: NODE.height,
      rx: 7,
    }),
    svg("text", { x: node.x, y: node.y - 3 }, node.name === "logits" ? "logits" : node.type),
    svg("text", { x: node.x, y: node.y + 11, class: "strong" }, whole(node.width)),
  );
}

function drawLane(lane, term) {
  const { architecture, parameters } = subnetworks.get(lane.name);
  const remarks = [architecture, `${compact(parameters)} parameters`];
  if (lane.fit === "residual") remarks.push("fits the residual");
  if (!term) remarks.push("only read through links");
  const nodes = [...lane.nodes.values()];
  const inputsOf = (node) =>
    (node.inputs ?? []).map((name) => lane.nodes.get(name)).filter(Boolean);
  return svg(
    "g",
    { style: coloured(lane.colour) },
    svg(
      "text",
      { x: LANE.inset, y: lane.top + 21 },
      svg("tspan", { class: "strong" }, lane.name),
      svg("tspan", { dx: 10 }, remarks.join(" · ")),
    ),
    nodes.map((node) => inputsOf(node).map((input) => curve(exit(input), entry(node)))),
    nodes.map(drawLayer),
  );
}

function drawLinks(lanes) {
  return lanes
    .flatMap((lane) => [...lane.nodes.values()])
    .filter((node) => node.type === "link")
    .map((link) => {
      const source = lanes.find((lane) => lane.name === link.member);
      const name =
        link.layer === "last_layer" ? source?.nodes.get("logits")?.inputs[0] : link.layer;
      const from = source?.nodes.get(name);
      if (!from) return null;
      const [y1, y2] = [from.y + NODE.height / 2, link.y - NODE.height / 2];
      const d = `M${from.x},${y1}C${from.x},${(y1 + y2) / 2} ${link.x},${(y1 + y2) / 2} ${link.x},${y2}`;
      return svg("path", { class: "line dashed link", style: coloured(source.colour), d });
    });
}

function drawEnsemble(available) {
  const { lanes, laneWidth, height } = placeLanes(available);
  const termOf = (lane) => finalTerms.find((term) => term.name === lane.name);
  const heaviest = largest(finalTerms.map((term) => term.norm)) || 1;
  const mixer = [laneWidth + MIXER_WIDTH - 30, (lanes[0].middle + lanes.at(-1).middle) / 2];
  const flows = lanes.filter(termOf).map((lane) => {
    const term = termOf(lane);
    const start = [laneWidth - LANE.inset, lane.middle];
    const bend = [laneWidth + 58, lane.middle];
    const d = `M${start}L${bend}C${mixer[0] - 30},${lane.middle} ${bend[0] + 30},${mixer[1]} ${mixer}`;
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
    lanes.map((lane) => drawLane(lane, termOf(lane))),
    svg(
      "g",
      { class: "layer" },
      svg("circle", { cx: mixer[0], cy: mixer[1], r: 20 }),
      svg("text", { class: "sum", x: mixer[0], y: mixer[1] + 6 }, "Σ"),
    ),
  );
}

function ensembleCard() {
  const caption =
    "Each box is a layer and its width. The members' logits are weighted and summed; dashes are links to earlier members.";
  const drawing =
    drawnMembers().length > 0
      ? responsive(drawEnsemble, { class: "scroll" })
      : note("It has no members, and predicts a constant.");
  return card({ title: run.winner, caption, size: "wide" }, drawing);
}

function weightsCard() {
  const MOST_KEYS = 10;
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
  const keys = [...everMembers.values()]
    .slice(0, MOST_KEYS)
    .map((member) => [member.name, member.colour]);
  const x = { label: "iteration", integer: true, range: [-0.5, run.history.length - 0.5], pad: 0 };
  const y = { label: run.weights.every(isScalar) ? "weight" : "L1 norm of the weights", pad: 0 };
  return card(
    { title: "Mixture weights", caption: "How each iteration's winner weighs its members." },
    chart({ x, y, marks, keys }),
  );
}
