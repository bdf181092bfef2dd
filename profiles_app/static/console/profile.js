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
    dropResult();
    list.querySelectorAll("[data-number]").forEach((number, index) => (number.textContent = index + 1));
  });
}

// Unfold takes every file input for its own widget, and fails on a plain one. This flag opts out.
for (const input of document.querySelectorAll("input[type=file]")) input.hasChangeListener = true;

const trial = document.getElementById("trial");
const steps = document.getElementById("steps");
const result = document.getElementById("trial-result");
const firstField = (step) => step?.querySelector("textarea, select");

// A result is of the profile and the steps as they were sent, so it goes when either changes.
let latest = null;
function dropResult() {
  latest = null;
  result?.replaceChildren();
}
for (const form of document.querySelectorAll("form#profile, form#trial")) form.addEventListener("input", dropResult);

trial?.addEventListener("click", ({ target }) => {
  const step = target.closest("fieldset");
  const template = target.nextElementSibling;
  if (target.matches("[data-add-step]")) {
    steps.append(template.content.cloneNode(true));
    firstField(steps.lastElementChild).focus();
  } else if (target.matches("[data-up]")) {
    step.after(step.previousElementSibling);
    (step.previousElementSibling ? target : firstField(step)).focus();
  } else if (target.matches("[data-remove]")) {
    const next = firstField(step.nextElementSibling ?? step.previousElementSibling);
    step.remove();
    (next ?? document.getElementById("play")).focus();
  } else if (target.matches("[data-example]")) {
    const isTyped = [...steps.querySelectorAll("textarea")].some((field) => field.value !== field.defaultValue);
    if (isTyped && !confirm("Replace your steps with the example?")) return;
    steps.replaceChildren(template.content.cloneNode(true));
  } else {
    return;
  }
  dropResult();
  [...steps.children].forEach((each, index) => {
    for (const number of each.querySelectorAll("[data-number]")) number.textContent = index + 1;
  });
  for (const add of trial.querySelectorAll("[data-add-step]")) add.disabled = steps.children.length >= steps.dataset.most;
  if (target.matches("[data-example]")) trial.requestSubmit();
});

trial?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const forms = [document.querySelector("form#profile"), trial].filter(Boolean);
  const body = new URLSearchParams(forms.flatMap((form) => [...new FormData(form)]));
  latest = body;
  const answer = await fetch(trial.action, { method: "POST", body }).catch(() => null);
  const html = await answer?.text();
  if (latest !== body) return;
  if (answer?.ok && !answer.redirected) {
    result.innerHTML = html;
  } else if (!answer) {
    result.textContent = "The server did not answer. Your input is kept.";
  } else if (answer.redirected) {
    result.textContent = "You are signed out. Your input is kept: sign in in another tab, then try again.";
  } else {
    result.textContent = `The server refused the trial (status ${answer.status}). Your input is kept.`;
  }
  result.scrollIntoView({ block: "nearest" });
});
