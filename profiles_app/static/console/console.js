// What every console page does by itself:
//   <time datetime="ISO">   is shown in the viewer's zone; add data-relative for "5 min ago".
//   <div id data-live="URL"> follows the element with its id at URL (the page's own if empty).
//   <p data-paused>          says when a region in use holds back news, and counts its [data-entry].
//   <button data-copy="id">  copies the text of the element with that id.
// It also keeps the count of pending changes current.
(() => {
  "use strict";

  const POLL_MS = 2000;
  const LONGEST_RETRY_MS = 8000;
  const TIMEOUT_MS = 10000;
  const all = (selector) => [...document.querySelectorAll(selector)];

  const inFull = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });
  const clock = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit" };
  const thisYear = new Intl.DateTimeFormat(undefined, clock);
  const otherYear = new Intl.DateTimeFormat(undefined, { ...clock, year: "numeric" });

  function absolute(date) {
    return (date.getFullYear() === new Date().getFullYear() ? thisYear : otherYear).format(date);
  }

  function relative(date) {
    const minutes = Math.floor(Math.abs(Date.now() - date) / 60000);
    if (minutes < 1) return "just now";
    if (minutes >= 7 * 24 * 60) return absolute(date);
    const hours = Math.floor(minutes / 60);
    const span = hours < 1 ? `${minutes} min` : hours < 48 ? `${hours} h` : `${Math.floor(hours / 24)} days`;
    return date < Date.now() ? `${span} ago` : `in ${span}`;
  }

  // Writing the same text again would drop a selection and wake the observer below.
  function setText(element, text) {
    if (element.textContent !== text) element.textContent = text;
  }

  function showTimes() {
    for (const time of all("time[datetime]")) {
      const date = new Date(time.dateTime);
      // A bare date is a day, not a moment, and has no zone to convert.
      if (Number.isNaN(date.getTime()) || !/\d:\d/.test(time.dateTime)) continue;
      setText(time, "relative" in time.dataset ? relative(date) : absolute(date));
      time.title ||= inFull.format(date);
    }
  }

  let shownCount = null;

  function showCount(count) {
    if (count === shownCount) return;
    for (const element of all("[data-pending-count]")) setText(element, String(count));
    for (const element of all("[data-if-pending]")) element.hidden = !count;
    document.title = (count ? `(${count}) ` : "") + plainTitle;
    if (shownCount !== null && count > shownCount) {
      setText(document.getElementById("pending-news"), `Pending changes: ${count}`);
    }
    shownCount = count;
  }

  // Each region as the server last sent it, before times were rewritten or a person opened a part.
  const served = new Map();
  let plainTitle = "";
  let pointerIsDown = false;

  // A closed part whose summary has the focus is not in use, since the focus can be given back.
  const focusedFold = (region) => region.querySelector("details[id]:not([open]) > summary:focus")?.parentElement;

  function inUse(region) {
    const selection = getSelection();
    const selected = !selection.isCollapsed && selection.containsNode(region, true);
    const typedIn = region.querySelector("form[data-edited]");
    // That list reorders itself, and would move the link from under the pointer.
    const aimedAt = region.querySelector("#session-list a:hover");
    const focused = region.contains(document.activeElement) && !focusedFold(region);
    return selected || typedIn || aimedAt || focused;
  }

  function countNew(region, fresh) {
    const entries = (root) => [...root.querySelectorAll("[data-entry]")].map((one) => one.dataset.entry);
    const shown = new Set(entries(region));
    return entries(fresh).filter((entry) => !shown.has(entry)).length;
  }

  // Takes the count of new entries in each region that is held back.
  function showPause(held) {
    const count = held.reduce((sum, each) => sum + each, 0);
    const text = count ? `Paused, ${count} new` : held.length ? "Paused" : "";
    for (const element of all("[data-paused]")) setText(element, text);
  }

  function swap(region, fresh) {
    served.set(region.id, fresh.outerHTML);
    const opened = [...region.querySelectorAll("details[id][open]")].map((details) => details.id);
    const scrolled = [...region.querySelectorAll(".c-scroll")].map((box) => box.scrollLeft);
    const focused = focusedFold(region)?.id;
    region.replaceWith(fresh);
    if (focused) document.getElementById(focused)?.querySelector("summary").focus({ preventScroll: true });
    for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
    fresh.querySelectorAll(".c-scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  }

  // Django masks the token anew for every answer, which is no change to the page.
  const withoutToken = (html) => html?.replace(/name="csrfmiddlewaretoken" value="\w+"/g, "");

  function get(url) {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    return fetch(url, { headers: { "X-Console-Poll": "1" }, cache: "no-store", redirect: "manual", signal });
  }

  async function refreshRegions() {
    const urlOf = (region) => region.dataset.live || location.href;
    const regions = all("[data-live][id]");
    const held = [];
    for (const url of new Set(regions.map(urlOf))) {
      const answer = await get(url);
      if (!answer.ok) continue;
      const page = new DOMParser().parseFromString(await answer.text(), "text/html");
      for (const region of regions.filter((each) => urlOf(each) === url)) {
        const fresh = page.getElementById(region.id);
        const changed = fresh && withoutToken(fresh.outerHTML) !== withoutToken(served.get(region.id));
        if (changed && inUse(region)) held.push(countNew(region, fresh));
        else if (changed && !pointerIsDown) swap(region, fresh);
      }
    }
    showPause(held);
  }

  async function refresh(statusUrl) {
    try {
      const answer = await get(statusUrl);
      if (answer.status === 401) return "signed-out";
      showCount((await answer.json()).pending ?? 0);
      await refreshRegions();
      return "well";
    } catch {
      return "server-away";
    }
  }

  function keepFresh(statusUrl) {
    let timer;
    let busy = false;
    let failures = 0;

    async function poll() {
      clearTimeout(timer);
      if (busy || document.hidden) return;
      busy = true;
      const state = await refresh(statusUrl);
      busy = false;
      failures = state === "server-away" ? failures + 1 : 0;
      // One lost request is not worth a warning.
      document.getElementById("server-away").hidden = failures < 2;
      document.getElementById("signed-out").hidden = state !== "signed-out";
      showTimes();
      // Signing in happens in another tab, and coming back from it polls again.
      if (state === "signed-out") return;
      timer = setTimeout(poll, Math.min(POLL_MS * Math.max(failures, 1), LONGEST_RETRY_MS));
    }

    document.addEventListener("visibilitychange", poll);
    addEventListener("focus", poll);
    timer = setTimeout(poll, POLL_MS);
  }

  async function copy(button) {
    const source = document.getElementById(button.dataset.copy);
    const label = (button.dataset.label ??= button.textContent);
    try {
      await navigator.clipboard.writeText(source.textContent.trim());
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = label), 1500);
    } catch {
      // There is no clipboard over plain HTTP, except on localhost.
      getSelection().selectAllChildren(source);
    }
  }

  document.addEventListener("DOMContentLoaded", () => {
    plainTitle = document.title;
    for (const region of all("[data-live][id]")) served.set(region.id, region.outerHTML);
    showCount(Number(document.querySelector("[data-pending-count]")?.textContent ?? 0));
    showTimes();
    new MutationObserver(showTimes).observe(document.body, { childList: true, subtree: true });
    const statusUrl = document.querySelector("[data-status-url]")?.dataset.statusUrl;
    if (statusUrl) keepFresh(statusUrl);
  });
  document.addEventListener("click", (event) => {
    const button = event.target.closest("button[data-copy]");
    if (button) copy(button);
  });
  for (const type of ["pointerdown", "pointerup", "pointercancel", "contextmenu"]) {
    document.addEventListener(type, () => (pointerIsDown = type === "pointerdown"));
  }
})();
