// Charts in SVG. They are drawn again whenever their width changes, so text keeps its size.

const tooltip = html("div", { class: "tooltip", hidden: "" });

function showTooltip(text, x, y) {
  tooltip.textContent = text;
  tooltip.hidden = false;
  const room = document.documentElement.clientWidth - tooltip.offsetWidth - 6;
  tooltip.style.left = `${scrollX + Math.max(6, Math.min(room, x - tooltip.offsetWidth / 2))}px`;
  tooltip.style.top = `${scrollY + y - tooltip.offsetHeight - 12}px`;
}

function responsive(draw, attributes = {}) {
  const holder = html("div", attributes);
  let drawnWidth = 0;
  const redraw = () => {
    if (holder.clientWidth === drawnWidth || holder.clientWidth === 0) return;
    drawnWidth = holder.clientWidth;
    replaceContents(holder, draw(drawnWidth));
  };
  // Drawing changes the holder's height, which must not happen while it is being observed.
  new ResizeObserver(() => setTimeout(redraw)).observe(holder);
  return holder;
}

// ---- Axes ----

function linearTicks(low, high, count, integer) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.75);
  const step = integer ? Math.max(1, round) : round;
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step + 1e-9) - first + 1 },
    (_, i) => (first + i) * step,
  );
}

function logTicks(low, high, count) {
  const powers = linearTicks(
    Math.floor(Math.log10(low)),
    Math.ceil(Math.log10(high)),
    2 * count,
    true,
  );
  const within = (factors) =>
    powers.flatMap((p) => factors.map((f) => f * 10 ** p)).filter((t) => t >= low && t <= high);
  return (
    [
      [1, 2, 3, 5, 7],
      [1, 2, 5],
      [1, 3],
    ]
      .map(within)
      .find((t) => t.length <= count + 2) ?? within([1])
  );
}

function tickText(value) {
  const tidy = Number(value.toPrecision(10));
  const size = Math.abs(tidy);
  if (size >= 1e4 && Number(tidy.toPrecision(3)) === tidy && size < 1e15) return compact(tidy);
  return size > 0 && (size < 1e-4 || size >= 1e15) ? tidy.toExponential() : String(tidy);
}

// An axis is {label, range, integer, log, pad}. `log` applies only where the values span widely.
function measureAxis(axis, values, tickCount) {
  const [least, most] = axis.range ?? [smallest(values), largest(values)];
  const log = axis.log && least > 0 && most / least > 8;
  const [warp, unwarp] = log ? [Math.log, Math.exp] : [(v) => v, (v) => v];
  const span = warp(most) - warp(least);
  const flat = span <= Math.abs(most) * 1e-9;
  const margin = flat
    ? axis.integer
      ? 0.5
      : Math.abs(most) * 0.1 || 1
    : span * (axis.pad ?? 0.06);
  const [low, high] = [warp(least) - margin, warp(most) + margin];
  return {
    label: log ? `${axis.label} (log scale)` : axis.label,
    share: (value) => (warp(value) - low) / (high - low),
    ticks: (log ? logTicks : linearTicks)(unwarp(low), unwarp(high), tickCount, axis.integer),
  };
}

// ---- Marks ----

// Each has `points`, as [x, y, tooltip], which the axes make room for, and draws itself given the
// function that turns a point into pixels.

const pathThrough = (pixels) =>
  `M${pixels.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L")}`;

function mark(points, colour, shapes) {
  const known = points.filter(([x, y]) => isNumber(x) && isNumber(y));
  const draw = (place) =>
    known.length > 0 && svg("g", { style: coloured(colour) }, shapes(known.map(place), place));
  return { points: known, draw };
}

const line = (points, colour, look = "") =>
  mark(points, colour, (pixels) => svg("path", { class: `line ${look}`, d: pathThrough(pixels) }));

const area = (outline, colour) =>
  mark(outline, colour, (pixels) => svg("path", { class: "area", d: `${pathThrough(pixels)}Z` }));

const dots = (points, colour, radius = 4, look = "") =>
  mark(points, colour, (pixels) =>
    pixels.map(([cx, cy]) => svg("circle", { class: `dot ${look}`, cx, cy, r: radius })),
  );

function bar([left, right], [bottom, top], colour, tip) {
  const corners = [
    [left, bottom],
    [left, top],
    [right, top],
    [right, bottom],
  ];
  return mark([...corners, [(left + right) / 2, (bottom + top) / 2, tip]], colour, (_, place) =>
    svg("path", { class: "bar", d: `${pathThrough(corners.map(place))}Z` }),
  );
}

// ---- The chart ----

function followPointer(picture, points, place) {
  const REACH = 48;
  const targets = points.filter((point) => point[2]).map((point) => [...place(point), point[2]]);
  const halo = picture.appendChild(svg("circle", { class: "halo", r: 0 }));
  const hide = () => {
    halo.setAttribute("r", 0);
    tooltip.hidden = true;
  };
  const follow = (event) => {
    const { left, top } = picture.getBoundingClientRect();
    const distances = targets.map(([x, y]) =>
      Math.hypot(left + x - event.clientX, top + y - event.clientY),
    );
    const least = smallest(distances);
    if (least > REACH) return hide();
    const [cx, cy, text] = targets[distances.indexOf(least)];
    fill(halo, { cx, cy, r: 6 }, []);
    showTooltip(text, left + cx, top + cy);
  };
  fill(picture, { pointermove: follow, click: follow, mouseleave: hide }, []);
}

function drawChart({ x, y, marks, height = 250 }, points, width) {
  const across = measureAxis(
    x,
    points.map((p) => p[0]),
    Math.max(3, Math.floor(width / 90)),
  );
  const up = measureAxis(
    y,
    points.map((p) => p[1]),
    5,
  );
  const left = 10 + 6.5 * Math.max(2, largest(up.ticks.map((tick) => tickText(tick).length)));
  const [right, top, bottom] = [width - 10, 24, height - 38];
  const xOf = (value) => left + across.share(value) * (right - left);
  const yOf = (value) => bottom - up.share(value) * (bottom - top);
  const place = (point) => [xOf(point[0]), yOf(point[1])];
  const label = (text, atX, atY, anchor) =>
    svg("text", { x: atX, y: atY, "text-anchor": anchor }, text);

  const picture = svg(
    "svg",
    { width, height, role: "img", "aria-label": `${y.label} against ${x.label}` },
    up.ticks.map((tick) => [
      svg("path", { class: "grid", d: `M${left},${yOf(tick)}H${right}` }),
      label(tickText(tick), left - 7, yOf(tick) + 4, "end"),
    ]),
    svg("path", { class: "grid", d: `M${left},${bottom}H${right}` }),
    across.ticks.map((tick) => label(tickText(tick), xOf(tick), bottom + 16, "middle")),
    label(up.label, 0, 10, "start"),
    label(across.label, (left + right) / 2, height - 4, "middle"),
    marks.map((each) => each.draw(place)),
  );
  followPointer(picture, points, place);
  return picture;
}

// `keys` is the legend, as [words, colour].
function chart(plan) {
  const points = plan.marks.flatMap((each) => each.points);
  if (points.length === 0) return note("Nothing to draw yet.");
  const keys = plan.keys?.map(([words, colour]) =>
    html("span", {}, html("i", { style: coloured(colour) }), words),
  );
  return [
    responsive((width) => drawChart(plan, points, width)),
    keys && html("div", { class: "legend" }, keys),
  ];
}
