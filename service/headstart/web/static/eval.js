// Draws the clean score beside the assistance score, by model version.
(() => {
  const { plot, withData, color, percent, shareAxis, titled } = window.headstartCharts;
  const LONGEST_TICK = 14;
  const shortened = (name) => (name.length > LONGEST_TICK ? `…${name.slice(1 - LONGEST_TICK)}` : name);
  const interval = (p) => (p.low == null ? "" : ` (${percent(p.low)} to ${percent(p.high)})`);

  function curve(points, side, name) {
    const known = points.map((point, x) => ({ x, name, version: point.version, live: point.live, ...point[side] }));
    return known.filter((point) => point.score != null);
  }

  function marks(shown, tint, symbol) {
    return [
      Plot.ruleX(shown, { x: "x", y1: "low", y2: "high", stroke: tint }),
      Plot.line(shown, { x: "x", y: "score", stroke: tint, strokeWidth: 2 }),
      Plot.dot(shown, { x: "x", y: "score", r: 4, fill: tint, symbol, className: "points" }),
    ];
  }

  withData("eval-data", ({ metric, points }) => {
    const assistance = curve(points, "assistance", "Assistance score");
    const scored = curve(points, "clean", metric);
    const [clean, candidates] = [true, false].map((live) => scored.filter((p) => p.live === live));
    const title = (p) => `${p.version}${p.live ? "" : " (candidate)"}\n${p.name} ${percent(p.score)}${interval(p)}`;
    plot("eval-chart", (narrow) => {
      const step = Math.ceil(points.length / (narrow ? 3 : 9));
      const ticks = [...points.keys()].filter((x) => (points.length - 1 - x) % step === 0);
      return {
        x: { ...titled("Model version"), domain: [-0.5, points.length - 0.5], ticks, tickFormat: (x) => shortened(points[x].version) },
        y: { ...shareAxis, grid: true },
        marks: [
          marks(assistance, color("accent"), "circle"),
          marks(clean, color("deleted"), "square"),
          Plot.ruleX(candidates.slice(0, 1), { x: (p) => p.x - 0.5, strokeDasharray: "3 4", strokeOpacity: 0.4 }),
          Plot.ruleX(candidates, { x: "x", y1: "low", y2: "high", stroke: color("deleted") }),
          Plot.dot(candidates, { x: "x", y: "score", r: 5, symbol: "diamond2", stroke: color("deleted"), fill: "white", className: "candidates" }),
          Plot.tip([...assistance, ...scored], Plot.pointer({ x: "x", y: "score", title })),
        ],
      };
    });
  });
})();
