// Mends to Streamlit's way between pages.
if (!window.spdnasNavigation) {
  window.spdnasNavigation = true;

  // A move to another page changes the query and the path one after the other, and each would get
  // an entry in the history. Back must undo a whole step, so each step of the user's gets one.
  let hasEntry = true;
  for (const kind of ["click", "keydown", "change", "drop"])
    document.addEventListener(kind, () => (hasEntry = false), true);
  window.addEventListener("popstate", () => (hasEntry = true));
  const push = history.pushState.bind(history);
  // An open tab, a tick or a typed value is no step at all.
  const placeOf = (address) => {
    const url = new URL(address, location);
    for (const name of ["tab", "tick", "form"]) url.searchParams.delete(name);
    return url.href;
  };
  history.pushState = (...entry) => {
    if (placeOf(entry[2]) === placeOf(location)) return history.replaceState(...entry);
    (hasEntry ? history.replaceState.bind(history) : push)(...entry);
    hasEntry = true;
  };

  // The menu ignores a click on the open page, even if its query shows something else.
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-testid$='NavLink']:not(.stMain a)");
    const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey);
    if (!link || !isPlain || link.pathname !== location.pathname || !location.search) return;
    event.preventDefault();
    event.stopPropagation();
    history.pushState({}, "", link.pathname);
    window.dispatchEvent(new PopStateEvent("popstate"));
  }, true);

  // The server no longer answers a page whose login has ended. It must not go on showing data.
  setInterval(async () => {
    if (!document.querySelector(".spd-sign-out")) return;
    const reply = await fetch("signed-in", { method: "HEAD", cache: "no-store" }).catch(() => null);
    if (reply?.status === 401) location.reload();
  }, 2000);
}
