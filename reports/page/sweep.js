// A matrix scenario gets a plot of each fact or figure that is a number, against its first parameter with
// several values. Values stand evenly apart, as they are often powers of ten, or no numbers at all.

const numeric = (observed) => (/^-?[\d.]+$/.test(observed) ? Number(observed) : undefined);

const numbersOf = (cell) => new Map([
  ...each(cell.facts, (fact) => [fact.name.replaceAll("_", " "), numeric(fact.observed)]),
  ...each(cell.figures, (figure) => [figure.says + (figure.unit ? `, ${figure.unit}` : ""), figure.number]),
].filter(([name, value]) => value !== undefined && name !== "refusal code"));

const MARKERS = [DOT, DIAMOND, UP, SQUARE, "M0 4.5L4.5-4H-4.5Z"];

const markerOf = (i) => [MARKERS[i % MARKERS.length], `solid series-${i % 6}`];

function drawSweepPlot(name, parameter, values, series) {
  const points = series.map((cells) => cells.map((cell) => [cell.parameters[parameter], numbersOf(cell).get(name)]).filter(([, y]) => y !== undefined));
  const low = Math.min(0, ...points.flat().map(([, y]) => y));
  const high = Math.max(low + 1, ...points.flat().map(([, y]) => y));
  // Lines that coincide stand a little apart, so that each is seen.
  const x = (value, i) => 50 + (240 * (values.indexOf(value) + 0.5)) / values.length + (i - (series.length - 1) / 2) * Math.min(8, 40 / series.length);
  const y = (value) => 110 - (100 * (value - low)) / (high - low);
  return el("figure", {}, el("figcaption", {}, name), svg("svg", { viewBox: "0 0 300 145", role: "img", "aria-label": `${name} against ${parameter}` },
    [low, (low + high) / 2, high].map((level) => [line(50, y(level), 290, y(level), "rule"), text(44, y(level) + 4, "end", number(level))]),
    values.filter((_, i) => i % Math.ceil(values.length / 7) === 0).map((value) => text(x(value, (series.length - 1) / 2), 126, "middle", value)),
    text(170, 142, "middle", parameter),
    points.map((some, i) => [
      svg("polyline", { points: some.map(([value, level]) => `${x(value, i)},${y(level)}`).join(" "), class: `glyph open series-${i % 6}` }),
      some.map(([value, level]) => glyph(markerOf(i), x(value, i), y(level), `${parameter} ${value}: ${number(level)}`)),
    ])));
}

function drawSweeps(view) {
  for (const block of all("[data-sweep]")) {
    const rows = view.scenarios.filter((scenario) => scenario.sweep?.id === block.dataset.sweep);
    block.hidden = rows.length === 0;
    if (block.hidden) continue;
    const cells = rows.flatMap(view.cells).filter((cell) => cell.status === "observed");
    const valuesOf = (name) => [...new Set(cells.map((cell) => cell.parameters?.[name]))];
    const [parameter, ...others] = (rows[0].sweep.parameters ?? []).filter((name) => valuesOf(name).length > 1);
    const several = (cell) => brokerOf(cell.target).versions.length > 1;
    const series = Map.groupBy(parameter ? cells : [], (cell) =>
      [several(cell) ? nameOf(cell) : cell.target, ...others.map((name) => `${name} ${cell.parameters[name]}`)].join(", "));
    const names = new Set([...series.values()].flat().flatMap((cell) => [...numbersOf(cell).keys()]));
    const values = valuesOf(parameter);
    if (values.every((value) => numeric(value) !== undefined)) values.sort((a, b) => a - b);
    const inOrder = (some) => some.toSorted((a, b) => values.indexOf(a.parameters[parameter]) - values.indexOf(b.parameters[parameter]));
    replace(block.querySelector(".plots"),
      el("div", { class: "charts" }, [...names].map((name) => drawSweepPlot(name, parameter, values, [...series.values()].map(inOrder)))),
      names.size > 0 && key([...series.keys()].map((label, i) => [label, markerOf(i)])));
  }
}
