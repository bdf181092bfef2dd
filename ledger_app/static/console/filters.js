// The filters of the Ledger and of Sessions.
(() => {
  "use strict";

  const form = document.querySelector(".f-filters");
  if (!form) return;

  const more = form.querySelector(".f-more");
  const isUnused = [...more.querySelectorAll("input, select")].every((field) => !field.value);
  if (isUnused && matchMedia("(max-width: 48rem)").matches) more.open = false;

  form.addEventListener("formdata", ({ formData }) => {
    // Times are shown in the viewer's zone, so that is where a day begins and ends.
    for (const [name, clock] of [["since", "00:00:00"], ["until", "23:59:59"]]) {
      const offset = -new Date(`${formData.get(name)}T${clock}`).getTimezoneOffset();
      formData.set(`${name}_offset`, Number.isNaN(offset) ? "" : Math.round(offset));
    }
    // The address is for sharing, so it names only what was asked.
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
})();
