const COST = "These figures compare targets and settings with each other, on one machine that ran the brokers and the clients. "
  + "They are no good for sizing a cluster, and say nothing of your network, disks or load. Targets promise different things, "
  + "so read each figure with its guarantee.";

const FAULTS = "Each figure is one sample of one fault at one instant, and the next run will give another. "
  + "They show the order of magnitude, and are no promise.";

function drawMeasuredScenario(scenario, cells) {
  const measured = cells.filter((cell) => cell.figures);
  const answers = Map.groupBy(scenario.timed ? cells.filter((cell) => !cell.figures) : cells, (cell) => JSON.stringify([cell.answer, cell.badges]));
  return el("li", {}, el("h3", {}, scenario.title), scenario.question && aside(scenario.question),
    el("div", { class: "sides" }, [...answers.values()].map((same) => el("div", { class: "side", "data-hue": same[0].hue },
      el("span", { class: "who" }, same.map((cell) => [el("a", { class: "name", href: `#${cell.anchor}` }, cell.target), " "])),
      el("span", {}, badges(same[0]), same[0].answer)))),
    el("div", { class: "charts" }, figureCharts(measured, (figure) => figure.main)),
    [...new Set(cells.flatMap((cell) => cell.untested ?? []))].map((words) => aside(words)));
}

// The scenarios whose figures are their answer.
function drawMeasured(view) {
  const mains = (scenario) => Math.max(...view.cells(scenario).map((cell) => (cell.figures ?? []).filter((figure) => figure.main).length));
  return [[true, "The price of each guarantee", COST], [false, "What the faults did", FAULTS]].map(([timed, title, caveat]) => {
    const scenarios = view.scenarios.filter((scenario) => scenario.measured && Boolean(scenario.timed) === timed);
    // Those that set the most targets side by side come first.
    const width = (scenario) => view.cells(scenario).filter((cell) => cell.figures).length;
    scenarios.sort((a, b) => (timed ? width(b) - width(a) : mains(b) - mains(a)));
    return scenarios.length > 0 && el("section", { class: "panel" }, el("h2", {}, title),
      el("p", { class: "summary" }, caveat, timed && data.machine && ` The machine was ${data.machine}.`),
      folding(scenarios.map((scenario) => drawMeasuredScenario(scenario, view.cells(scenario))), onPhone() ? 2 : 8));
  });
}
