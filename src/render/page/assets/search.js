// Suggests fields and values for the term at the caret, and applies a choice from a list at once.

const TYPING_PAUSE_MS = 120;
// The last term of a text, whose quotes may still be open. A leading - or ( is no part of it.
const LAST_TERM = /(?:^|[\s(])-?((?:"(?:[^"\\]|\\.)*"?|[^\s"(])*)$/;

/**
 * @param {HTMLInputElement} box
 * @param {HTMLFormElement} form
 */
function suggestIn(box, form) {
  const list = Object.assign(document.createElement("ul"), { id: "suggestions", className: "suggestions", role: "listbox" });
  /** @type {{text: string, hint: string}[]} */
  let suggestions = [];
  let chosen = -1;
  let asking = new AbortController();
  let timer = 0;

  const caret = () => box.selectionStart ?? box.value.length;
  const typedTerm = () => LAST_TERM.exec(box.value.slice(0, caret()))?.[1] ?? "";

  /** @param {typeof suggestions} found */
  function show(found) {
    suggestions = found;
    const options = found.map(({ text, hint }, position) => {
      const option = Object.assign(document.createElement("li"), { id: `suggestion-${position}`, role: "option" });
      option.append(
        Object.assign(document.createElement("code"), { textContent: text }),
        Object.assign(document.createElement("span"), { className: "dim", textContent: hint }),
      );
      option.addEventListener("click", () => take(text));
      return option;
    });
    list.replaceChildren(...options);
    list.hidden = found.length === 0;
    box.ariaExpanded = String(!list.hidden);
    choose(-1);
  }

  /** @param {number} position */
  function choose(position) {
    chosen = position;
    [...list.children].forEach((option, at) => (option.ariaSelected = String(at === chosen)));
    box.setAttribute("aria-activedescendant", list.children[chosen]?.id ?? "");
  }

  function close() {
    clearTimeout(timer);
    asking.abort();
    show([]);
  }

  async function ask() {
    asking.abort();
    asking = new AbortController();
    const parameters = new URLSearchParams({ typed: typedTerm() });
    for (const [name, value] of new FormData(form)) {
      if (name !== "on" && name !== "where") parameters.set(name, String(value));
    }
    // Suggestions are a help, and the box works without them.
    const response = await fetch(`/suggest?${parameters}`, { signal: asking.signal }).catch(() => null);
    const found = response?.ok ? await response.json().catch(() => null) : null;
    if (found) show(found);
  }

  /** @param {string} text */
  function take(text) {
    const needsValue = text.endsWith(":");
    box.setRangeText(needsValue ? text : `${text} `, caret() - typedTerm().length, caret(), "end");
    close();
    if (needsValue) ask();
  }

  box.addEventListener("input", () => {
    clearTimeout(timer);
    // What is shown was for the term before this key, so Enter must not take it.
    choose(-1);
    if (typedTerm()) timer = setTimeout(ask, TYPING_PAUSE_MS);
    else close();
  });
  box.addEventListener("keydown", (event) => {
    if (event.key === "ArrowDown" && list.hidden) ask();
    else if (event.key === "ArrowDown") choose((chosen + 1) % suggestions.length);
    else if (event.key === "ArrowUp" && !list.hidden) choose((chosen < 1 ? suggestions.length : chosen) - 1);
    else if ((event.key === "Enter" || event.key === "Tab") && chosen >= 0) take(suggestions[chosen].text);
    else if (event.key === "Escape" && !list.hidden) close();
    else return;
    event.preventDefault();
  });
  box.addEventListener("click", () => box.value === "" && ask());
  box.addEventListener("blur", close);
  // A press on the list must leave the focus in the box.
  list.addEventListener("mousedown", (event) => event.preventDefault());

  box.role = "combobox";
  box.ariaAutoComplete = "list";
  box.setAttribute("aria-controls", list.id);
  box.after(list);
  show([]);
}

/**
 * The arrow keys change a list at each press, so a choice made by keys waits for the button.
 * @param {HTMLFormElement} form
 */
function applyChoicesByPointer(form) {
  let isByPointer = false;
  form.addEventListener("pointerdown", () => (isByPointer = true));
  form.addEventListener("keydown", () => (isByPointer = false));
  form.addEventListener("change", (event) => {
    if (event.target instanceof HTMLSelectElement && isByPointer) form.requestSubmit();
  });
}

const box = document.getElementById("query");
if (box instanceof HTMLInputElement && box.form) {
  const form = box.form;
  suggestIn(box, form);
  applyChoicesByPointer(form);
  // A page that comes back from the browser's memory has the values that led away from it.
  addEventListener("pageshow", (event) => event.persisted && form.reset());
}
