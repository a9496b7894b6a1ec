// The buttons that change the gateway's cut-offs.
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-cutoffs]");
  if (!button) return;
  const { send, refresh, once } = window.headstartLive;
  const { api } = document.getElementById("cutoffs").dataset;
  const say = (text, style) => Object.assign(document.getElementById("cutoffs-message"), { textContent: text, className: style });

  // Only what was changed is sent, so that nothing that was set elsewhere is undone.
  function changedClasses() {
    const fields = [...document.querySelectorAll("#cutoffs [data-class]")].filter((field) => field.value !== field.dataset.saved);
    const level = (text) => (text === "" ? null : Number.isFinite(Number(text)) ? Number(text) : text);
    return Object.fromEntries(fields.map((field) => [field.dataset.class, level(field.value.trim().toLowerCase())]));
  }

  const actions = {
    suggested: () => send("POST", `${api}/suggested`),
    classes: () => send("PATCH", api, { classes: changedClasses() }),
    off: () => send("DELETE", api),
  };
  once(button, async () => {
    await actions[button.dataset.cutoffs]();
    await refresh();
    say("Done. It holds for new predictions.", "done");
  }).catch((error) => say(error.message, "problem"));
});
