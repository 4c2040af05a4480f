// Narrows the page to a name, and draws the diagrams of each variant that is open. It follows the report's own script,
// whose helpers it uses.

const letterWidth = 7.25; // of the monospace font at 12px
const longestName = 44;
const mostDrawn = 500; // boxes in one part; the layout takes seconds beyond that, and nobody could read it
const mostApart = 12; // boxes that a search takes out of those that are like them

const shortened = (name) => (name.length > longestName ? `${name.slice(0, 20)}…${name.slice(20 - longestName + 1)}` : name);

function linesOf(box) {
  const type = box.shape === "exchange" && box.type !== "stream" ? `${box.type} exchange` : shortened(box.type);
  return {
    top: shortened(box.name),
    type: (box.names.length > 1 ? `and ${box.names.length - 1} like it · ` : "") + type,
    flags: (box.findings ?? []).map((kind) => ` · ${kind}`).join(""),
  };
}

const matches = (name, query) => name.toLowerCase().includes(query.toLowerCase());

// Some boxes, with all that follows them and what leads straight to them.
function around(found, arrows) {
  const near = new Set(found), onward = Map.groupBy(arrows, (arrow) => arrow.from);
  for (const i of near) each(onward.get(i), ({ to }) => near.add(to));
  for (const { from, to } of arrows) if (found.has(to)) near.add(from);
  return near;
}

// The boxes that bear on a search, with one box for those that are wired alike.
function viewOfDiagram({ boxes, arrows }, query) {
  const named = (test) => boxes.flatMap((box, i) => (query && box.shape !== "lost" && test(box.name) ? [i] : []));
  const exact = named((name) => name === query), found = new Set(exact.length > 0 ? exact : named((name) => matches(name, query)));
  const near = query && around(found, arrows ?? []), drawn = new Map(), places = new Map();
  boxes.forEach((box, i) => {
    if (near && !near.has(i)) return;
    const apart = found.has(i) ? found.size <= mostApart : near && near.size <= 2 * mostApart;
    const key = apart ? `box ${i}` : `${box.like} ${found.has(i)}`;
    if (!drawn.has(key)) drawn.set(key, { ...box, names: [], found: found.has(i), place: drawn.size });
    drawn.get(key).names.push(box.name);
    places.set(i, drawn.get(key).place);
  });
  const between = (arrows ?? []).filter(({ from, to }) => places.has(from) && places.has(to))
    .map((arrow) => ({ ...arrow, from: places.get(arrow.from), to: places.get(arrow.to) }));
  return { boxes: [...drawn.values()], arrows: [...new Map(between.map((arrow) => [JSON.stringify(arrow), arrow])).values()] };
}

// Boxes that no arrow joins are laid out apart, those with a problem first, and then the largest.
function partsOf({ boxes, arrows }) {
  const whole = new dagre.graphlib.Graph({ multigraph: true });
  boxes.forEach((_, i) => whole.setNode(`${i}`));
  each(arrows, ({ from, to }) => whole.setEdge(`${from}`, `${to}`));
  const troubled = (part) => [...part].some((i) => boxes[i].tone);
  return dagre.graphlib.alg.components(whole).map((part) => new Set(part.map(Number))).sort((a, b) => troubled(b) - troubled(a) || b.size - a.size);
}

function layOut(diagram, part) {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ rankdir: "LR", align: "UL", nodesep: 12, edgesep: 7, ranksep: 64, marginx: 4, marginy: 4 });
  for (const i of [...part].sort((a, b) => a - b)) {
    const box = diagram.boxes[i], lines = linesOf(box);
    const width = Math.max(lines.top.length, 0.875 * (lines.type + lines.flags).length) * letterWidth + 22;
    graph.setNode(`${i}`, { box, lines, width, height: 40 });
  }
  each(diagram.arrows, (arrow, i) => {
    if (part.has(arrow.from)) {
      graph.setEdge(`${arrow.from}`, `${arrow.to}`, { arrow, width: arrow.label.length * 7, height: arrow.label ? 12 : 0, labelpos: "c" }, `${i}`);
    }
  });
  dagre.layout(graph);
  return graph;
}

// An arrow leaves and enters at the sides of its boxes, and runs level through each point that the layout gave it.
function drawArrow(graph, edge) {
  const { arrow, points, x, y } = graph.edge(edge), from = graph.node(edge.v), to = graph.node(edge.w);
  const way = to.x >= from.x ? 1 : -1, shift = arrow.kind === "retry" ? 10 : 0;
  const side = (node, sign) => ({ x: node.x + (sign * node.width) / 2, y: node.y + shift });
  const stops = edge.v === edge.w ? points : [side(from, way), ...points.slice(1, -1), side(to, -way)];
  const end = stops.at(-1), tip = edge.v === edge.w ? -1 : way;
  const path = stops.map((at, i) => {
    const before = stops[i - 1];
    return before ? `C${(before.x + at.x) / 2},${before.y} ${(before.x + at.x) / 2},${at.y} ${at.x},${at.y}` : `M${at.x},${at.y}`;
  });
  return svg("g", { class: `arrow ${arrow.kind}`, "data-from": edge.v, "data-to": edge.w },
    svg("path", { d: path.join(" ") }),
    svg("polygon", { points: `${end.x},${end.y} ${end.x - 8 * tip},${end.y - 3.5} ${end.x - 8 * tip},${end.y + 3.5}` }),
    arrow.label && svg("text", { x, y: y + 4 }, arrow.label));
}

