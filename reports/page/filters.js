function startFilters() {
  const form = document.getElementById("filters");
  const fields = form.elements;
  const headings = all("#matrix thead th");
  const rows = all("#matrix tr.scenario").map((node) => ({
    node,
    tags: JSON.parse(node.dataset.tags) ?? [],
    text: `${node.parentNode.querySelector(".family")?.textContent ?? ""} ${node.textContent}`.toLowerCase(),
  }));

  // A version narrows its own broker's columns, and leaves the others to compare it with.
  function showAnswer(answer, version) {
    const links = all("[data-version]", answer);
    for (const link of links) link.hidden = version !== null && link.dataset.version !== version;
    const first = links.find((link) => !link.hidden);
    answer.hidden = !first;
    if (first) answer.querySelector(".words").setAttribute("href", first.getAttribute("href"));
    return !answer.hidden;
  }

  function showRow(row, columns, words) {
    const outcomes = new Set();
    all("td", row.node).forEach((slot, i) => {
      slot.hidden = !columns[i].shown;
      for (const answer of all(".answer", slot)) {
        if (showAnswer(answer, columns[i].version) && !slot.hidden) outcomes.add(answer.dataset.outcome);
      }
    });
    const answered = outcomes.size > 0;
    outcomes.delete("0"); // cells that told nothing
    row.node.hidden = !answered
      || (fields.differ.checked && outcomes.size < 2)
      || (fields.tag.value !== "" && !row.tags.includes(fields.tag.value))
      || !words.every((word) => row.text.includes(word) || row.tags.includes(word));
    return !row.node.hidden;
  }

  function apply() {
    const version = fields.version.selectedOptions[0];
    const columns = headings.map(({ dataset }) => ({
      shown: ["", dataset.target, `broker ${dataset.broker}`].includes(fields.target.value),
      version: version.dataset.broker === dataset.broker ? version.value : null,
    }));
    headings.forEach((heading, i) => { heading.hidden = !columns[i].shown; });

    const words = fields.text.value.toLowerCase().split(/\s+/);
    const shown = rows.filter((row) => showRow(row, columns, words)).length;
    for (const family of all("#matrix .family")) {
      family.hidden = !family.parentNode.querySelector(".scenario:not([hidden])");
      family.firstElementChild.colSpan = 1 + columns.filter((column) => column.shown).length;
    }
    document.getElementById("no-rows").hidden = shown > 0;
    fields.shown.value = `${number(shown)} of ${counted(rows.length, "scenario")}`;
    form.classList.toggle("narrowed", [...new FormData(form).values()].some(Boolean));
  }

  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  fields.shown.value = counted(rows.length, "scenario");
}
