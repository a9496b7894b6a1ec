// The buttons of "Accept the sure tasks". The service runs the job, and the page follows it.
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-accept]");
  if (!button || (button.dataset.ask && !confirm(button.dataset.ask))) return;
  const { send, refresh, once, tabLinks } = headstartLive;
  const section = button.closest("section");
  const { api } = section.dataset;
  const show = (...parts) => document.getElementById("accept-message").replaceChildren(...parts);
  const maxError = section.querySelector("[name=accept-max-error]").valueAsNumber;
  const bodies = { first: { max_error: maxError }, restart: { max_error: maxError, restart: true } };
  const job = button.dataset.accept;
  once(button, async () => {
    if (job === "tab") return show(...tabLinks(await send("POST", `${api}/tab`)));
    await send("POST", api, bodies[job] ?? { job });
    await refresh();
  }).catch((error) => show(error.message));
});
