// Graphviz runs in the browser, so that is where a graph's SVG is. A click on the link in its
// panel first points the link at the drawing.
window.spdnasSaveGraph ??= (event) => {
  const link = event.target.closest(".spd-save-graph");
  const drawn = link?.closest("[class*='st-key-graph-']").querySelector(".stGraphVizChart svg");
  if (!drawn) return link && event.preventDefault();
  const source = new XMLSerializer().serializeToString(drawn)
    .replace(/font-family="[^"]*"/g, 'font-family="Helvetica, Arial, sans-serif"');
  link.href = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(source);
};
document.addEventListener("click", window.spdnasSaveGraph);
