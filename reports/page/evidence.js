const badge = ({ text: words, tone }) => [el("span", { class: `badge ${tone}` }, words), " "];

const linkTo = (cell, ...words) => el("a", { href: `#${cell.anchor}` }, words);

function copyButton(label, value) {
  if (!navigator.clipboard) return null; // a page served over plain HTTP has none
  const button = el("button", { type: "button", "aria-live": "polite" }, label);
  button.addEventListener("click", async () => {
    button.textContent = await navigator.clipboard.writeText(value()).then(() => "Copied", () => "Not allowed");
    setTimeout(() => { button.textContent = label; }, 1500);
  });
  return button;
}

function drawSiblings(current, siblings) {
  return el("nav", { class: "siblings", "aria-label": "The same scenario on other targets" }, siblings.map((cell) =>
    el("a", { href: `#${cell.anchor}`, "aria-current": cell === current ? "true" : null, "data-letter": cell.letter },
      cell.letter && [el("b", { class: "letter" }, cell.letter), " "], `${cell.target} ${cell.version}`)));
}

function drawAnswer(cell) {
  return el("div", { class: "verdict", "data-letter": cell.letter },
    el("p", { class: cell.answer.includes("\n") ? "said long" : "said" }, cell.answer),
    each(cell.because, (reason) => el("p", {}, reason)),
    el("p", { class: "quiet" }, each(cell.badges, badge), `${cell.target} ${cell.version}`, cell.standing && ` · ${cell.standing}`));
}

function drawFacts(cell) {
  const expectation = ({ expected, met }) => el("div", { class: met ? "met" : "unmet" }, met ? "✓ " : "✗ ", expected);
  const rows = each(cell.facts, (fact) => [fact.name, fact.observed, fact.checks?.map(expectation) ?? "–"]);
  return section("Facts", table("facts", ["fact", "observed", "expected"], rows));
}

function drawBelief({ says, ruling, figures, split }) {
  const quote = ({ name, text: words, number: value, rounds }) => `${name} ${words ?? number(value)}${rounds ? ` (${spreadOf(rounds)})` : ""}`;
  return [el("span", { class: "ruling", "data-ruling": ruling }, ruling), " ", says,
    figures && aside(split && "The rounds disagreed. ", `It rests on this run's figures: ${figures.map(quote).join(", ")}.`)];
}

function drawFates(fates) {
  const name = ({ count, ranges = [] }) => {
    const unnamed = count - sum(ranges.map(([first, last]) => last - first + 1));
    const numbers = ranges.map(([first, last]) => (first === last ? `#${first}` : `#${first}–${last}`)).join(", ");
    return count === 0 ? "none" : `${number(count)}: ${numbers}${unnamed > 0 ? ` and ${number(unnamed)} more` : ""}`;
  };
  return section("Lost and duplicated messages",
    table("fates", ["queue", "lost", "finished twice"], each(fates, (fate) => [fate.queues?.join(", "), name(fate.lost), name(fate.duplicated)])));
}

function drawHistory(lines = []) {
  const leftOut = sum(lines.map((event) => event.left_out ?? 0));
  const size = leftOut ? `${number(lines.length)} of ${counted(lines.length + leftOut, "event")}` : counted(lines.length, "event");
  return lines.length > 0 && folded("History", size, el("dl", { class: "history" }, lines.map((event) => [
    event.left_out > 0 && [el("dt"), el("dd", { class: "gap" }, `… ${counted(event.left_out, "event")} left out`)],
    el("dt", {}, `${event.at.toFixed(1)} ms`),
    el("dd", { class: ["step", "crashed", "fault", "disconnected"].find((kind) => kind === event.kind) }, event.text),
  ])));
}

const folded = (title, size, body) => el("details", { open: "" }, el("summary", {}, title, " ", el("small", {}, size)), body);

// A link to another scenario stays on the same target and version, where that ran.
function drawRelated(cell, related, data) {
  const relative = ({ id, title, cells }) => {
    const others = each(cells, (i) => data.cells[i]);
    const onTarget = others.filter((other) => other.target === cell.target);
    const best = onTarget.find((other) => other.version === cell.version) ?? onTarget[0] ?? others[0];
    return best ? linkTo(best, title) : `${id}, which is not in this report`;
  };
  return list(each(related, (other) => relative(data.scenarios.find(({ id }) => id === other) ?? { id: other })), "bare");
}

function drawEvidence(cell, data, room) {
  const scenario = data.scenarios[cell.scenario];
  const siblings = scenario.cells.map((i) => data.cells[i]);
  const evidence = cell.evidence ?? {};
  return [
    scenario.question && el("p", {}, scenario.question),
    drawSiblings(cell, siblings),
    drawAnswer(cell),
    section("Look at this first", each(cell.problems, (problem) => el("pre", {}, problem))),
    section("Bear in mind", list([...(cell.caveats ?? []), ...(evidence.notes ?? [])])),
    drawFacts(cell),
    section("Beliefs", list(each(cell.beliefs, drawBelief), "bare")),
    section("How to avoid this", drawRelated(cell, scenario.fixedBy, data)),
    section("The trap that this avoids", drawRelated(cell, scenario.fixes && [scenario.fixes], data)),
    drawFigures(cell, siblings, data.machine),
    section("Timeline", drawTimeline(evidence.timeline, room)),
    drawFates(evidence.fates),
    section("Deliveries", drawSplit("By consumer", evidence.consumers), drawSplit("By shard", evidence.shards)),
    section("Native calls",
      table("calls", null, each(evidence.calls, (call) => [call.name, call.arguments])),
      evidence.calls_left_out > 0 && aside(`${counted(evidence.calls_left_out, "more call")} left out.`)),
    section("Broker settings for this scenario", table("settings", null, Object.entries(cell.settings ?? {}))),
    section("Repeat it", cell.command && el("div", { class: "command" }, el("pre", {}, cell.command), copyButton("Copy", () => cell.command))),
    section("Sources", list(each(scenario.sources, (source) => (source.link ? el("a", { href: source.text, rel: "noreferrer" }, source.text) : source.text)))),
    drawHistory(evidence.history),
    scenario.text && folded("Scenario", scenario.id, el("pre", {}, scenario.text)),
  ];
}
