// The address holds all that a reader has chosen, as in #SCENARIO/TARGET/VERSION?target=a&target=b&q=crash.
// It is all in the fragment, which a page can change wherever it is served from.

function readAddress(hash = location.hash) {
  const [place, ...query] = hash.slice(1).split("?");
  return { anchor: place.includes("/") ? place : "", choices: new URLSearchParams(query.join("?")) };
}

function addressOf({ anchor, choices }) {
  const fragment = anchor + (choices.size > 0 ? `?${choices}` : "");
  return location.href.split("#")[0] + (fragment && `#${fragment}`);
}

// Changes the choices in place, so that Back leaves the page and does not undo each key.
function choose(change) {
  const address = readAddress();
  change(address.choices);
  history.replaceState(history.state, "", addressOf(address));
  drawPage();
}
