// The settings form. It sends only what differs from the saved settings, so that it never undoes
// what was saved elsewhere in the meantime.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.id !== "settings-form") return;
  event.preventDefault();
  const { send, refresh } = window.headstartLive;
  const say = (text, style) => Object.assign(document.getElementById("settings-message"), { textContent: text, className: style });
  const fields = [...form.querySelectorAll("[data-setting]")];
  const changed = fields.filter((field) => field.value !== field.dataset.saved);
  const url = new URL(location.href);
  for (const field of fields) url.searchParams.delete(field.name);
  const values = changed.map((field) => [field.name, field.value || JSON.parse(field.dataset.default)]);

  if (event.submitter?.name !== "save") {
    for (const [name, value] of values) if (value !== null) url.searchParams.set(name, value);
    history.pushState(null, "", url);
    return location.reload();
  }
  if (!changed.length) return say("Nothing was changed.", "muted");
  try {
    await send("PATCH", form.dataset.save, Object.fromEntries(values));
    for (const field of changed) delete field.dataset.edited;
    history.replaceState(null, "", url);
    await refresh();
    say(`Saved ${changed.map((field) => field.name).join(", ")}.`, "done");
  } catch (error) {
    say(error.message, "problem");
  }
});
