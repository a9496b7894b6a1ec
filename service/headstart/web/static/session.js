// Draws the score and the outcomes over the training sessions.
(() => {
  const OUTCOMES = ["kept", "adjusted", "class_changed", "deleted", "missed"];
  const MOST_SESSION_LABELS = 12;
  const MOST_DOTS = 60;
  const { plot, withData, color, percent, shareAxis, titled } = window.headstartCharts;
  const words = (name) => name[0].toUpperCase() + name.slice(1).replace("_", " ");

  // Each point covers a stretch of images. A session follows the one before it.
  function layOut(points, challenger) {
    let end = 0;
    for (const point of points) {
      point.name = point.session === challenger ? "Challenger" : `Session ${point.session}`;
      point.start = end;
      point.end = end += point.images;
      point.x = (point.start + point.end) / 2;
    }
    return d3.group(points, (point) => point.session);
  }

  function heading({ name, first_iteration: first, last_iteration: last }) {
    return `${name}, ${first === last ? `iteration ${first}` : `iterations ${first} to ${last}`}`;
  }

  function scoreMarks(points, sessions) {
    const scored = points.filter((point) => point.score !== null);
    const lone = scored.filter((point) => sessions.get(point.session).length === 1);
    const title = (p) => `${heading(p)}\nScore ${percent(p.score)} (${percent(p.low)} to ${percent(p.high)})`;
    const interval = { x: "x", y1: "low", y2: "high" };
    return [
      Plot.areaY(scored, { ...interval, z: "session", fill: color("accent"), fillOpacity: 0.14 }),
      Plot.ruleX(lone, { ...interval, stroke: color("adjusted"), strokeWidth: 2 }),
      Plot.line(scored, { x: "x", y: "score", z: "session", stroke: color("accent"), strokeWidth: 2 }),
      Plot.dot(scored.length > MOST_DOTS ? lone : scored, { x: "x", y: "score", fill: color("accent"), className: "points" }),
      Plot.tip(scored, Plot.pointerX({ x: "x", y: "score", title })),
    ];
  }

  function forecastMarks({ forecast, level }, from, unit) {
    if (!forecast || level === null) return [];
    const reached = (gain) => Math.min(1, level + gain);
    const fan = [
      { x: from, y: level, low: level, high: level },
      { x: from + forecast.images, y: reached(forecast.gain), low: reached(forecast.low), high: reached(forecast.high) },
    ];
    const title = () => `Forecast: +${(forecast.gain * 100).toFixed(1)} points in ${forecast.images} ${unit}s`;
    return [
      Plot.areaY(fan, { x: "x", y1: "low", y2: "high", fill: color("deleted"), fillOpacity: 0.25, title }),
      Plot.line(fan, { x: "x", y: "y", stroke: color("deleted"), strokeWidth: 2, strokeDasharray: "2 4", className: "forecast", title }),
    ];
  }

  function outcomeBars(points) {
    const bars = points.flatMap((point) => {
      const total = d3.sum(OUTCOMES, (name) => point[name]);
      const gap = points.length > 200 ? 0 : point.images * 0.05;
      return OUTCOMES.map((name) => ({
        x1: point.start + gap, x2: point.end - gap, share: point[name] / (total || 1), name,
        title: `${heading(point)}\n${words(name)}: ${point[name]} of ${total}`,
      }));
    });
    const fill = (bar) => color(bar.name);
    return Plot.rectY(bars, { x1: "x1", x2: "x2", x: "x1", y: "share", fill, title: "title", tip: true, className: "bars" });
  }

  function sessionMarks(sessions, narrow) {
    const firsts = sessions.size > 1 ? [...sessions.values()].slice(-MOST_SESSION_LABELS).map(([first]) => first) : [];
    const text = (first) => (narrow ? first.name.replace("Session ", "#") : first.name);
    return [
      Plot.ruleX(firsts.filter((first) => first.start), { x: "start" }),
      Plot.text(firsts, { x: "start", text, frameAnchor: "top", textAnchor: "start", dy: -16, dx: 2 }),
    ];
  }

  function levelMarks(levels, narrow) {
    const place = { frameAnchor: "right", textAnchor: narrow ? "end" : "start", lineAnchor: "bottom", dx: narrow ? 0 : 6, dy: -2 };
    return [
      Plot.ruleY(Object.values(levels), { strokeOpacity: 0.5, strokeDasharray: "4 4" }),
      Plot.text(Object.keys(levels), { y: (name) => levels[name], text: words, ...place }),
    ];
  }

  withData("chart-data", ({ points, trend, newest, challenger, levels, unit }) => {
    const sessions = layOut(points, challenger);
    const newestEnd = (sessions.get(newest) ?? points).at(-1).end;
    const end = Math.max(points.at(-1).end, newestEnd + (trend.forecast?.images ?? 0));
    const axes = (narrow) => ({
      x: { ...titled(`${words(unit)}s compared`), domain: [0, end], tickFormat: ",d", ticks: Math.min(end, narrow ? 4 : 10) },
      y: shareAxis,
    });
    plot("score-chart", (narrow) => ({
      ...axes(narrow),
      marks: [levelMarks(levels, narrow), sessionMarks(sessions, narrow), forecastMarks(trend, newestEnd, unit), scoreMarks(points, sessions)],
    }));
    plot("outcome-chart", (narrow) => ({ ...axes(narrow), marks: [outcomeBars(points), sessionMarks(sessions, narrow)] }));
  });
})();
