// Shows one view of the report at a time. The address holds which: #classes, or
// #corrections?class=can. The id of a section, such as #time, opens the view that has it.
(() => {
  function show(scroll) {
    const name = location.hash.slice(1).split("?")[0];
    const named = document.getElementById(`view-${name}`);
    const target = named ?? document.getElementById(name);
    const current = target?.closest(".view") ?? document.querySelector(".view");
    const changed = document.body.dataset.view !== current.id;
    document.body.dataset.view = current.id;
    for (const view of document.querySelectorAll(".view")) view.classList.toggle("away", view !== current);
    for (const link of document.querySelectorAll(".views a")) {
      link.ariaCurrent = `view-${link.hash.slice(1)}` === current.id ? "page" : null;
    }
    if (scroll && target && !named) target.scrollIntoView();
    else if (scroll && changed) scrollTo(0, 0);
  }

  // In a notebook's frame, such a link would be resolved against the notebook's own address.
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (link.matches(".skip")) document.querySelector(".view:not(.away)").focus();
    else location.hash = link.getAttribute("href");
  });
  addEventListener("hashchange", () => show(true));
  document.addEventListener("headstart:refreshed", () => show(false));
  show(true);
})();
