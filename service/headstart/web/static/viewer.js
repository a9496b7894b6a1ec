// The explorer's large view: one example, with before and after, and its regions listed.
(() => {
  const { element, words, drawPanel, regionsOf, nameOf } = window.headstartOverlay;
  const dialog = document.getElementById("viewer");
  if (!dialog) return;
  const part = (name) => dialog.querySelector(`[data-part="${name}"]`);
  const SIDES = { split: ["predicted", "final"], overlay: [null], before: ["predicted"], after: ["final"] };
  const TITLES = { predicted: "Before: the prelabel", final: "After: the final label" };
  let shown;

  function drawStage() {
    const { example, fits } = shown;
    const compared = (example.status ?? "compared") === "compared";
    dialog.querySelector(".modes").hidden = !compared;
    const sides = compared ? SIDES[dialog.querySelector("[name=mode]:checked").value] : [null];
    part("stage").style.setProperty("--columns", sides.length);
    part("stage").replaceChildren(...example.panels.flatMap((panel, n) => sides.map((side) => {
      const figure = element("figure", {}, side && element("figcaption", {}, TITLES[side]), drawPanel(panel, example.contents?.[n], { side, fits, large: true }));
      figure.dataset.panel = n;
      return figure;
    })));
  }

  function regionRow(region, panel) {
    const overlap = region.overlap < 0 ? `${(-region.overlap).toFixed(0)} px off` : `IoU ${region.overlap?.toFixed(2)}`;
    const facts = [
      region.outcome && words(region.outcome),
      region.confidence != null && `confidence ${region.confidence.toFixed(2)}`,
      region.outcome === "adjusted" && region.overlap != null && overlap,
    ];
    const row = element(`li.region.${region.outcome || "plain"}`, { tabIndex: 0 },
      element("strong", {}, nameOf(region)), element("span.muted", {}, facts.filter(Boolean).join(" · ")));
    Object.assign(row.dataset, { region: region.number, panel });
    return row;
  }

  function show(example, { position, total, fits }) {
    shown = { example, fits };
    part("title").textContent = `Task ${example.task}`;
    part("position").textContent = `${(position + 1).toLocaleString("en")} of ${total.toLocaleString("en")}`;
    Object.assign(part("link"), { hidden: !example.url, href: example.url ?? "" });
    const facts = {
      "Left out": example.status && example.status !== "compared" && words(example.status),
      Version: example.model_version,
      Labeler: example.labeler_name,
      Labeled: example.annotated_at && `${example.annotated_at.slice(0, 16).replace("T", " ")} UTC`,
      Took: example.seconds != null && `${example.seconds.toFixed(1)} s`,
      File: example.contents?.[0]?.name,
    };
    part("facts").replaceChildren(...Object.entries(facts).filter(([, value]) => value).flatMap(
      ([name, value]) => [element("dt", {}, name), element("dd", {}, value)],
    ));
    part("regions").replaceChildren(...example.panels.flatMap((panel, n) => regionsOf(panel).map((region) => regionRow(region, n))));
    dialog.querySelector("[data-step='-1']").ariaDisabled = position === 0 ? "true" : null;
    dialog.querySelector("[data-step='1']").ariaDisabled = position === total - 1 ? "true" : null;
    if (!dialog.open) dialog.showModal();
    drawStage();
  }

  // Pointing at a region, in the list or in the picture, brings it forward in both.
  function point({ target }) {
    const key = (node) => `${node.closest("[data-panel]").dataset.panel} ${node.dataset.region}`;
    const pointed = target.closest("[data-region]");
    dialog.classList.toggle("pointing", !!pointed);
    for (const node of dialog.querySelectorAll("[data-region]")) node.classList.toggle("pointed", !!pointed && key(node) === key(pointed));
  }

  const step = (by) => dialog.dispatchEvent(new CustomEvent("step", { detail: by }));
  dialog.addEventListener("pointerover", point);
  dialog.addEventListener("focusin", point);
  dialog.addEventListener("change", drawStage);
  dialog.addEventListener("click", ({ target }) => {
    if (target === dialog || target.closest("[data-close]")) dialog.close();
    else if (target.closest("[data-step]")) step(+target.closest("[data-step]").dataset.step);
  });
  document.addEventListener("keydown", (event) => {
    if (!dialog.open || event.altKey || event.ctrlKey || event.metaKey) return;
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const mode = dialog.querySelectorAll("[name=mode]")[event.key - 1];
    if (by) step(by);
    else if (mode) mode.click();
    if (by || mode) event.preventDefault();
  });

  window.headstartViewer = { dialog, show };
})();
