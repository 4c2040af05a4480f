// The scripts of this folder are joined into one module, in the order that the renderer lists them.
// Text from a report only ever becomes text nodes and attribute values.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// A list or an object that is empty is left out of the page's data.
const each = (items, draw) => (items ?? []).map(draw);

const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const number = (n) => (Math.abs(n) >= 100 ? whole : rough).format(n);
const duration = (ms) => (ms >= 1000 ? `${number(ms / 1000)} s` : `${number(ms)} ms`);
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

function section(title, ...children) {
  const node = el("section", {}, el("h3", {}, title), children);
  return node.children.length > 1 && node;
}

function table(kind, headings, rows) {
  const line = ([first, ...rest]) => el("tr", {}, el("th", { scope: "row" }, first), rest.map((value) => el("td", {}, value)));
  return rows.length > 0 && el("table", { class: `list ${kind}` },
    headings && el("thead", {}, el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text)))),
    el("tbody", {}, rows.map(line)));
}

const list = (items, kind) => items.length > 0 && el("ul", { class: kind }, items.map((item) => el("li", {}, item)));

const aside = (...text) => el("p", { class: "quiet" }, text);

const data = JSON.parse(document.getElementById("data").textContent);

const cellsOf = (scenario) => scenario.cells.map((i) => data.cells[i]);

const brokerOf = (target) => data.brokers.find((broker) => broker.targets.includes(target));

const nameOf = (cell) => `${cell.target} ${cell.version}`;

const badges = (cell) => each(cell.badges, ({ text: words, tone }) => [el("span", { class: `badge ${tone}` }, words), " "]);

const linkTo = (cell, ...words) => el("a", { href: `#${cell.anchor}` }, words);

const onPhone = () => matchMedia("screen and (max-width: 52rem)").matches;

// Lists a few items, and folds the rest.
const folding = (items, few) => [
  el("ul", { class: "items" }, items.slice(0, few)),
  items.length > few && el("details", { class: "rest" }, el("summary", {}, `${items.length - few} more`), el("ul", { class: "items" }, items.slice(few))),
];

function replace(node, ...children) {
  node.replaceChildren();
  fill(node, {}, children);
}