function drawBox(graph, id) {
  const { box, lines, x, y, width, height } = graph.node(id), left = x - width / 2, top = y - height / 2;
  const node = svg("g", { class: `box ${box.shape} ${box.tone} ${box.found ? "sought" : ""}`, tabindex: 0, role: "button" },
    svg("title", {}, box.names.join("\n")),
    svg("rect", { x: left, y: top, width, height, rx: box.shape === "queue" ? 3 : 13 }),
    svg("text", { x: left + 11, y: top + 17 }, lines.top),
    svg("text", { x: left + 11, y: top + 32, class: "under" }, lines.type, svg("tspan", { class: "flag" }, lines.flags)));
  const pick = () => {
    if (box.shape === "lost") return;
    seek(box.name);
    seeker.scrollIntoView();
  };
  node.addEventListener("click", pick);
  node.addEventListener("keydown", (event) => event.key === "Enter" && pick());
  for (const event of ["pointerenter", "focus"]) {
    node.addEventListener(event, () => {
      for (const arrow of all(".arrow", node.parentNode)) arrow.classList.toggle("near", arrow.dataset.from === id || arrow.dataset.to === id);
    });
  }
  return node;
}

function drawPart(diagram, part) {
  if (part.size > mostDrawn) return aside(`${part.size} boxes that are joined, and not wired alike, are too many to draw. Search for a name to see its part.`);
  const graph = layOut(diagram, part), { width, height } = graph.graph();
  const picture = svg("svg", { width, height, viewBox: `0 0 ${width} ${height}` },
    graph.edges().map((edge) => drawArrow(graph, edge)), graph.nodes().map((id) => drawBox(graph, id)));
  picture.style.minWidth = `${0.8 * width}px`; // it shrinks to fit while it can be read, and then scrolls
  return el("div", { class: "part" }, picture);
}

// A part that is wider than the screen begins at its first problem, or at what was sought.
function scrollToTrouble(part) {
  const box = part.querySelector(".box.sought") ?? part.querySelector(".box.bad, .box.warn");
  if (box) part.scrollLeft = box.getBoundingClientRect().left - part.getBoundingClientRect().left - 24;
}

const seeker = document.getElementById("seek");
const diagrams = new Map(all(".topology .diagram").map((figure) => [figure, { whole: JSON.parse(figure.querySelector("script").textContent) }]));

function drawDiagrams() {
  const query = seeker.value.trim();
  for (const [figure, state] of diagrams) {
    if (!figure.closest(".variant").open || state.query === query) continue;
    state.query = query;
    const view = viewOfDiagram(state.whole, query);
    figure.hidden = view.boxes.length === 0;
    replace(figure.querySelector(".parts"), partsOf(view).map((part) => drawPart(view, part)));
    all(".part", figure).forEach(scrollToTrouble);
  }
}

function narrowToName() {
  const query = seeker.value.trim(), root = document.querySelector("main");
  const names = all(".topology [data-name]");
  const exact = names.some((node) => node.dataset.name === query);
  const wanted = (node) => !query || (exact ? node.dataset.name === query : matches(node.dataset.name, query));
  root.classList.toggle("seeking", query !== "");
  for (const node of names) node.hidden = !wanted(node);
  for (const item of all(".topology .item")) item.hidden = query !== "" && !all("[data-name]", item).some(wanted);
  for (const details of all(".topology .unfolds")) {
    details.dataset.was ??= details.open;
    details.open = query !== "" || details.dataset.was === "true";
  }
  document.getElementById("none-sought").hidden = !query || names.some(wanted) || [...diagrams.values()].some(({ whole }) => whole.boxes.some((box) => matches(box.name, query)));
  drawDiagrams();
}

function seek(name) {
  seeker.value = name;
  choose((choices) => (name ? choices.set("name", name) : choices.delete("name")));
  narrowToName();
}

seeker.value = readAddress().choices.get("name") ?? "";
seeker.addEventListener("input", () => seek(seeker.value));
for (const variant of all(".topology .variant")) variant.addEventListener("toggle", drawDiagrams);
addEventListener("beforeprint", drawDiagrams); // the page has just opened every variant
narrowToName();
