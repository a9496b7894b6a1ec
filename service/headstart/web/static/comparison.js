// Draws examples of the champion and the challenger, side by side.
window.headstartCharts.withData("comparison-data", (arms) => {
  const { element, drawPanel } = window.headstartOverlay;
  for (const [arm, examples] of Object.entries(arms)) {
    const cards = examples.map(({ task, url, panels }) => element("li.example", {},
      panels[0] && drawPanel(panels[0], undefined, { fits: () => true }),
      element("div.caption", {}, element(url ? "a" : "span", url ? { href: url } : {}, `Task ${task}`))));
    document.querySelector(`#comparison [data-arm=${arm}]`).replaceChildren(...cards);
  }
});
