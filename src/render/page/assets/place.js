// Keeps the open steps in the address, so that a reload, a shared link and the way back all find them open.

const MOST_STEPS = 100;

/**
 * The last step of the list is the one that a view scrolls to.
 * @param {string} href
 * @param {string[]} steps
 */
function withSteps(href, steps) {
  const url = new URL(href);
  if (steps.length > 0) url.searchParams.set("step", steps.slice(-MOST_STEPS).join(","));
  else url.searchParams.delete("step");
  return url.href;
}

document.addEventListener("click", (event) => {
  const step = event.target instanceof Element ? event.target.closest("summary")?.parentElement : null;
  if (!(step instanceof HTMLDetailsElement) || !step.dataset.step) return;
  const others = [...document.querySelectorAll("details[data-step][open]")].filter((other) => other !== step);
  const steps = others.map((other) => other.getAttribute("data-step") ?? "");
  // The click has not opened or closed it yet.
  if (!step.open) steps.push(step.dataset.step);
  history.replaceState(null, "", withSteps(location.href, steps));
  for (const way of document.querySelectorAll("a[data-keeps-steps], form.review")) {
    if (way instanceof HTMLAnchorElement) way.href = withSteps(way.href, steps);
    if (way instanceof HTMLFormElement) way.action = withSteps(way.action, steps);
  }
});

// These say what has just happened, which is not true after a reload or for someone else.
const url = new URL(location.href);
const news = ["reviewed", "end", "wrong_token"].filter((name) => url.searchParams.has(name));
for (const name of news) url.searchParams.delete(name);
if (news.length > 0) history.replaceState(null, "", url);

// A run that was found by its words opens at them, unless the address or the way back says where.
const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
const firstMatch = document.querySelector(".run mark");
if (navigation?.type === "navigate" && !document.querySelector("[autofocus]") && firstMatch) {
  if (firstMatch.getBoundingClientRect().bottom > innerHeight) firstMatch.scrollIntoView({ block: "center" });
}
