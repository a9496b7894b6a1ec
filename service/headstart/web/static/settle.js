// Settles an eval set: shows each labeler's work on an open task, and records which to keep.
(() => {
  const { element, drawPanel } = window.headstartOverlay;
  const dialog = document.body.appendChild(element("dialog", { id: "settle", ariaLabel: "An open task of the eval set" }));
  const rows = () => [...document.querySelectorAll("#eval-open [data-task]")];
  const button = (name, text, onclick) => element(name, { type: "button", onclick }, text);
  const live = () => window.headstartLive;
  let reviewer = "";
  let asked = 0;

  function figure({ content, panel, disputed }) {
    const drawn = drawPanel(panel, content, { large: true });
    for (const region of drawn.querySelectorAll("[data-region]")) {
      region.classList.toggle("disputed", disputed.includes(+region.dataset.region));
    }
    return drawn;
  }

  function column(work, keep) {
    const choose = keep && button("button", `Keep the labels of ${work.labeler}`, () => keep(work));
    const count = work.objects.reduce((sum, { panel }) => sum + panel.shapes.length, work.undrawn.length);
    return element("section", {},
      element("h3", {}, work.labeler, element("span.muted", {}, ` · ${count} ${count === 1 ? "label" : "labels"} · annotation ${work.annotation}`)),
      work.objects.map(figure),
      work.undrawn.map((text) => element("p.file", {}, element("code", {}, text))),
      element("footer", {}, choose));
  }

  function reviewerField(people) {
    const options = [["", "The owner of the token"], ...people].map(([value, name]) => element("option", { value }, name));
    const select = element("select", { onchange: () => (reviewer = select.value) }, options);
    select.value = reviewer;
    return element("label", {}, "Decided by ", select);
  }

  // Shows the open task at this place in the list, or closes if none is left.
  async function show(place) {
    const all = rows();
    if (!all.length) return dialog.close();
    const position = (place + all.length) % all.length;
    const row = all[position];
    const turn = ++asked;
    const message = element("p.message", { role: "alert" });
    const body = element("div.works", {}, element("p.file.muted", {}, "Loading…"));
    const title = element("h2", { tabIndex: -1 }, `Task ${row.dataset.task}`);
    const link = row.querySelector("a");
    const header = element("header", {}, title, element("span.muted", {}, `${position + 1} of ${all.length}`),
      link && element("a", { href: link.href, target: "_blank" }, "Open in Label Studio"),
      all.length > 1 && [button("button.quiet", "Previous", () => show(position - 1)), button("button.quiet", "Next", () => show(position + 1))],
      button("button.quiet", "Close", () => dialog.close()));
    const problems = element("p.problems", {}, row.querySelector(".problems").textContent);
    dialog.dataset.position = position;
    dialog.replaceChildren(header, problems, message, body);
    if (!dialog.open) dialog.showModal();
    title.focus();

    const fail = (error) => (message.textContent = error.message);
    const keep = (digest) => (work) => live().once(body, async () => {
      const decision = { keep: work.annotation, reviewer: reviewer || null, labels_digest: digest };
      const { open } = await live().send("POST", `${row.dataset.url}/decision`, decision);
      if (open.length) throw new Error(open[0].problems.map(({ text }) => text).join(" "));
      await live().refresh();
      if (dialog.open && turn === asked) show(position);
    }).catch(fail);
    try {
      const task = await live().send("GET", row.dataset.url);
      if (turn !== asked) return;
      const decide = "decidable" in row.dataset && keep(task.labels_digest);
      body.replaceChildren(...task.annotations.map((work) => column(work, decide)));
      if (decide) header.children[1].after(reviewerField(task.people));
      if (body.querySelector(".disputed")) problems.append(element("span.muted", {}, " What they differ on is orange."));
    } catch (error) {
      body.replaceChildren();
      fail(error);
    }
  }

  // The second click of a double click would decide the next task, unseen.
  dialog.addEventListener("click", (event) => event.detail > 1 && event.stopImmediatePropagation(), true);
  dialog.addEventListener("keydown", ({ key, target }) => {
    const by = !target.matches("select") && { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (by) show(+dialog.dataset.position + by);
  });

  document.addEventListener("click", ({ target }) => {
    const row = target.closest("#eval [data-action=compare]")?.closest("[data-task]");
    if (row) show(rows().indexOf(row));
  });
})();
