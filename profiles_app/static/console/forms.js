// Keeps what a person typed into a form that posts:
//   It is sent once, and only when the server is there and the sign-in holds.
//   The first error on a page is brought into view and gets the focus.
//   Leaving the page with unsaved input asks first.
//   <form data-unsaved> came back from the server unsaved; <form data-scratch> is never saved.
//   Closing a <details data-cancels> drops what was typed in it.
(() => {
  "use strict";

  const TIMEOUT_MS = 10000;
  const ERRORS = ".c-error, .errornote, .c-notice[role=alert], [role=alert] .c-notice.bad";
  const untouched = new WeakMap();
  let sending = null;
  let release;

  const posts = (form) => form?.getAttribute("method") === "post";
  const valuesOf = (form) =>
    JSON.stringify(
      [...form.querySelectorAll("input:not([type=hidden]), select, textarea")].map((field) => [field.value, field.checked]),
    );

  for (const type of ["focusin", "pointerdown"]) {
    addEventListener(type, ({ target }) => {
      const form = target.closest?.("form:not([data-scratch])");
      if (posts(form) && !untouched.has(form)) untouched.set(form, valuesOf(form));
    });
  }

  for (const type of ["input", "click"]) {
    addEventListener(type, () => {
      for (const form of document.forms) {
        if (untouched.has(form)) form.toggleAttribute("data-edited", untouched.get(form) !== valuesOf(form));
      }
    });
  }

  // No event of a <details> bubbles.
  addEventListener(
    "toggle",
    ({ target }) => {
      const form = target.matches("details[data-cancels]:not([open])") && target.querySelector("form");
      if (!form) return;
      form.reset();
      form.removeAttribute("data-edited");
    },
    { capture: true },
  );

  addEventListener("beforeunload", (event) => {
    const unsaved = [...document.querySelectorAll("form[data-edited], form[data-unsaved]")];
    if (statusUrl() && unsaved.some((form) => form !== sending)) event.preventDefault();
  });

  // The field that an error describes takes the focus, so that one can mend it at once.
  function reveal(error) {
    const field = error.id && document.querySelector(`[aria-describedby~="${CSS.escape(error.id)}"]:enabled`);
    if (!field) error.tabIndex = -1;
    for (const details of document.querySelectorAll("details")) details.open ||= details.contains(error);
    (field || error).focus({ preventScroll: true });
    error.scrollIntoView({ block: "center" });
  }

  addEventListener("load", () => {
    const error = document.querySelector(`main :is(${ERRORS})`);
    if (error) reveal(error);
  });

  const statusUrl = () => document.querySelector("[data-status-url]")?.dataset.statusUrl;

  // Signing in again changes the token that a form must repeat.
  function renewTokens() {
    const token = document.cookie.match(/(?:^|; )condensate_csrf=(\w+)/)?.[1];
    if (!token) return;
    for (const field of document.getElementsByName("csrfmiddlewaretoken")) field.value = token;
  }

  async function obstacle() {
    const options = { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) };
    const answer = await fetch(statusUrl(), options).catch(() => null);
    return answer?.ok ? null : answer?.status === 401 ? "unsent-signed-out" : "unsent-server-away";
  }

  // Not requestSubmit, which would run the page's own handlers, and their questions, again.
  function send(form, button) {
    const pressed = Object.assign(document.createElement("input"), { type: "hidden" });
    if (button?.name) Object.assign(pressed, { name: button.name, value: button.value });
    form.append(pressed);
    HTMLFormElement.prototype.submit.call(form);
    pressed.remove();
  }

  addEventListener("submit", renewTokens, { capture: true });
  addEventListener("submit", async (event) => {
    const { target: form, submitter } = event;
    if (event.defaultPrevented || !posts(form) || !statusUrl() || form.id === "logout-form") return;
    event.preventDefault();
    if (form === sending) return;
    clearTimeout(release);
    sending = form;
    const found = await obstacle();
    document.getElementById("unsent")?.remove();
    if (found) {
      sending = null;
      form.append(document.getElementById(found).content.cloneNode(true));
      reveal(document.getElementById("unsent"));
    } else {
      send(form, submitter);
      // No event tells a page that the person stopped it from leaving.
      release = setTimeout(() => (sending = null), TIMEOUT_MS);
    }
  });
  addEventListener("pageshow", () => (sending = null));
})();
