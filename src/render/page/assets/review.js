// Remembers the reviewer's name, and keeps a comment that has not been stored yet.

/** @param {string} runId */
const draftKey = (runId) => `comment on ${runId}`;

function prepareForm() {
  const form = document.querySelector("form[data-run]");
  if (!(form instanceof HTMLFormElement)) return;
  const author = form.elements.namedItem("author");
  if (author instanceof HTMLInputElement) {
    author.value = localStorage.getItem("author") ?? "";
    author.addEventListener("input", () => localStorage.setItem("author", author.value));
  }
  const comment = form.elements.namedItem("comment");
  if (comment instanceof HTMLTextAreaElement) {
    const key = draftKey(form.dataset.run ?? "");
    // Another person's words must not go out under this reviewer's name.
    const isOwn = (comment.dataset.givenBy ?? "") === (localStorage.getItem("author") ?? "").trim();
    comment.value = sessionStorage.getItem(key) ?? (isOwn ? (comment.dataset.given ?? "") : "");
    comment.addEventListener("input", () => sessionStorage.setItem(key, comment.value));
  }
}

// A browser may forbid storage. The form works without it.
try {
  const reviewed = document.querySelector("[data-reviewed]")?.getAttribute("data-reviewed");
  if (reviewed) sessionStorage.removeItem(draftKey(reviewed));
  prepareForm();
  document.addEventListener("viewreplaced", prepareForm);
} catch (error) {
  console.warn(error);
}
