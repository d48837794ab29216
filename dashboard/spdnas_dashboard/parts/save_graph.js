// Graphviz runs in the browser, so that is where a graph's SVG is. This saves it when the button
// in its panel is pressed. The panel's key, which Streamlit makes a class, names the file.
window.spdnasSaveGraph ??= (event) => {
  const panel = event.target.closest("button")?.closest("[class*='st-key-graph-']");
  const drawn = panel?.querySelector(".stGraphVizChart svg");
  if (!drawn || !event.target.closest(".stButton")) return;
  const link = document.createElement("a");
  const source = new XMLSerializer().serializeToString(drawn)
    .replace(/font-family="[^"]*"/g, 'font-family="Helvetica, Arial, sans-serif"');
  link.href = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(source);
  link.download = panel.className.match(/st-key-graph-(\S+)/)[1] + ".svg";
  link.click();
};
document.addEventListener("click", window.spdnasSaveGraph);
