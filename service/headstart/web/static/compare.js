// The view that compares two models. A live page asks only when the view is opened, since the
// answer may take calls to Label Studio.
(() => {
  const { element, drawPanel } = window.headstartOverlay;
  const section = document.getElementById("models");
  const form = section.querySelector("form");
  const answer = section.querySelector("[data-part=answer]");
  const details = document.getElementById("models-evidence");
  const prose = (text) => text.split(/`([\w-][^`]*)`/).map((part, n) => (n % 2 ? element("code", {}, part) : part));

  function standing(name, { score, images, cutoff }, metric, won) {
    const cut = cutoff ? `, judged at a cut-off of ${cutoff}` : "";
    return element("div", {},
      element("h3", {}, `“${name}” `, won && element("span.tag.high", {}, "Better")),
      element("p", {}, element("strong.reading", {}, score === null ? "–" : `${(100 * score).toFixed(1)}%`), ` ${metric}`),
      element("p.muted", {}, `On ${images.toLocaleString("en")} ${images === 1 ? "task" : "tasks"}${cut}`));
  }

  function card(example, name) {
    if (!example) return element("div", {});
    const { task, url, panel, content } = example;
    return element("div.example", {},
      drawPanel(panel, content, { fits: () => true }),
      element("div.caption", {}, element("p", {}, element(url ? "a" : "span", url ? { href: url } : {}, `Task ${task}`), element("span.muted", {}, name))));
  }

  function source(evidence, names) {
    const { a, b } = evidence;
    const rows = Array.from({ length: Math.max(a.examples.length, b.examples.length) }, (_, n) => n);
    return element("section.panel", {},
      element("h2", {}, evidence.title),
      element("div.rivals", {}, ["a", "b"].map((side) => standing(names[side], evidence[side], evidence.metric, evidence.better === side))),
      evidence.notes.map((note) => element("p", {}, note)),
      rows.length > 0 && element("p.muted", {}, `${evidence.examples_are}${a.cutoff || b.cutoff ? " Regions below the cut-off are hidden." : ""} ✕ marks a deleted one, → a changed class, and + a missed one.`),
      element("div.rivals", {}, rows.flatMap((n) => ["a", "b"].map((side) => card(evidence[side].examples[n], names[side])))));
  }

  function show(found) {
    const { words } = found;
    answer.replaceChildren(
      element("h3", {}, words.title),
      element("p", {}, words.evidence),
      element("p", {}, element("strong", {}, "Next: "), prose(words.action)),
      ...found.notices.map((notice) => element("p.notice", {}, prose(notice))));
    details.replaceChildren(...found.evidence.map((evidence) => source(evidence, found)));
    if (!form) return;
    form.hidden = found.a === null;
    for (const side of ["a", "b"]) {
      form[side].replaceChildren(...found.versions.map((name) => new Option(name, name, false, name === found[side])));
    }
  }

  let asked = 0;
  async function ask(names) {
    const number = ++asked;
    answer.replaceChildren(element("p.muted", {}, "Comparing…"));
    details.replaceChildren();
    try {
      const found = await window.headstartLive.send("GET", `${section.dataset.url}?${new URLSearchParams({ ...names, examples: true })}`);
      if (number === asked) show(found);
    } catch (error) {
      if (number === asked) answer.replaceChildren(element("p.problem", {}, prose(error.message)));
    }
  }

  if (!form) return show(JSON.parse(document.getElementById("models-data").textContent));
  const whenOpened = () => !asked && document.body.dataset.view === "view-compare" && ask({});
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    ask(Object.fromEntries(new FormData(form)));
  });
  addEventListener("hashchange", whenOpened);
  whenOpened();
})();
