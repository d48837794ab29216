// Graphviz runs in the browser, so that is where a graph's SVG is. A click on the link in its
// panel saves the drawing, as soon as there is one.
window.spdnasSaveGraph ??= async (event) => {
  const link = event.target.closest(".spd-save-graph");
  if (!link) return;
  event.preventDefault();
  const panel = link.closest("[class*='st-key-graph-']");
  const drawing = () => panel.querySelector(".stGraphVizChart svg:has(.node)");
  while (panel.isConnected && !drawing()) await new Promise((wake) => setTimeout(wake, 100));
  if (!drawing()) return;
  const source = new XMLSerializer().serializeToString(drawing())
    .replace(/font-family="[^"]*"/g, 'font-family="Helvetica, Arial, sans-serif"');
  const href = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(source);
  Object.assign(document.createElement("a"), { href, download: link.download }).click();
};
document.addEventListener("click", window.spdnasSaveGraph);
