// Loads a view again once spans or scores have come. A reader who is busy with it gets a button instead.

const SHORTEST_REST_MS = 2000;
// A rest also lasts this many times as long as the last look took, so that open pages leave the collector its time.
const REST_PER_LOAD = 10;
const POINTER_PAUSE_MS = 2000;

const view = document.getElementById("view");
const button = Object.assign(document.createElement("button"), { className: "update", textContent: "Show what has come" });
let shownText = view && textOf(view);
/** @type {HTMLElement | null} */
let newer = null;
let pointerMovedAt = -Infinity;

/**
 * Without what changes while the view stays the same, such as a run's place in a growing list.
 * @param {HTMLElement} view
 */
function textOf(view) {
  return [...view.children].map((part) => (part.hasAttribute("data-volatile") ? "" : part.textContent)).join("");
}

/** @param {HTMLElement} view */
function isBusy(view) {
  return (
    scrollY > 0 ||
    performance.now() - pointerMovedAt < POINTER_PAUSE_MS ||
    view.contains(document.activeElement) ||
    view.querySelector("details[open]:not([data-step])") !== null ||
    !document.getSelection()?.isCollapsed
  );
}

function showNewer() {
  if (!view || !newer) return;
  shownText = textOf(newer);
  view.replaceChildren(...newer.childNodes);
  newer = null;
  button.remove();
  document.dispatchEvent(new Event("viewreplaced"));
}

/** @param {HTMLElement} view */
async function look(view) {
  const stamp = await fetch("/stamp");
  if (!stamp.ok || (await stamp.text()) === view.dataset.stamp) return;
  const response = await fetch(location.href);
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const loaded = page.getElementById("view");
  // The first run brings the search form, which lies outside the view.
  if (page.querySelector(".search") && !document.querySelector(".search")) return location.reload();
  if (!loaded) return;
  view.dataset.stamp = loaded.dataset.stamp ?? "";
  if (textOf(loaded) !== shownText) newer = loaded;
}

/** @param {HTMLElement} view */
async function watch(view) {
  let restMs = SHORTEST_REST_MS;
  while (view.dataset.stamp) {
    await new Promise((resolve) => setTimeout(resolve, restMs));
    if (document.hidden) continue;
    const started = performance.now();
    // The server may be restarting. The next look tells.
    await look(view).catch(() => {});
    restMs = Math.max(SHORTEST_REST_MS, REST_PER_LOAD * (performance.now() - started));
    if (newer && isBusy(view)) document.body.append(button);
    else showNewer();
  }
}

if (view) {
  view.addEventListener("pointermove", () => (pointerMovedAt = performance.now()));
  button.addEventListener("click", showNewer);
  watch(view);
}
