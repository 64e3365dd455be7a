// A key does what the element with that `data-key` does. In a list of runs, j and k move from run to run.

/** @param {number} step */
function moveInList(step) {
  const runs = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".runs .request")]);
  const current = runs.findIndex((run) => run.closest("li")?.contains(document.activeElement));
  runs[Math.max(current + step, 0)]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || event.isComposing) return;
  if (event.target instanceof HTMLElement && event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const element = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (element instanceof HTMLElement) {
    event.preventDefault();
    if (element.matches("input, textarea")) element.focus();
    // A key that is held down must not review one run after another.
    else if (!event.repeat) element.click();
  } else if (event.key === "j" || event.key === "k") {
    moveInList(event.key === "j" ? 1 : -1);
  }
});
