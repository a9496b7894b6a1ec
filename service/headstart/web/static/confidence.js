// The Confidence section. Moving a threshold sums a histogram of at most 1,001 steps, so it is
// as quick for a million regions as for ten.
(() => {
  const BARS = 50;
  const ROC_MARGIN = 0.03;
  const KEY_STEPS = { ArrowLeft: -0.01, ArrowDown: -0.01, ArrowRight: 0.01, ArrowUp: 0.01, PageDown: -0.1, PageUp: 0.1, Home: -1, End: 1 };
  const { plot, withData, color, titled } = window.headstartCharts;
  const { element } = window.headstartOverlay;
  const find = (selector) => document.querySelector(`#confidence ${selector}`);
  const show = (name, text) => (find(`[data-show="${name}"]`).textContent = text);
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const share = (part, whole) => (whole ? `${((100 * part) / whole).toFixed(1)}%` : "–");
  const number = (value) => Math.round(value).toLocaleString("en");

  // These outlive a refresh of the page's content.
  let data, subject, moved, dragged, interTimer;
  const thresholds = () => moved ?? { t1: data.t1, t2: data.t2 };

  function below(side, threshold) {
    const histogram = data[subject].histogram;
    return sum(histogram[side].filter((_, step) => histogram.confidence[step] < threshold - 1e-9));
  }

  function row(side) {
    if (!moved) return data[subject].matrix[side];
    const [low, high, all] = [moved.t1, moved.t2, Infinity].map((threshold) => below(side, threshold));
    return { negative: low, inter: high - low, positive: all - high };
  }

  function drawScoreGraph() {
    const histogram = data[subject].histogram;
    const bars = (side, sign, fill) => {
      const heights = Array(BARS).fill(0);
      histogram.confidence.forEach((confidence, step) => {
        heights[Math.min(Math.floor(confidence * BARS + 1e-9), BARS - 1)] += histogram[side][step];
      });
      // Each side is drawn in shares of its own total, or a rare one would not show.
      const y = (height) => (sign * height) / (sum(heights) || 1);
      const edges = { x1: (_, bar) => bar / BARS, x2: (_, bar) => (bar + 1) / BARS, insetLeft: 0.5, insetRight: 0.5 };
      return Plot.rectY(heights, { ...edges, y1: 0, y2: y, fill: color(fill), title: number });
    };
    plot("confidence-chart", () => ({
      marginLeft: 28, marginRight: 28, marginTop: 30, // as `.rail` in the style sheet
      x: { ...titled("Confidence"), domain: [0, 1] },
      y: { axis: null },
      marks: [bars("positives", 1, "kept"), bars("negatives", -1, "deleted"), Plot.ruleY([0])],
    }));
  }

  function drawRoc() {
    const rates = (side) => {
      const steps = data[subject].histogram[side];
      const all = sum(steps) || 1;
      let running = 0;
      return [0, ...steps.toReversed().map((weight) => (running += weight) / all)];
    };
    const axis = (text) => ({ ...titled(text), domain: [-ROC_MARGIN, 1 + ROC_MARGIN], ticks: 5, tickSize: 0, grid: true });
    const known = data[subject].auc !== null;
    find(".marks").hidden = !known;
    plot("roc-chart", () => ({
      marginLeft: 56, marginRight: 24, marginTop: 20, // as `.marks` in the style sheet
      x: axis("1 − specificity"),
      y: axis("Sensitivity"),
      marks: [
        Plot.line([[0, 0], [1, 1]], { strokeDasharray: "4 4", strokeWidth: 1 }),
        known ? Plot.line(d3.zip(rates("negatives"), rates("positives")), { stroke: color("accent"), strokeWidth: 2.5 }) : null,
      ],
    }));
  }

  // A cell links to its examples where it counts the regions that the explorer lists.
  function showCount(side, column, count) {
    const { t1, t2 } = thresholds();
    const [low, high] = { negative: [0, t1], inter: [t1, t2], positive: [t2, 1] }[column];
    const outcome = side === "positives" ? "kept,adjusted,class_changed" : "deleted";
    const query = new URLSearchParams({ outcome, min_confidence: low, max_confidence: high });
    const listed = count && subject === "regions" && find("#matrix").dataset.linked.includes(column);
    const shown = listed ? element("a.count", { href: `#corrections?${query}` }, number(count)) : number(count);
    find(`[data-show="${side}-${column}"]`).replaceChildren(shown);
  }

  function update() {
    const current = thresholds();
    for (const [name, value] of Object.entries(current)) {
      find(`[data-handle="${name}"]`).setAttribute("aria-valuenow", value);
      find(".rail").style.setProperty(`--${name}`, `${value * 100}%`);
      const fields = [find(`[data-threshold="${name}"]`), moved && document.querySelector(`[data-setting][name="${name}"]`)];
      for (const field of fields) if (field && field !== document.activeElement) field.value = value;
    }
    const rows = { positives: row("positives"), negatives: row("negatives") };
    for (const [side, cells] of Object.entries(rows)) {
      for (const [column, value] of Object.entries(cells)) showCount(side, column, value);
    }
    const { positives, negatives } = rows;
    const [allPositive, allNegative] = [positives, negatives].map((cells) => sum(Object.values(cells)));
    show("sensitivity", share(positives.positive, allPositive));
    show("specificity", share(negatives.negative, allNegative));
    show("precision", share(positives.positive, positives.positive + negatives.positive));

    const whatIf = data.what_if;
    const unmoved = current.t1 === data.t1;
    const score = unmoved ? whatIf.score : whatIf.steps_score[whatIf.steps_t1.findLastIndex((t1) => t1 <= current.t1 + 1e-9)];
    show("what-if", score === null ? "–" : `${unmoved && whatIf.exact ? "" : "about "}${share(score, 1)}`);
    const query = new URLSearchParams(location.search);
    query.set("confidence_threshold", current.t1);
    find("#what-if-report")?.setAttribute("href", `?${query}#overview`);

    // The marks lie over the chart, since drawing it again would take longer than a frame.
    for (const name of ["t1", "t2"]) {
      const rate = (cells, all) => (cells.positive + (name === "t1" ? cells.inter : 0)) / all;
      const along = (value) => `${(100 * (value + ROC_MARGIN)) / (1 + 2 * ROC_MARGIN)}%`;
      const place = { left: along(rate(negatives, allNegative)), bottom: along(rate(positives, allPositive)) };
      Object.assign(find(`[data-mark="${name}"]`).style, place);
    }
    updateInter();
    updateShareLinks();
  }

  function address(path) {
    const query = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries({ ...thresholds(), inter_by: subject })) query.set(name, value);
    return `${document.getElementById("confidence").dataset.api}/${path}?${query}`;
  }

  function showInter({ count }, note = "") {
    show("inter-count", number(count));
    show("inter-note", note);
  }

  // A report that is kept or downloaded must have the thresholds that the page shows.
  function updateShareLinks() {
    for (const element of document.querySelectorAll("#share .actions > *")) {
      const attribute = element.dataset.post ? "data-post" : "href";
      const url = new URL(element.getAttribute(attribute), location.href);
      for (const [name, value] of Object.entries({ ...moved, inter_by: subject })) url.searchParams.set(name, value);
      element.setAttribute(attribute, url.pathname + url.search);
    }
  }

  function updateInter() {
    const csv = find("#inter-csv");
    if (csv) csv.href = address("inter.csv");
    const { t1, t2 } = thresholds();
    find("#inter-examples").href = `#corrections?${new URLSearchParams({ min_confidence: t1, max_confidence: t2 })}`;
    clearTimeout(interTimer);
    if (!moved) return showInter(data[subject].inter);
    if (!csv) return showInter(data[subject].inter, `, counted from ${data.t1} to ${data.t2}`);
    interTimer = setTimeout(async () => {
      const asked = address("inter");
      const inter = await window.headstartLive.send("GET", asked).catch(() => null);
      if (inter && asked === address("inter")) showInter(inter);
    }, 300);
  }

  // A threshold that passes the other takes it along.
  function move(name, wanted) {
    const value = Math.round(Math.min(Math.max(wanted, 0), 1) * 1000) / 1000;
    const { t1, t2 } = thresholds();
    moved = name === "t1" ? { t1: value, t2: Math.max(t2, value) } : { t1: Math.min(t1, value), t2: value };
    show("message", "");
    update();
  }

  function draw(fresh = data) {
    data = fresh;
    subject ??= find("[name=subject]:checked").value;
    find(`[name=subject][value=${subject}]`).checked = true;
    for (const name of ["regions", "views"]) find(`[data-subject=${name}]`).hidden = name !== subject;
    const curve = data[subject];
    find("#confidence-body").hidden = !curve.positives && !curve.negatives;
    if (find("#confidence-body").hidden) return;
    show("auc", curve.auc === null ? "not known" : `${curve.auc.toFixed(3)}, ${curve.reading}`);
    show("unit", curve.weighted ? "in pixels" : "");
    show("suggested-t2", curve.suggested_t2 ?? "none yet");
    drawScoreGraph();
    drawRoc();
    update();
  }

  const actions = {
    suggest() {
      move("t2", data[subject].suggested_t2 ?? 1);
      move("t1", data.suggested_t1 ?? 0);
    },
    async save() {
      await window.headstartLive.send("PATCH", address("settings").split("?")[0], thresholds());
      const url = new URL(location.href);
      for (const name of ["t1", "t2"]) url.searchParams.delete(name);
      history.replaceState(null, "", url);
      moved = null;
      await window.headstartLive.refresh();
      show("message", "Saved.");
    },
    async apply() {
      await window.headstartLive.send("PATCH", document.getElementById("cutoffs").dataset.api, { overall: thresholds().t1 });
      await window.headstartLive.refresh();
      show("message", "Done. It holds for new predictions.");
    },
  };

  const on = (type, selector, handle) => document.addEventListener(type, (event) => {
    const target = event.target.closest?.(`#confidence ${selector}`);
    if (target) handle(target, event);
  });
  on("click", "[data-action]", async (button) => {
    try {
      const action = actions[button.dataset.action];
      await (window.headstartLive?.once(button, action) ?? action());
    } catch (error) {
      show("message", error.message);
    }
  });
  on("change", "[name=subject]", (radio) => {
    subject = radio.value;
    draw();
  });
  on("change", "[data-option]", (box) => {
    const query = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries({ ...moved, [box.dataset.option]: box.checked, inter_by: subject })) query.set(name, value);
    location.assign(`?${query}#confidence`);
  });
  on("change", "[data-threshold]", (field) => {
    if (!Number.isNaN(field.valueAsNumber)) move(field.dataset.threshold, field.valueAsNumber);
    field.value = thresholds()[field.dataset.threshold];
  });
  on("keydown", "[data-handle]", (handle, event) => {
    if (!(event.key in KEY_STEPS)) return;
    event.preventDefault();
    const name = handle.dataset.handle;
    move(name, thresholds()[name] + KEY_STEPS[event.key] / (event.shiftKey ? 10 : 1));
  });
  on("pointerdown", "[data-handle]", (handle) => (dragged = handle.dataset.handle));
  document.addEventListener("pointermove", (event) => {
    if (!dragged) return;
    const rail = find(".rail").getBoundingClientRect();
    move(dragged, (event.clientX - rail.left) / rail.width);
  });
  for (const type of ["pointerup", "pointercancel"]) document.addEventListener(type, () => (dragged = null));

  withData("confidence-data", draw);
})();
