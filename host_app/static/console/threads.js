// Keeps the marks on the Threads page while its live list is replaced, and sends each form once.
(() => {
  "use strict";

  const boxes = () => [...document.querySelectorAll("[type=checkbox][name=marked]")];
  const marked = new Set(boxes().filter((box) => box.checked).map((box) => box.value));
  const list = document.getElementById("thread-list");
  const count = document.getElementById("mark-count");

  function showMarks() {
    for (const box of boxes()) box.checked = marked.has(box.value);
    count.textContent = `(${boxes().filter((box) => box.checked).length})`;
  }

  if (count) {
    showMarks();
    new MutationObserver(showMarks).observe(list.parentElement, { childList: true });
    document.addEventListener("click", ({ target, detail }) => {
      if (target.name !== "marked") return;
      marked[target.checked ? "add" : "delete"](target.value);
      showMarks();
      // A live part that holds the focus stands still, which only a keyboard user wants.
      if (detail) target.blur();
    });
  }

  // Reloading an answer to a POST would send the reply again to the threads that took it.
  if (document.getElementById("results")) history.replaceState(null, "", location.href);

  let sent = false;
  addEventListener("pageshow", () => (sent = false));
  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm;
    if (sent || (question && !confirm(question))) event.preventDefault();
    else sent = true;
  });
  document.getElementById("reply")?.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) target.form.querySelector("[value=reply]").click();
  });
})();
