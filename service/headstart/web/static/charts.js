// Draws the charts of a report. Only numbers reach Plotly, which would read markup in a text.
(() => {
  const OUTCOMES = ["kept", "adjusted", "class_changed", "deleted", "missed"];
  const MOST_SESSION_LABELS = 12;
  const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  const words = (name) => name[0].toUpperCase() + name.slice(1).replace("_", " ");
  const percent = (share) => `${(share * 100).toFixed(1)}%`;

  function plot(id, traces, layout) {
    const element = document.getElementById(id);
    const narrow = element.clientWidth < 600;
    const shared = {
      margin: { l: 44, r: narrow ? 8 : 72, t: 24, b: 44 },
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: color("muted") },
      showlegend: false,
      hoverlabel: { bgcolor: "#fff", bordercolor: color("line"), font: { color: color("ink") } },
    };
    const config = { displayModeBar: false, responsive: true };
    return Plotly.newPlot(element, traces, { ...shared, ...layout(narrow) }, config);
  }

  // Each point covers a stretch of images. A session follows the one before it.
  function layOut(points) {
    const sessions = new Map();
    let end = 0;
    for (const point of points) {
      point.start = end;
      point.end = end += point.images;
      point.x = (point.start + point.end) / 2;
      if (!sessions.has(point.session)) sessions.set(point.session, []);
      sessions.get(point.session).push(point);
    }
    return sessions;
  }

  function heading(point) {
    const { first_iteration: first, last_iteration: last } = point;
    const iterations = first === last ? `iteration ${first}` : `iterations ${first} to ${last}`;
    return `Session ${point.session}, ${iterations}`;
  }

  function band(x, low, high, fillcolor) {
    const around = { x: [...x, ...x.toReversed()], y: [...high, ...low.toReversed()] };
    return { ...around, fill: "toself", fillcolor, mode: "none", hoverinfo: "skip" };
  }

  function scoreTraces(points, dense) {
    const scored = points.filter((point) => point.score !== null);
    const column = (name) => scored.map((point) => point[name]);
    const line = {
      x: column("x"),
      y: column("score"),
      mode: dense && scored.length > 1 ? "lines" : "lines+markers",
      line: { color: color("accent"), width: 2 },
      hoverinfo: "text",
      text: scored.map(
        (p) => `${heading(p)}<br>Score ${percent(p.score)} (${percent(p.low)} to ${percent(p.high)})`,
      ),
    };
    if (scored.length === 1) {
      const [{ score, low, high }] = scored;
      line.error_y = { array: [high - score], arrayminus: [score - low], color: color("adjusted") };
    }
    return [band(column("x"), column("low"), column("high"), "rgba(26,95,168,0.14)"), line];
  }

  function forecastTraces({ forecast, level }, from, unit) {
    if (!forecast || level === null) return [];
    const x = [from, from + forecast.images];
    const path = (gain) => [level, Math.min(1, level + gain)];
    const text = `Forecast: +${(forecast.gain * 100).toFixed(1)} points in ${forecast.images} ${unit}s`;
    const line = { color: color("deleted"), width: 2, dash: "dot" };
    return [
      band(x, path(forecast.low), path(forecast.high), "rgba(212,96,15,0.25)"),
      { x, y: path(forecast.gain), mode: "lines", line, hoverinfo: "text", text, name: "forecast" },
    ];
  }

  function outcomeTraces(points) {
    const total = (point) => OUTCOMES.reduce((sum, name) => sum + point[name], 0);
    return OUTCOMES.map((name) => ({
      type: "bar",
      x: points.map((point) => point.x),
      width: points.map((point) => point.images * (points.length > 200 ? 1 : 0.9)),
      y: points.map((point) => point[name] / (total(point) || 1)),
      marker: { color: color(name), line: { width: 0 } },
      hoverinfo: "text",
      hovertext: points.map((p) => `${heading(p)}<br>${words(name)}: ${p[name]} of ${total(p)}`),
    }));
  }

  function sessionMarks(sessions, narrow) {
    const marked = sessions.size > 1 ? [...sessions].slice(-MOST_SESSION_LABELS) : [];
    const line = { color: color("muted"), width: 1 };
    const upright = (x) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line });
    return {
      shapes: marked.map(([, [first]]) => first.start).filter(Boolean).map(upright),
      annotations: marked.map(([number, [first]]) => ({
        text: `${narrow ? "#" : "Session "}${number}`, x: first.start, xanchor: "left",
        yref: "paper", y: 1, yanchor: "bottom", showarrow: false,
      })),
    };
  }

  function levelMarks(levels, narrow) {
    const line = { color: "#8a94a0", width: 1, dash: "dash" };
    const starts = Object.entries(levels);
    return {
      shapes: starts.filter(([, y]) => y).map(([, y]) => (
        { type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line, layer: "below" }
      )),
      annotations: starts.map(([name, y]) => ({
        text: words(name), xref: "paper", x: 1, xanchor: narrow ? "right" : "left",
        y, yanchor: "bottom", showarrow: false,
      })),
    };
  }

  function draw() {
    const source = document.getElementById("chart-data");
    if (!source) return;
    const { points, trend, newest, levels, unit } = JSON.parse(source.textContent);
    const sessions = layOut(points);
    const forecast = forecastTraces(trend, (sessions.get(newest) ?? points).at(-1).end, unit);
    const end = Math.max(points.at(-1).end, ...forecast.flatMap((trace) => trace.x));
    const axes = () => ({
      xaxis: {
        title: { text: `${words(unit)}s compared`, standoff: 6 }, range: [0, end], tickformat: ",d",
        dtick: end < 10 ? 1 : undefined, showgrid: false, zeroline: false, fixedrange: true,
      },
      yaxis: { range: [0, 1.03], tickformat: ".0%", showgrid: false, ticksuffix: " ", zerolinecolor: color("line"), fixedrange: true },
    });
    const lines = [...sessions.values()].flatMap((own) => scoreTraces(own, points.length > 60));
    plot("score-chart", [...lines, ...forecast], (narrow) => {
      const [level, marks] = [levelMarks(levels, narrow), sessionMarks(sessions, narrow)];
      return {
        ...axes(),
        hovermode: "x",
        shapes: [...level.shapes, ...marks.shapes],
        annotations: [...level.annotations, ...marks.annotations],
      };
    });
    plot("outcome-chart", outcomeTraces(points), (narrow) => (
      { ...axes(), ...sessionMarks(sessions, narrow), barmode: "stack" }
    ));
  }

  window.headstartCharts = { plot, color };
  document.addEventListener("headstart:refreshed", draw);
  draw();
})();
