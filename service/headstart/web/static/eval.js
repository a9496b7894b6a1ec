// Draws the clean score beside the assistance score, by model version.
(() => {
  const { plot, color } = window.headstartCharts;
  const LONGEST_TICK = 14;
  const percent = (share) => `${(share * 100).toFixed(1)}%`;
  // Plotly reads tags and entities in every text, and a version's name is the user's.
  const asText = (name) => name.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  const shortened = (name) => (name.length > LONGEST_TICK ? `…${name.slice(1 - LONGEST_TICK)}` : name);

  function curve(points, side, name, tint, symbol) {
    const known = points.map((point, x) => ({ x, version: point.version, ...point[side] }));
    const shown = known.filter((point) => point.score != null);
    const interval = (p) => (p.low == null ? "" : ` (${percent(p.low)} to ${percent(p.high)})`);
    return {
      name,
      x: shown.map((point) => point.x),
      y: shown.map((point) => point.score),
      mode: "lines+markers",
      line: { color: tint, width: 2 },
      marker: { symbol, size: 7 },
      error_y: {
        array: shown.map((point) => (point.high ?? point.score) - point.score),
        arrayminus: shown.map((point) => point.score - (point.low ?? point.score)),
        color: tint, thickness: 1, width: 3,
      },
      hoverinfo: "text",
      hovertext: shown.map((p) => `${asText(p.version)}<br>${name} ${percent(p.score)}${interval(p)}`),
    };
  }

  function draw() {
    const source = document.getElementById("eval-data");
    if (!source) return;
    const { metric, points } = JSON.parse(source.textContent);
    const curves = [
      curve(points, "assistance", "Assistance score", color("accent"), "circle"),
      curve(points, "clean", metric, color("deleted"), "square"),
    ];
    plot("eval-chart", curves, (narrow) => {
      const step = Math.ceil(points.length / (narrow ? 4 : 12));
      const ticks = [...points.keys()].filter((x) => (points.length - 1 - x) % step === 0);
      return {
        hovermode: "closest",
        xaxis: {
          title: { text: "Model version", standoff: 6 }, range: [-0.5, points.length - 0.5],
          tickvals: ticks, ticktext: ticks.map((x) => asText(shortened(points[x].version))),
          automargin: true, showgrid: false, zeroline: false, fixedrange: true,
        },
        yaxis: {
          range: [0, 1.03], tickformat: ".0%", ticksuffix: " ", fixedrange: true,
          gridcolor: color("paper"), zerolinecolor: color("line"),
        },
      };
    });
  }

  document.addEventListener("headstart:refreshed", draw);
  draw();
})();
