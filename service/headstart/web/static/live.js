// Keeps a dashboard page current, and sends its buttons' requests.
(() => {
  const POLL_MILLISECONDS = 1000;
  const FOCUSABLE = "a, button, input, select, summary, [tabindex]";
  const main = document.querySelector("main");
  const status = document.getElementById("connection");

  async function send(method, url, body) {
    const headers = { "X-Headstart-Page": "1", "Content-Type": "application/json" };
    const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) });
    const answer = response.status === 204 ? {} : await response.json();
    if (!response.ok) throw new Error(answer.error);
    return answer;
  }

  // Swaps a part of the page, and leaves the reader where they were in it.
  function replace(old, fresh) {
    const focused = [...old.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
    const scrolled = [...old.querySelectorAll(".scroll")].map((table) => table.scrollLeft);
    for (const details of old.querySelectorAll("details[id][open]")) {
      fresh.querySelector(`#${details.id}`)?.setAttribute("open", "");
    }
    for (const chart of old.querySelectorAll(".js-plotly-plot")) Plotly.purge(chart);
    old.replaceWith(fresh);
    fresh.querySelectorAll(".scroll").forEach((table, n) => (table.scrollLeft = scrolled[n] ?? 0));
    fresh.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
  }

  // A swap would take away what the reader is typing in or holding.
  const busy = () => main.querySelector("[data-live] :active, [data-live] input[type=number]:focus");

  async function refresh() {
    if ((await send("GET", main.dataset.poll)) === main.dataset.revision || busy()) return;
    const response = await fetch(location.href);
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (busy()) return;
    const { scrollX, scrollY } = window;
    for (const old of main.querySelectorAll("[data-live]")) replace(old, page.getElementById(old.id));
    main.dataset.revision = page.querySelector("main").dataset.revision;
    document.dispatchEvent(new Event("headstart:refreshed"));
    scrollTo(scrollX, scrollY);
  }

  async function poll() {
    const began = performance.now();
    let state = "Live";
    try {
      if (!document.hidden) await refresh();
    } catch {
      state = "Not updating";
    }
    if (status.textContent !== state) status.textContent = state;
    // A page that is slow to make is asked for less often.
    setTimeout(poll, Math.max(POLL_MILLISECONDS, 4 * (performance.now() - began)));
  }

  document.addEventListener("click", async ({ target }) => {
    const button = target.closest("[data-post]");
    if (!button) return;
    try {
      const answer = await send("POST", button.dataset.post);
      location.assign(button.dataset.then.replace(/\{(\w+)\}/, (_, name) => answer[name]));
    } catch (error) {
      alert(error.message);
    }
  });

  document.getElementById("settings-form")?.addEventListener("submit", async (event) => {
    if (event.submitter?.name !== "save") return;
    event.preventDefault();
    const form = event.target;
    const fields = [...form.querySelectorAll("[data-setting]")];
    const values = fields.filter((field) => field.value).map((field) => [field.name, field.value]);
    try {
      await send("PUT", form.dataset.save, Object.fromEntries(values));
      const url = new URL(location.href);
      for (const field of fields) url.searchParams.delete(field.name);
      history.replaceState(null, "", url);
      location.reload();
    } catch (error) {
      form.querySelector("[role=alert]").textContent = error.message;
    }
  });

  window.headstartLive = { send };
  setTimeout(poll, POLL_MILLISECONDS);
})();
