// Draws one panel of an example: regions over a picture, spans in a text, a timeline, answers and
// edits. Everything is built as elements, so that users' text stays text.
(() => {
  const SVG = "http://www.w3.org/2000/svg";
  const SIGNS = { deleted: "✕ ", missed: "+ " };
  const EXCERPT = { before: 90, length: 340 }; // characters of a text on a card
  const FETCHES_AT_ONCE = 4;
  const MOST_ZOOM = 16;

  // element("a.count", { href }, "text", child…). Children that are false or null are skipped.
  function element(name, properties, ...children) {
    const [tag, ...classes] = name.split(".");
    const made = Object.assign(document.createElement(tag), properties);
    made.classList.add(...classes.filter(Boolean));
    made.append(...children.flat().filter((child) => child || child === 0));
    return made;
  }

  function svg(tag, attributes) {
    const made = document.createElementNS(SVG, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  }

  const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const percent = (part, whole) => `${(100 * part) / whole}%`;
  const className = (shape) => [shape.label || "(no label)", ...(shape.attributes ?? [])].join(", ");

  // A region is a predicted shape with the final one that it became. A kept one has only the final.
  function regionsOf(panel) {
    const pairs = Map.groupBy(panel.shapes, (shape) => shape.pair ?? shape);
    return [...pairs.values()].map((shapes, number) => {
      const [predicted, final] = ["predicted", "final"].map((side) => shapes.find((s) => s.side === side));
      const { outcome, kind, confidence, overlap, control } = shapes[0];
      const before = outcome === "kept" ? final : predicted;
      return { number, outcome, kind, confidence, overlap, control, shapes, predicted: before, final };
    });
  }

  // "can → bottle", "✕ can" or "+ can". On one side alone it is just the class.
  function nameOf({ outcome, predicted, final }, side) {
    if (side) return className(side === "predicted" ? predicted : final);
    if (outcome === "class_changed" && predicted && final) return `${className(predicted)} → ${className(final)}`;
    return (SIGNS[outcome] ?? "") + className(final ?? predicted);
  }

  function describe(region) {
    const confidence = region.confidence == null ? "" : `, confidence ${region.confidence.toFixed(2)}`;
    return `${region.outcome ? `${words(region.outcome)}: ` : ""}${nameOf(region)}${confidence}`;
  }

  // Colours an element by its region's outcome, and ties it to the region's other elements.
  function marked(made, region, { fits }) {
    made.classList.add("region", region.outcome || "plain");
    if (fits && !fits(region)) made.classList.add("aside");
    made.dataset.region = region.number;
    return made;
  }

  const shapesOf = (region, { side }) => (side ? [region[side]] : region.shapes);

  function outlines(panel, regions, options) {
    const drawing = svg("svg", { viewBox: `0 0 ${panel.width} ${panel.height}`, preserveAspectRatio: "none", "aria-hidden": true });
    for (const region of regions.toReversed()) {
      const group = marked(svg("g", {}), region, options);
      for (const shape of shapesOf(region, options)) {
        const d = shape.outlines.map((points) => `M${points.join(" ")}Z`).join("");
        group.append(svg("path", { d, class: "halo" }), svg("path", { d, class: options.side ?? shape.side }));
      }
      group.appendChild(svg("title", {})).textContent = describe(region);
      drawing.append(group);
    }
    return drawing;
  }

  function bounds(shapes) {
    const points = shapes.flatMap((shape) => shape.outlines.flat());
    const edge = (pick, axis) => points.reduce((most, point) => pick(most, point[axis]), points[0]?.[axis]);
    return { left: edge(Math.min, 0), right: edge(Math.max, 0), top: edge(Math.min, 1), bottom: edge(Math.max, 1) };
  }

  function nameTag(panel, region, options) {
    const { left, right, top } = bounds(shapesOf(region, options));
    const share = (value, size) => `${100 * clamp(value / size, 0, 1)}%`;
    const tag = marked(element("span.name", {}, nameOf(region, options.side)), region, options);
    if (left > panel.width * 0.7) tag.style.right = share(panel.width - right, panel.width);
    else tag.style.left = share(left, panel.width);
    // Above its region, or inside it where the picture ends.
    tag.style.bottom = `min(${share(panel.height - top, panel.height)}, 100% - 1.4em)`;
    return tag;
  }

  // Magnifies the pictures in `target` around a point, given in shares of their width and height.
  function look(target, { zoom = 1, x = 0.5, y = 0.5 } = {}) {
    const scale = clamp(zoom, 1, MOST_ZOOM);
    const inside = (share) => clamp(share, 0.5 / scale, 1 - 0.5 / scale);
    const view = { zoom: scale, x: inside(x), y: inside(y) };
    for (const [name, value] of Object.entries(view)) target.style.setProperty(`--${name}`, value);
    return view;
  }

  // The view for `look` that holds these regions, with a margin.
  function viewOf(panel, regions) {
    const shapes = regions.flatMap((region) => region.shapes).filter((shape) => shape.outlines.length);
    if (!shapes.length) return {};
    const { left, right, top, bottom } = bounds(shapes);
    const size = Math.max((right - left) / panel.width, (bottom - top) / panel.height);
    return { zoom: Math.min(0.65 / size, 6), x: (left + right) / 2 / panel.width, y: (top + bottom) / 2 / panel.height };
  }

  // Headstart's own pictures are fetched by script, a few at a time, so that a failure has a cause.
  const lanes = Array(FETCHES_AT_ONCE).fill(Promise.resolve());
  let nextLane = 0;
  async function load(image, src) {
    if (!src.startsWith("/")) return Object.assign(image, { src }).decode();
    const response = await fetch(src);
    if (!response.ok) throw Object.assign(new Error(), { cause: (await response.json()).error });
    const blob = URL.createObjectURL(await response.blob());
    await Object.assign(image, { src: blob }).decode().finally(() => URL.revokeObjectURL(blob));
  }

  function picture(panel, content, regions, options) {
    const named = regions.filter((r) => options.large || (r.outcome !== "kept" && (options.fits?.(r) ?? true)));
    const tags = named.slice(0, options.large ? 120 : 8).toReversed().map((r) => nameTag(panel, r, options));
    const image = element("img", { alt: content?.name ?? "", referrerPolicy: "no-referrer", draggable: false });
    const frame = element("div.frame", {}, content?.src && image, outlines(panel, regions, options), tags);
    frame.style.setProperty("--ratio", panel.width / panel.height);
    const stage = element("div.stage", {}, frame);
    const zoom = options.closeUp ? look(stage, viewOf(panel, named)).zoom : 1;
    if (!content?.src) return stage;

    const show = async () => {
      if (!stage.isConnected) return;
      try {
        await load(image, content.src);
        frame.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
        stage.classList.add("loaded");
        if ((options.large || zoom > 2) && content.src.startsWith("/")) await load(image, `${content.src}&size=large`);
      } catch (error) {
        if (stage.matches(".loaded")) return;
        image.remove();
        stage.after(element("p.cause", {}, error.cause ?? `The browser cannot load ${content.name}.`));
      }
    };
    const lane = nextLane++ % FETCHES_AT_ONCE;
    if (content.src.startsWith("/") && !options.large) lanes[lane] = lanes[lane].then(show);
    else queueMicrotask(show);
    return stage;
  }

  // Where a span lies in the text, by its offsets or else by what it quotes. Null if nowhere.
  function place(shape, characters, content) {
    const [start, end] = shape.turns
      ? shape.turns.map(([turn, offset]) => content.turns?.[turn] + offset)
      : shape.stretches[0];
    const inside = start >= 0 && end <= characters.length && start < end;
    const squeezed = (text) => text.replaceAll("\\n", "").replace(/\s/g, "");
    if (inside && (!shape.text || squeezed(characters.slice(start, end).join("")) === squeezed(shape.text))) return [start, end];
    const near = content.text.indexOf(shape.text, Math.max(start - 40, 0) || 0);
    const found = near >= 0 ? near : content.text.indexOf(shape.text);
    if (!shape.text || found < 0) return inside ? [start, end] : null;
    const first = [...content.text.slice(0, found)].length;
    return [first, first + [...shape.text].length];
  }

  function passage(content, regions, options) {
    const characters = [...content.text];
    const spans = regions.flatMap((region) => {
      const placed = shapesOf(region, options).map((shape) => ({ region, shape, ends: place(shape, characters, content) }));
      const found = placed.filter(({ ends }) => ends);
      const last = Math.max(...found.map(({ ends }) => ends[1]));
      return found.map((span) => ({ ...span, named: span === found.findLast(({ ends }) => ends[1] === last) }));
    });
    const wanted = spans.filter(({ region }) => region.outcome !== "kept" && (options.fits?.(region) ?? true));
    const focus = Math.min(...(wanted.length ? wanted : spans).map(({ ends }) => ends[0]));
    const whole = options.large || characters.length <= EXCERPT.length;
    const start = whole || !spans.length || focus <= EXCERPT.before ? 0 : characters.lastIndexOf(" ", focus - EXCERPT.before) + 1;
    const from = focus - start > 2 * EXCERPT.before && !whole && spans.length ? focus - EXCERPT.before : start;
    const to = whole ? characters.length : Math.min(from + EXCERPT.length, characters.length);

    const cuts = [...new Set([from, to, ...spans.flatMap(({ ends }) => ends)])].filter((cut) => cut >= from && cut <= to);
    const pieces = cuts.sort((a, b) => a - b).slice(1).flatMap((end, n) => {
      const over = spans.filter(({ ends }) => ends[0] <= cuts[n] && ends[1] >= end);
      const wrap = (inner, { region, shape }) => marked(element(`mark.${options.side ?? shape.side}`, { title: describe(region) }, inner), region, options);
      const names = over.filter(({ ends, named }) => named && ends[1] === end);
      return [
        over.reduce(wrap, characters.slice(cuts[n], end).join("")),
        ...names.map(({ region }) => marked(element("span.name", {}, nameOf(region, options.side)), region, options)),
      ];
    });
    const lost = regions.filter((region) => !spans.some((span) => span.region === region));
    const text = element("p.passage", { dir: "auto" }, from > 0 && "… ", pieces, to < characters.length && " …");
    return [text, lost.length > 0 && answers(lost, options)];
  }

  function timeline(content, regions, options) {
    const ends = regions.flatMap((region) => region.shapes.flatMap((shape) => shape.stretches.flat()));
    const [low, last] = [Math.min(...ends), Math.max(...ends)];
    const first = low > 0.8 * last || low < 0 ? low : 0; // dates lie far from 0
    const lane = (side) => {
      const rows = []; // where each is free from, so that bars that overlap do not cover each other
      const bars = regions.filter((region) => region[side]).sort((a, b) => a[side].stretches[0][0] - b[side].stretches[0][0]);
      const track = element("div.lane", {}, bars.flatMap((region) => {
        const { stretches } = region[side];
        const free = rows.findIndex((end) => end <= stretches[0][0]);
        const row = free < 0 ? rows.length : free;
        rows[row] = stretches.at(-1)[1];
        return stretches.map(([start, end]) => {
          const bar = element(`span.${side}`, { title: `${describe(region)}, ${tick(start)} to ${tick(end)}` }, nameOf(region, side));
          Object.assign(bar.style, { left: percent(start - first, last - first || 1), width: percent(end - start, last - first || 1), top: `${row * 24}px` });
          return marked(bar, region, options);
        });
      }));
      track.style.height = `${Math.max(rows.length, 1) * 24}px`;
      return [element("span.muted", {}, side === "predicted" ? "Prelabel" : "Final"), track];
    };
    const tick = (value) => {
      if (first > 1e8 && first < 1e10) return new Date(value * 1000).toISOString().slice(0, 19).replace("T", " ");
      const number = +value.toFixed(2);
      return content?.type === "audio" ? `${number} s` : content?.type === "video" ? `frame ${number}` : `${number}`;
    };
    const sides = options.side ? [options.side] : regions.some((r) => r.outcome) ? ["predicted", "final"] : ["final"];
    const axis = element("div.axis.muted", {}, [first, last].map((value) => element("span", {}, tick(value))));
    return element("div.timeline", {}, sides.flatMap(lane), element("span"), axis);
  }

  function answers(regions, options) {
    return element("ul.answers", {}, regions.map((region) => {
      const quote = region.control == null && (region.final ?? region.predicted).text;
      const chip = marked(element("span.name", { title: describe(region) }, nameOf(region, options.side)), region, options);
      return element("li", {}, options.large && region.control && element("span.muted", {}, `${region.control} `), chip, quote && ` ${quote}`);
    }));
  }

  function written(region, options) {
    const { predicted, final } = region;
    const tags = { removed: "del", added: "ins", same: "span" };
    const edits = final?.edits ?? [
      predicted && region.outcome !== "kept" && predicted.text !== final?.text && ["removed", predicted.text],
      final && [region.outcome && predicted?.text !== final.text ? "added" : "same", final.text],
    ].filter(Boolean);
    const hidden = { predicted: "added", final: "removed" }[options.side];
    const shown = edits.filter(([change]) => change !== hidden).map(([change, text], n, all) => {
      const long = !options.large && change === "same" && text.length > 90;
      if (long) return `${n ? text.slice(0, 40) : ""} … ${n < all.length - 1 || !n ? text.slice(-40) : ""}`;
      return [element(tags[change], {}, text.trimEnd()), text.slice(text.trimEnd().length)];
    });
    const name = element("span.name", { title: describe(region) }, className(final ?? predicted));
    return marked(element("p.written", { dir: "auto" }, marked(name, region, options), shown.flat()), region, options);
  }

  // `options`: `side` ("predicted" or "final") draws only that one, `large` draws all names and
  // the whole text, `fits(region)` says which regions to bring forward, and `closeUp` zooms in on them.
  function drawPanel(panel, content, options = {}) {
    const regions = regionsOf(panel).filter((region) => !options.side || region[options.side]);
    const having = (test) => regions.filter((region) => region.shapes.some(test));
    const outlined = having((shape) => shape.outlines.length);
    const along = having((shape) => shape.stretches);
    const texts = having((shape) => shape.edits || (shape.text && !shape.stretches && (options.large || !shape.outlines.length)));
    const rest = regions.filter((region) => ![outlined, along, texts].some((group) => group.includes(region)));
    const pictured = content?.type === "image" || outlined.some((region) => options.large || !along.includes(region));
    const inText = content?.text != null;
    return element("div.drawn", {},
      pictured && picture(panel, content, outlined, options),
      inText && passage(content, along, options),
      content?.problem && element("p.cause", {}, content.problem),
      !inText && content?.name && content.type !== "image" && element("p.file.muted", {}, content.name),
      !inText && along.length > 0 && timeline(content, along, options),
      rest.length > 0 && answers(rest, options),
      texts.map((region) => written(region, options)),
      panel.omitted > 0 && element("p.file.muted", {}, `${panel.omitted.toLocaleString("en")} more outlines are not drawn.`),
    );
  }

  window.headstartOverlay = { element, words, drawPanel, regionsOf, nameOf, look, viewOf };
})();
