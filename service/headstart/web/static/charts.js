// Draws charts with Observable Plot, and keeps each as wide as its element.
(() => {
  const PRINT_WIDTH = 640; // as in the style sheet
  const NARROW = 600;
  const color = (name) => `var(--${name})`;
  const percent = (share) => `${(share * 100).toFixed(1)}%`;
  const drawings = new WeakMap();

  const resized = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (!target.isConnected) resized.unobserve(target);
      else if (target.clientWidth && target.clientWidth !== +target.firstChild.getAttribute("width")) {
        drawings.get(target)();
      }
    }
  });

  // `options(narrow)` gives those of Plot.plot. A chart in a hidden view is drawn for print.
  function plot(id, options) {
    const element = document.getElementById(id);
    const draw = (width = element.clientWidth || PRINT_WIDTH) => {
      const narrow = width < NARROW;
      element.replaceChildren(Plot.plot({
        width,
        height: parseFloat(getComputedStyle(element).height),
        marginLeft: 44, marginRight: narrow ? 8 : 72, marginTop: 24, marginBottom: 44,
        style: { fontFamily: "inherit", fontSize: "12px", overflow: "visible" },
        ...options(narrow),
      }));
    };
    drawings.set(element, draw);
    draw();
    resized.observe(element);
  }

  for (const [type, width] of [["beforeprint", PRINT_WIDTH], ["afterprint"]]) {
    addEventListener(type, () => document.querySelectorAll(".chart").forEach((chart) => drawings.get(chart)?.(width)));
  }

  // Calls `draw` with the JSON in the element `id`, now and after each refresh of a live page.
  function withData(id, draw) {
    const run = () => {
      const source = document.getElementById(id);
      if (source) draw(JSON.parse(source.textContent));
    };
    document.addEventListener("headstart:refreshed", run);
    run();
  }

  const shareAxis = { domain: [0, 1], tickFormat: ".0%", ticks: 5, tickSize: 0, label: null };
  const titled = (label) => ({ label, labelAnchor: "center", labelArrow: "none" });
  window.headstartCharts = { plot, withData, color, percent, shareAxis, titled };
})();
