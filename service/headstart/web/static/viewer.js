// The explorer's large view: one example, with before and after, and its regions listed.
(() => {
  const { element, words, drawPanel, regionsOf, nameOf, look, viewOf } = window.headstartOverlay;
  const dialog = document.getElementById("viewer");
  if (!dialog) return;
  const part = (name) => dialog.querySelector(`[data-part="${name}"]`);
  const SIDES = { split: ["predicted", "final"], overlay: [null], before: ["predicted"], after: ["final"] };
  const TITLES = { predicted: "Before: the prelabel", final: "After: the final label" };
  let shown, view, dragged;
  const lookAt = (wanted) => {
    view = look(part("stage"), wanted);
    dialog.classList.toggle("zoomed", view.zoom > 1);
  };

  function drawStage() {
    const { example, fits } = shown;
    const compared = (example.status ?? "compared") === "compared";
    dialog.querySelector(".modes").hidden = !compared;
    const sides = compared ? SIDES[dialog.querySelector("[name=mode]:checked").value] : [null];
    // Wide pictures come out larger one above the other.
    const { clientWidth: width, clientHeight: height } = part("stage");
    const [first] = example.panels;
    const ratio = first?.shapes.some((shape) => shape.outlines.length) ? first.width / first.height : 0;
    const stacked = example.panels.length === 1 && Math.min(width, (height / 2 - 32) * ratio) > width / 2;
    part("stage").style.setProperty("--columns", stacked ? 1 : sides.length);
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
      region.outcome === "adjusted" && region.control == null && region.overlap < 1 && overlap,
      region.final?.edits && "text edited",
    ];
    const row = element(`li.region.${region.outcome || "plain"}`, { tabIndex: 0 },
      element("strong", {}, nameOf(region)), element("span.muted", {}, facts.filter(Boolean).join(" · ")));
    row.onclick = () => lookAt(view.zoom > 1 && shown.closeUp === region ? {} : viewOf(shown.example.panels[panel], [(shown.closeUp = region)]));
    row.onkeydown = ({ key }) => key === "Enter" && row.click();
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
    lookAt();
    drawStage();
  }

  // Pointing at a region, in the list or in the picture, brings it forward in both.
  function point({ target }) {
    const key = (node) => `${node.closest("[data-panel]").dataset.panel} ${node.dataset.region}`;
    const pointed = target.closest("[data-region]");
    dialog.classList.toggle("pointing", !!pointed);
    for (const node of dialog.querySelectorAll("[data-region]")) node.classList.toggle("pointed", !!pointed && key(node) === key(pointed));
  }

  // The wheel zooms both sides at once, around the pointer, and a drag moves them.
  function zoomBy(factor, event) {
    const frame = event?.target.closest(".stage").firstChild.getBoundingClientRect();
    const [x, y] = frame ? [(event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height] : [view.x, view.y];
    const { zoom } = look(part("stage"), { zoom: view.zoom * factor });
    lookAt({ zoom, x: x + ((view.x - x) * view.zoom) / zoom, y: y + ((view.y - y) * view.zoom) / zoom });
  }
  const onPicture = (type, handle) => dialog.addEventListener(type, (event) => event.target.closest(".stage") && handle(event), { passive: false });
  onPicture("wheel", (event) => {
    event.preventDefault();
    zoomBy(Math.exp(-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) / 300, 0.3)), event);
  });
  onPicture("dblclick", (event) => (view.zoom > 1 ? lookAt() : zoomBy(3, event)));
  onPicture("pointerdown", (event) => (dragged = event.target.closest(".stage").firstChild));
  dialog.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
    if (!buttons) dragged = null;
    if (dragged) lookAt({ zoom: view.zoom, x: view.x - movementX / dragged.offsetWidth, y: view.y - movementY / dragged.offsetHeight });
  });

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
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 0.01 }[event.key];
    if (by) step(by);
    else if (factor) zoomBy(factor);
    else if (mode) mode.click();
    if (by || factor || mode) event.preventDefault();
  });

  window.headstartViewer = { dialog, show };
})();
