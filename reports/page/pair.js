// Comparisons of two cells of a scenario: two versions of a target, two targets, or a baseline and a run.

// A change of status stands for the facts that come and go with it.
function fieldChanges(from, to) {
  if (from.status !== to.status) return [["status", from.status, to.status]];
  const fields = (cell) => new Map([["refusal code", cell.code], ["emulated", cell.emulated ? "yes" : "no"],
    ...each(cell.facts, (fact) => [fact.name, fact.observed])]);
  const [was, now] = [fields(from), fields(to)];
  return [...new Set([...was.keys(), ...now.keys()])]
    .map((name) => [name, was.get(name) ?? "null", now.get(name) ?? "null"])
    .filter(([name, a, b]) => a !== b && name !== "status");
}

function turnedBeliefs(from, to) {
  return each(to.beliefs, (now) => ({ now, was: from.beliefs?.find(({ says }) => says === now.says) }))
    .filter(({ was, now }) => was && !now.figures && was.ruling !== now.ruling && ![was, now].some(({ ruling }) => ruling === "not judged"));
}

const rulingOf = ({ ruling }) => el("span", { class: "ruling", "data-ruling": ruling }, ruling);

// Targets on which a scenario changed in the same way share an item.
function drawChange(pairs, label) {
  const { from, to, remark } = pairs[0];
  const scenario = data.scenarios[to.scenario];
  const fields = fieldChanges(from, to);
  const side = (kind, cell, i) => el("div", { class: kind }, el("span", { class: "who" }, label(cell)), " ", badges(cell), cell.answer,
    fields.map((field) => [" ", el("code", {}, `${field[0]}: ${field[i]}`)]));
  const link = (pair, words) => el("a", { href: `#${pair.to.anchor}?${new URLSearchParams({ beside: pair.from.anchor })}` }, words);
  return el("li", { class: "change" },
    el("div", {}, el("h3", {}, link(pairs[0], scenario.title)),
      scenario.question && aside(scenario.question),
      from.target === to.target && aside(pairs.map((pair) => [link(pair, pair.to.target), " "]), remark)),
    side("was", from, 1), side("now", to, 2),
    turnedBeliefs(from, to).map(({ was, now }) => el("p", { class: "turned" }, el("span", { class: "claim" }, now.says), " ", rulingOf(was), " → ", rulingOf(now))));
}

// Each pair has from and to, either of which may be absent, and a remark if something changed between them.
function drawPairs(title, controls, pairs, label, few) {
  const told = pairs.filter(({ from, to }) => from?.outcome && to?.outcome);
  const changed = told.filter(({ from, to, remark }) => from.outcome !== to.outcome || remark);
  const alike = Map.groupBy(changed, ({ from, to, remark }) =>
    JSON.stringify([to.scenario, from.answer, to.answer, remark, fieldChanges(from, to), turnedBeliefs(from, to)]));
  const weight = ([{ from, to }]) => 2 * (turnedBeliefs(from, to).length > 0) + (from.status === "observed" && to.status === "observed");
  const items = [...alike.values()].sort((a, b) => weight(b) - weight(a));
  const beliefs = new Set(changed.flatMap(({ from, to }) => turnedBeliefs(from, to).map(({ now }) => now.says)));
  const differ = changed.filter(({ from, to }) => from.outcome !== to.outcome).length;
  return el("section", { class: "panel pairs-panel" }, el("h2", {}, title, el("span", { class: "controls" }, controls)),
    el("p", { class: "summary" }, `${number(differ)} of ${counted(told.length, "answer")} changed, and ${counted(beliefs.size, "belief")} turned.`,
      told.length < pairs.length && ` ${number(pairs.length - told.length)} more could not be compared, as one side was not asked or told nothing.`),
    folding(items.map((same) => drawChange(same, label)), few));
}

function drawMove(view) {
  if (view.targets.length !== 2) return [];
  const pairs = view.scenarios.map((scenario) => {
    const [from, to] = view.targets.map((target) => view.cells(scenario).findLast((cell) => cell.target === target));
    return { from, to };
  });
  const swap = el("button", { type: "button", id: "swap" }, "The other way");
  swap.addEventListener("click", () => choose((choices) => {
    choices.delete("target");
    for (const target of view.targets.toReversed()) choices.append("target", target);
  }));
  return drawPairs(`From ${view.targets[0]} to ${view.targets[1]}`, swap, pairs, nameOf, 6);
}

function drawVersions(view) {
  const brokers = data.brokers.filter((broker) => broker.versions.length > 1 && broker.targets.some(view.hasTarget));
  return brokers.map((broker) => {
    const ends = [["from", broker.versions[0]], ["to", broker.versions.at(-1)]].map(([word, fallback]) => {
      const name = `${word}.${broker.name}`;
      const version = broker.versions.find((one) => one === view.choices.get(name)) ?? fallback;
      const select = el("select", { name }, broker.versions.map((one) => el("option", { selected: one === version ? "" : null }, one)));
      select.addEventListener("input", () => choose((choices) => choices.set(name, select.value)));
      return { version, control: el("label", {}, `${word} `, select) };
    });
    const pairs = view.scenarios.flatMap((scenario) => broker.targets.filter(view.hasTarget).flatMap((target) => {
      const cells = cellsOf(scenario).filter((cell) => cell.target === target);
      const places = ends.map(({ version }) => cells.findIndex((cell) => cell.version === version));
      const [from, to] = places.map((i) => cells[i]);
      const span = from && to ? cells.slice(Math.min(...places), Math.max(...places) + 1).filter((cell) => cell.outcome) : [];
      const steps = span.filter((cell, i) => i > 0 && cell.outcome !== span[i - 1].outcome).map((cell) => cell.version);
      const remark = steps.length > 0 && `· ${from.outcome === to.outcome ? "changed and back" : "changed"} by ${steps.join(" and ")}`;
      return cells.length > 0 ? [{ from, to, remark }] : [];
    }));
    return drawPairs(broker.title, ends.map(({ control }) => control), pairs, (cell) => cell.version, brokers.length > 1 ? 3 : 6);
  });
}
