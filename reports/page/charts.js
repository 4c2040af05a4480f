const percent = (part, most) => `${most > 0 ? (100 * Math.max(part, 0)) / most : 0}%`;

// Each row has a label, a value, the text of its amount and, for a measured figure, its rounds.
function barChart(title, rows) {
  const most = Math.max(...rows.flatMap((row) => [row.value, ...(row.rounds ?? [])]));
  return el("figure", {}, el("figcaption", {}, title), el("div", { class: "bars" }, rows.map((row) => [
    el("span", { class: row.current ? "current" : null }, row.label),
    svg("svg", { "aria-hidden": true },
      svg("rect", { width: percent(row.value, most), height: "100%", rx: 2, class: row.current === false ? "bar other" : "bar" }),
      each(row.rounds, (value) => svg("circle", { cx: percent(value, most), cy: "50%", r: 3, class: "round" }))),
    el("span", { class: "amount" }, row.amount),
  ])));
}

function drawSplit(title, bars = []) {
  const total = sum(bars.map((bar) => bar.count));
  const queues = new Set(bars.filter((bar) => !bar.pools).map((bar) => bar.queue));
  return bars.length > 1 && total > 0 && barChart(title, bars.map((bar) => ({
    label: bar.pools ? `each of ${bar.pools} others, on average` : [bar.name, queues.size > 1 && el("small", {}, bar.queue ?? "no queue")],
    value: bar.count / (bar.pools ?? 1),
    amount: `${number(bar.count / (bar.pools ?? 1))} · ${number((100 * bar.count) / (bar.pools ?? 1) / total)}%`,
  })));
}

const spreadOf = (rounds) => `${number(Math.min(...rounds))} to ${number(Math.max(...rounds))}`;

const figureOf = (cell, name) => cell.figures?.find((figure) => figure.name === name && figure.number != null);

const labelOf = (cell) => [`${cell.target} ${cell.version}`, cell.guarantee && el("small", {}, cell.guarantee)];

function drawRounds(name, current, siblings) {
  return barChart(name, siblings.filter((cell) => figureOf(cell, name)).map((cell) => {
    const { number: value, rounds } = figureOf(cell, name);
    return { label: labelOf(cell), current: cell === current, value, rounds, amount: [number(value), rounds && el("small", {}, spreadOf(rounds))] };
  }));
}

const percentiles = [
  ["p50", "median", [DOT, "solid got"]],
  ["p99", "99th percentile", [DIAMOND, "solid sent"]],
  ["p999", "99.9th percentile", [UP, "solid odd"]],
  ["max", "slowest", ["M0-6V6", "open"]],
];

// Percentiles lie orders of magnitude apart, so the scale is logarithmic.
function drawLatency(name, current, siblings) {
  const rows = siblings
    .map((cell) => ({ cell, values: percentiles.map(([part]) => figureOf(cell, `${name}.${part}`)?.number) }))
    .filter(({ values }) => values.every((value) => value >= 0));
  if (rows.length === 0) return null;
  const logs = (values) => values.map((value) => Math.log10(Math.max(value, 0.001)));
  const low = Math.floor(Math.min(...rows.flatMap(({ values }) => logs(values))));
  const high = Math.max(low + 1, Math.ceil(Math.max(...rows.flatMap(({ values }) => logs(values)))));
  const x = (log) => percent(log - low, high - low);
  const decades = Array.from({ length: high - low + 1 }, (_, i) => low + i);
  return el("figure", { class: "latency" }, el("figcaption", {}, `${name}, in milliseconds`),
    el("div", { class: "bars" },
      rows.map(({ cell, values }) => [
        el("span", { class: cell === current ? "current" : null }, labelOf(cell)),
        svg("svg", { "aria-hidden": true },
          decades.map((decade) => line(x(decade), "-60%", x(decade), "160%", "rule")),
          line(x(logs(values)[0]), "50%", x(logs(values).at(-1)), "50%", "glyph"),
          logs(values).map((log, i) => svg("svg", { x: x(log), y: "50%" }, glyph(percentiles[i][2], 0, 0)))),
        el("span", { class: "amount" }, number(values[0]), el("small", {}, `p99 ${number(values[1])}`)),
      ]),
      el("span"), svg("svg", { "aria-hidden": true }, decades.map((decade) => text(x(decade), 13, "middle", number(10 ** decade))))),
    key(percentiles.map(([, words, shape]) => [words, shape])));
}

function drawFigures(cell, siblings, machine) {
  const figures = cell.figures ?? [];
  const latencies = figures.filter(({ name }) => name.endsWith(".p50")).map(({ name }) => name.slice(0, -".p50".length));
  const rounds = figures.find((figure) => figure.rounds)?.rounds.length;
  const barred = figures.filter(({ name, rounds }) => rounds && !latencies.some((latency) => name.startsWith(`${latency}.`)));
  return figures.length > 0 && section("Figures",
    latencies.map((name) => drawLatency(name, cell, siblings)),
    barred.map(({ name }) => drawRounds(name, cell, siblings)),
    table("figures", rounds ? ["figure", `median of ${counted(rounds, "round")}`, "spread"] : null,
      figures.map((figure) => [figure.name, figure.text ?? number(figure.number), rounds && figure.rounds && spreadOf(figure.rounds)])),
    cell.guarantee && aside("Guarantee in force: ", cell.guarantee),
    aside("Figures vary from run to run, and are never compared with an expectation.", machine && ` Measured on ${machine}.`));
}
