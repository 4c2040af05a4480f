// The address says which cell is open, so that a link can be shared and Back works.
function startEvidence() {
  const dialog = document.getElementById("evidence");
  let data; // parsed when the first cell is opened

  function cellAt(hash) {
    if (!hash.includes("/")) return undefined;
    data ??= JSON.parse(document.getElementById("data").textContent);
    return data.cells.find((cell) => `#${cell.anchor}` === hash);
  }

  function follow() {
    const cell = cellAt(location.hash);
    if (!cell) {
      dialog.close();
      return;
    }
    const title = el("h2", { id: "evidence-title", tabindex: -1 }, data.scenarios[cell.scenario].title);
    const close = el("button", { type: "button", id: "close" }, "Close");
    close.addEventListener("click", () => dialog.close());
    const header = el("header", {}, title, copyButton("Copy link", () => location.href), close);
    const sheet = el("div", { class: "sheet" }, header);
    dialog.replaceChildren(sheet);
    if (!dialog.open) dialog.showModal();
    fill(sheet, {}, drawEvidence(cell, data, header.clientWidth - 20)); // less a scroll bar that is yet to come
    dialog.scrollTop = 0;
    title.focus();
  }

  document.addEventListener("click", (event) => {
    const hash = event.target.closest("a")?.getAttribute("href");
    if (!hash || event.ctrlKey || event.metaKey || event.shiftKey || !cellAt(hash)) return;
    event.preventDefault(); // the page stays where it was, behind the evidence
    history.pushState(null, "", hash);
    follow();
  });
  dialog.addEventListener("mousedown", (event) => {
    if (event.clientX < dialog.getBoundingClientRect().left) dialog.close();
  });
  dialog.addEventListener("close", () => {
    if (!dialog.open && cellAt(location.hash)) history.pushState(null, "", location.href.split("#")[0]);
  });
  addEventListener("hashchange", follow);
  follow();
}

// The differences and false beliefs stay folded: the tables repeat them.
function unfoldForPrint() {
  addEventListener("beforeprint", () => {
    const closed = all(":is(#problems, #evidence) details:not([open])");
    for (const details of closed) details.open = true;
    addEventListener("afterprint", () => closed.forEach((details) => { details.open = false; }), { once: true });
  });
}

document.documentElement.classList.add("scripted");
startFilters();
unfoldForPrint();
startEvidence();
