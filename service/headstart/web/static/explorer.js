// The explorer of corrections. The address holds its filters, and which example is open:
// #corrections?class=can&outcome=deleted&open=812. A live page asks the service for the examples;
// an offline page filters those that it carries.
(() => {
  const root = document.getElementById("explorer");
  if (!root) return;
  const { element, words, drawPanel, regionsOf } = window.headstartOverlay;
  const viewer = window.headstartViewer;
  const { api, unit, filters: pageFilters } = root.dataset;
  const form = root.querySelector("form");
  const part = (name) => root.querySelector(`[data-part="${name}"]`);
  const OUTCOMES = ["kept", "adjusted", "class_changed", "deleted", "missed"];
  const DEFAULTS = { model: "current", status: "compared", sort: "corrected" };
  const OF_REGIONS = ["class", "became", "outcome", "kind", "min_confidence", "max_confidence"];
  const PER_PAGE = 24;
  const SLOW_MILLISECONDS = 1000;
  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

  let asked; // the query of the examples shown
  let zoomed;
  let page = { examples: [], total: 0 };
  let turn = 0; // an answer to an earlier request is dropped

  const inView = () => location.hash.split("?")[0] === "#corrections";
  const inAddress = () => Object.fromEntries(new URLSearchParams(inView() ? location.hash.split("?")[1] : ""));

  // The report's own filters hold here too, unless the address sets or empties them.
  function filters() {
    const { open, zoom, ...given } = { ...JSON.parse(pageFilters), ...inAddress() };
    return { ...DEFAULTS, ...Object.fromEntries(Object.entries(given).filter(([, value]) => value)) };
  }

  function addressWith(changes) {
    const inherited = JSON.parse(pageFilters);
    const given = Object.entries({ ...inAddress(), ...changes });
    const needed = given.filter(([name, value]) => (value || "") !== (inherited[name] ?? DEFAULTS[name] ?? "") && (value || name in inherited));
    return `#corrections${needed.length ? "?" : ""}${new URLSearchParams(needed)}`;
  }

  const change = (changes) => (location.hash = addressWith({ open: "", ...changes }));
  const outcomesOf = ({ outcome }) => outcome?.split(",").flatMap((name) => (name === "corrected" ? OUTCOMES.slice(1) : name));

  // Whether a region is one that the filters ask for, as `analysis/examples.py` decides it.
  function fitting(query) {
    const named = (shape) => shape && (shape.label || "(none)");
    const { min_confidence: low, max_confidence: high } = query;
    return ({ outcome, kind, confidence, predicted, final }) => (
      (outcomesOf(query)?.includes(outcome) ?? true)
      && (!query.class || query.class === named(query.became ? predicted : predicted ?? final))
      && (!query.became || query.became === named(final))
      && (!query.kind || query.kind === kind)
      && (!low || (confidence != null && (+low === 0 || confidence >= low)))
      && (!high || (confidence != null && (+high === 1 || confidence < high)))
    );
  }

  function embeddedPage(query) {
    const { examples, current, choices } = JSON.parse(document.getElementById("examples-data").textContent);
    const regions = (example, but = {}) => example.panels.flatMap(regionsOf).filter(fitting({ ...query, ...but }));
    const day = (example) => example.annotated_at?.slice(0, 10);
    const listed = (ids, example) => ids.split(",").includes(`${example.labeler}`);
    const after = (e, session, iteration) => e.session - (session ?? e.session) || e.iteration - (iteration ?? e.iteration);
    const among = examples.filter((e, n) => (
      query.status === "compared"
      && (query.model === "all" || !current?.includes(true) || current[n])
      && (!query.version || query.version === (e.model_version || "(none)"))
      && !(query.untouched && OUTCOMES.slice(1).some((name) => e[name]))
      && (!query.labeler || listed(query.labeler, e))
      && !(query.since > day(e) || query.until < day(e))
      && !(after(e, query.session, query.first_iteration) < 0 || after(e, query.last_session ?? query.session, query.last_iteration) > 0)
    ));
    const cost = { kept: 0, adjusted: 0.5, class_changed: 0.5, deleted: 1, missed: 1 };
    const wrong = (e) => regions(e).filter((region) => ["deleted", "class_changed"].includes(region.outcome));
    const rank = {
      corrected: (e) => regions(e).reduce((work, region) => work + (region.outcome === "class_changed" && region.control != null ? 1 : cost[region.outcome]), 0),
      newest: (e) => Date.parse(e.annotated_at) || 0,
      confident: (e) => Math.max(-1e9, ...wrong(e).map((region) => region.confidence ?? -1e9)),
    }[query.sort];
    const found = among.filter((e) => !OF_REGIONS.some((name) => query[name]) || regions(e).length);
    const every = among.flatMap((e) => regions(e, { outcome: undefined }));
    const totals = Object.fromEntries(OUTCOMES.map((name) => [name, every.filter((r) => r.outcome === name).length]));
    return { examples: found.sort((a, b) => rank(b) - rank(a)), total: found.length, totals, choices, carried: examples.length };
  }

  // The page's own query holds the settings that are being tried.
  function route(path, query) {
    const settings = [...new URLSearchParams(location.search)].filter(([name]) => document.querySelector(`[data-setting][name="${CSS.escape(name)}"]`));
    return `${api}/${path}?${new URLSearchParams([...settings, ...Object.entries(query)])}`;
  }

  const fetchPage = (query, offset, content) => window.headstartLive.send("GET", route("corrections", { ...query, offset, limit: PER_PAGE, content }));

  function card(example, fits) {
    const tally = OUTCOMES.slice(1).filter((name) => example[name]).map((name) => (
      element(`span.region.${name}`, {}, `${example[name].toLocaleString("en")} ${words(name).toLowerCase()}`)
    ));
    const status = (example.status ?? "compared") === "compared" ? "Untouched" : words(example.status);
    const link = element("a", { href: addressWith({ open: keyOf(example) }) }, `Task ${example.task}`);
    const more = example.panels.length > 1 && ` · ${counted(example.panels.length, "part")}`;
    const first = Math.max(example.panels.findIndex((panel) => regionsOf(panel).some((r) => r.outcome !== "kept" && fits(r))), 0);
    return element("li.example", {},
      example.panels[first] && drawPanel(example.panels[first], example.contents?.[first], { fits, closeUp: !!inAddress().zoom }),
      element("div.caption", {},
        element("p", {}, link, element("span.muted", {}, example.model_version, more)),
        element("p.tally", {}, tally.length ? tally : element("span.muted", {}, status))));
  }

  const keyOf = (example) => `${example.task}-${example.annotation}`;

  function fillForm(query, { choices = {}, totals = {} }) {
    const pair = query.class && query.became ? JSON.stringify([query.class, query.became]) : "";
    const options = {
      class: choices.classes?.map((name) => [name, name]),
      pair: choices.pairs?.map(({ predicted, final, count }) => {
        const names = [predicted || "(none)", final || "(none)"];
        return [JSON.stringify(names), `${names.join(" → ")} (${count.toLocaleString("en")})`];
      }),
      version: choices.versions?.map((name) => [`=${name}`, name]),
      labeler: choices.labelers,
    };
    form.elements.zoom.checked = !!inAddress().zoom;
    const values = { ...query, pair, version: query.version ? `=${query.version}` : query.model };
    for (const field of root.querySelectorAll("input:not([name=zoom]), select")) {
      const value = values[field.name] ?? "";
      if (field.name in options) {
        const fixed = [...field.querySelectorAll("[data-fixed]")];
        field.replaceChildren(...fixed, ...(options[field.name] ?? []).map(([key, text]) => new Option(text, key)));
        const text = field.name === "pair" ? `${query.class} → ${query.became}` : query[field.name];
        if (![...field.options].some((option) => option.value === value)) field.append(new Option(text, value));
      }
      if (field.value !== value) field.value = value;
    }
    for (const button of form.querySelectorAll("[data-outcome-filter]")) {
      const name = button.dataset.outcomeFilter;
      button.ariaPressed = outcomesOf(query)?.includes(name) ?? false;
      button.querySelector("strong").textContent = totals[name]?.toLocaleString("en") ?? "";
    }
    // Filters that only a link can set show as tags, which take them off again.
    const others = Object.entries(query).filter(([name, value]) => (
      !form.elements[name] && value !== DEFAULTS[name] && !["model", "outcome", pair && "became"].includes(name)
    ));
    part("others").replaceChildren(...others.map(([name, value]) => (
      element("a.tag", { href: addressWith({ [name]: "", open: "" }), title: "Remove this filter" }, `${name === "became" ? "Final class" : words(name)}${value === "true" ? "" : `: ${value.replaceAll("_", " ")}`} ✕`)
    )));
    part("clear").hidden = !Object.entries(inAddress()).some(([name]) => !["sort", "open", "zoom"].includes(name));
  }

  function summary(query, { total, scope, carried }) {
    const found = element("strong", {}, counted(total, unit));
    const among = carried != null ? `This page carries ${counted(carried, "example")}`
      : scope ? `Current model: ${scope}`
      : !query.version && query.status === "compared" && "All versions";
    return [found, among ? element("span.muted", {}, " · ", among) : ""];
  }

  // Cards take the shape of the usual picture.
  function shapeCards(examples) {
    const pictured = examples.flatMap((example) => example.panels.slice(0, 1)).filter((panel) => panel.width !== 100);
    const ratios = pictured.map((panel) => panel.width / panel.height).sort((a, b) => a - b);
    part("grid").style.setProperty("--stage", Math.min(Math.max(ratios[ratios.length >> 1] ?? 4 / 3, 0.75), 2.4));
    part("close-up").hidden = !examples.some((e) => e.panels.some((panel) => panel.shapes.some((shape) => shape.outlines.length)));
  }

  function showPage(query, fresh, from = 0) {
    page = { ...fresh, examples: [...page.examples.slice(0, from), ...fresh.examples] };
    fillForm(query, page);
    if (!from) shapeCards(page.examples);
    part("summary").replaceChildren(...summary(query, page));
    [...part("grid").children].slice(from).forEach((old) => old.remove());
    part("grid").append(...fresh.examples.map((example) => card(example, fitting(query))));
    part("empty").hidden = page.total > 0;
    part("widen").hidden = query.model === "all" || query.status !== "compared";
    part("widen").href = addressWith({ model: "all" });
    part("more").hidden = page.examples.length >= page.total;
    if (api) part("download").href = route("corrections.jsonl", query);
  }

  // Loads the examples from `from` on. If Label Studio is slow, the outlines come first.
  async function load(query, from = 0) {
    const own = ++turn;
    if (!api) return showPage(query, embeddedPage(query));
    root.ariaBusy = true;
    let done = false;
    const sketch = setTimeout(async () => {
      const bare = await fetchPage(query, from, false).catch(() => null);
      if (bare && own === turn && !done) showPage(query, bare, from);
    }, SLOW_MILLISECONDS);
    try {
      const fresh = await fetchPage(query, from, true);
      if (own === turn) showPage(query, fresh, from);
    } catch (error) {
      if (own === turn) {
        showPage(query, { examples: [], total: from && page.total, choices: page.choices }, from);
        part("summary").replaceChildren(element("span.problem", {}, error.message));
        part("empty").hidden = true;
      }
    } finally {
      done = true;
      clearTimeout(sketch);
      if (own === turn) root.ariaBusy = null;
    }
  }

  const more = () => load(filters(), page.examples.length);
  const openPosition = () => page.examples.findIndex((example) => keyOf(example) === inAddress().open);

  async function follow() {
    if (!inView()) return viewer.dialog.close();
    const query = filters();
    if (asked !== JSON.stringify(query)) {
      asked = JSON.stringify(query);
      part("message").replaceChildren();
      part("newer").hidden = true;
      await load(query);
    } else if (zoomed !== inAddress().zoom) {
      showPage(query, page);
    }
    zoomed = inAddress().zoom;
    // An address may name an example that lies further down.
    for (let pages = 0; inAddress().open && openPosition() < 0 && page.examples.length < page.total && pages < 20; pages++) await more();
    const position = openPosition();
    if (position < 0) return viewer.dialog.close();
    viewer.show(page.examples[position], { position, total: page.total, fits: fitting(filters()) });
  }

  // Stepping through examples adds nothing to the browser's history.
  const replaceAddress = (changes) => location.replace(location.href.split("#")[0] + addressWith(changes));

  viewer.dialog.addEventListener("step", async ({ detail }) => {
    const position = openPosition() + detail;
    if (position === page.examples.length && position < page.total) await more();
    if (page.examples[position]) replaceAddress({ open: keyOf(page.examples[position]) });
  });
  viewer.dialog.addEventListener("close", () => {
    if (!inView() || viewer.dialog.open) return;
    const position = openPosition();
    if (inAddress().open) replaceAddress({ open: "" });
    part("grid").children[position]?.querySelector("a").focus();
  });

  form.addEventListener("submit", (event) => event.preventDefault());
  root.addEventListener("change", ({ target: { name, value, checked } }) => {
    if (name === "zoom") {
      change({ zoom: checked ? "1" : "" });
    } else if (name === "pair") {
      const [predicted, became] = value ? JSON.parse(value) : ["", ""];
      change({ class: predicted, became, outcome: value && "class_changed" });
    } else if (name === "version") {
      change(value.startsWith("=") ? { version: value.slice(1), model: "all" } : { version: "", model: value });
    } else {
      change({ [name]: value, ...(name === "class" && { became: "" }) });
    }
  });

  root.addEventListener("click", async ({ target }) => {
    const outcome = target.closest("[data-outcome-filter]")?.dataset.outcomeFilter;
    if (outcome) {
      const chosen = outcomesOf(filters()) ?? [];
      change({ outcome: OUTCOMES.filter((name) => chosen.includes(name) !== (name === outcome)).join(",") });
    } else if (target === part("more")) {
      const first = page.examples.length;
      await window.headstartLive.once(target, more);
      part("grid").children[first]?.querySelector("a").focus({ preventScroll: true });
    } else if (target === part("newer")) {
      asked = null;
      follow();
    } else if (target === part("tab")) {
      const { send, once, tabLinks } = window.headstartLive;
      await once(target, async () => part("message").replaceChildren(...tabLinks(await send("POST", route("corrections/tab", filters())))))
        .catch((error) => part("message").replaceChildren(element("span.problem", {}, error.message)));
    } else if (!target.closest("a") && !getSelection().toString()) {
      target.closest(".example")?.querySelector("a").click();
    }
  });

  // New work never moves the grid under the reader, who is offered it instead.
  document.addEventListener("headstart:refreshed", async () => {
    if (!inView() || !page.examples.length) {
      asked = null;
      return follow();
    }
    const query = filters();
    const fresh = await window.headstartLive.send("GET", route("corrections", { ...query, limit: 0 })).catch(() => null);
    if (!fresh || asked !== JSON.stringify(query)) return;
    const counts = ({ total, totals }) => JSON.stringify([total, totals]);
    part("newer").hidden = counts(fresh) === counts(page);
    if (!form.contains(document.activeElement)) fillForm(query, { ...page, choices: fresh.choices });
  });
  addEventListener("hashchange", follow);
  if (!api && !inView()) load(filters()); // so that they are printed
  follow();
})();
