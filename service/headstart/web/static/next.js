// The form that fills and removes the tab of tasks to label next.
document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (form.id !== "next-form") return;
  event.preventDefault();
  const { send, refresh, once } = window.headstartLive;
  const say = (text) => (document.getElementById("next-message").textContent = text);
  const options = { keep_filled: form.elements.keep_filled.value === "yes" };
  for (const field of form.querySelectorAll("input")) options[field.name] = field.valueAsNumber;
  once(button, async () => {
    say("");
    await (button.name === "off" ? send("DELETE", form.dataset.api) : send("POST", form.dataset.api, options));
    for (const field of form.elements) delete field.dataset.edited;
    button.focus(); // the page does not update while a number is being typed
    await refresh();
  }).catch((error) => say(error.message));
});
