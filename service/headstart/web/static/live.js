// Keeps a dashboard page current, and sends its buttons' requests.
(() => {
  const POLL_MILLISECONDS = 1000;
  const FOCUSABLE = "a, button, input, select, summary, [tabindex]";
  const main = document.querySelector("main");
  const status = document.getElementById("connection");
  const parts = () => [...main.querySelectorAll("[data-live]")];
  const served = new Map(parts().map((part) => [part.id, part.outerHTML]));

  // Scripts pass the page's query on to the API, which refuses names that it does not know.
  const address = new URL(location.href);
  for (const name of JSON.parse(main.dataset.foreign)) address.searchParams.delete(name);
  history.replaceState(null, "", address);

  async function send(method, url, body) {
    const headers = { "X-Headstart-Page": "1", "Content-Type": "application/json" };
    const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) });
    const answer = response.status === 204 ? {} : await response.json();
    if (!response.ok) throw new Error(answer.error);
    return answer;
  }

  // Swaps a part of the page, and leaves the reader where they were in it, with what they typed.
  function replace(old, fresh) {
    const focused = [...old.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
    const scrolled = [...old.querySelectorAll(".scroll")].map((table) => table.scrollLeft);
    for (const details of old.querySelectorAll("details[id][open]")) {
      fresh.querySelector(`#${details.id}`)?.setAttribute("open", "");
    }
    for (const kept of old.querySelectorAll("[data-keep]")) fresh.querySelector(`#${kept.id}`)?.replaceWith(kept);
    for (const typed of old.querySelectorAll("[data-edited]")) {
      const field = fresh.querySelector(`[name="${typed.name}"]`);
      if (field) Object.assign(field, { value: typed.value }).dataset.edited = "";
    }
    old.replaceWith(fresh);
    fresh.querySelectorAll(".scroll").forEach((table, n) => (table.scrollLeft = scrolled[n] ?? 0));
    fresh.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
  }

  // A swap would take away what the reader is typing in or holding.
  const busy = () => main.querySelector("[data-live] :active, [data-live] input[type=number]:focus");

  async function refresh(wait = () => false) {
    const response = await fetch(location.href);
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (wait()) return;
    const { scrollX, scrollY } = window;
    for (const old of parts()) {
      const fresh = page.getElementById(old.id);
      if (served.get(old.id) === fresh.outerHTML) continue;
      served.set(old.id, fresh.outerHTML);
      replace(old, fresh);
    }
    main.dataset.revision = page.querySelector("main").dataset.revision;
    document.dispatchEvent(new Event("headstart:refreshed"));
    scrollTo(scrollX, scrollY);
  }

  async function poll() {
    const began = performance.now();
    let state = "Live";
    try {
      const stale = !document.hidden && (await send("GET", main.dataset.poll)) !== main.dataset.revision;
      if (stale && !busy()) await refresh(busy);
    } catch {
      state = "Not updating";
    }
    if (status.textContent !== state) status.textContent = state;
    // A page that is slow to make is asked for less often.
    setTimeout(poll, Math.max(POLL_MILLISECONDS, 4 * (performance.now() - began)));
  }

  // Runs a button's action, and ignores the button until that has ended.
  async function once(button, action) {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    try {
      await action();
    } finally {
      button.ariaDisabled = null;
    }
  }

  // What to show for tabs that were made in Label Studio: a link to each.
  function tabLinks({ links, left_out: leftOut }) {
    const count = (tasks) => `${tasks.toLocaleString("en")} ${tasks === 1 ? "task" : "tasks"}`;
    const shown = links.flatMap(({ tasks, url }, n) => {
      const link = Object.assign(document.createElement("a"), url && { href: url, target: "_blank" });
      link.textContent = links.length > 1 ? `Open tab ${n + 1} (${count(tasks)})` : `Open the ${count(tasks)}`;
      return n ? [" · ", link] : [link];
    });
    return leftOut ? [...shown, ` · no room for ${count(leftOut)}`] : shown;
  }

  document.addEventListener("input", ({ target }) => {
    if (target.form) target.dataset.edited = "";
  });

  // The second click of a double click comes after a quick action has ended.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("[data-post], [data-action]")) event.stopImmediatePropagation();
  }, true);

  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-post]");
    if (!button || (button.dataset.confirm && !confirm(button.dataset.confirm))) return;
    once(button, async () => {
      const answer = await send(button.dataset.method ?? "POST", button.dataset.post);
      if (!button.dataset.then) return refresh();
      location.assign(button.dataset.then.replace(/\{(\w+)\}/, (_, name) => answer[name]));
    }).catch((error) => alert(error.message));
  });

  window.headstartLive = { send, refresh, once, tabLinks };
  setTimeout(poll, POLL_MILLISECONDS);
})();
