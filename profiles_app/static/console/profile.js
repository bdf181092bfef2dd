// The profile form's rows, the import's file input, and Try it.
for (const list of document.querySelectorAll("[data-rows]")) {
  const blank = list.querySelector("template");
  const add = list.querySelector("[data-add]");
  list.addEventListener("click", ({ target }) => {
    if (target === add) {
      blank.before(blank.content.cloneNode(true));
      blank.previousElementSibling.querySelector("input").focus();
    } else if (target.matches("[data-remove]")) {
      const row = target.closest("fieldset");
      (row.nextElementSibling.querySelector("input") ?? add).focus();
      row.remove();
    } else {
      return;
    }
    list.querySelectorAll("[data-number]").forEach((number, index) => (number.textContent = index + 1));
  });
}

// Unfold takes every file input for its own widget, and fails on a plain one. This flag opts out.
for (const input of document.querySelectorAll("input[type=file]")) input.hasChangeListener = true;

document.getElementById("trial")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const trial = event.target;
  const result = document.getElementById("trial-result");
  const forms = [document.querySelector("form#profile"), trial].filter(Boolean);
  const body = new URLSearchParams(forms.flatMap((form) => [...new FormData(form)]));
  const answer = await fetch(trial.action, { method: "POST", body }).catch(() => null);
  if (answer?.ok && !answer.redirected) {
    result.innerHTML = await answer.text();
  } else if (!answer) {
    result.textContent = "The server did not answer. Your input is kept.";
  } else if (answer.redirected) {
    result.textContent = "You are signed out. Your input is kept: sign in in another tab, then try again.";
  } else {
    result.textContent = `The server refused the trial (status ${answer.status}). Your input is kept.`;
  }
  result.scrollIntoView({ block: "nearest" });
});
