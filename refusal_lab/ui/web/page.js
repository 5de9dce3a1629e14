// What Streamlit 1.69 leaves undone in the browser. It runs once in each tab.
if (!window.refusalLab) {
  window.refusalLab = true;

  // Each change of a page's address would be a step in the history, and Back would never leave.
  const push = history.pushState.bind(history);
  history.pushState = (state, title, url) => {
    const samePage = new URL(url, location.href).pathname === location.pathname;
    (samePage ? history.replaceState.bind(history) : push)(state, title, url);
  };

  document.addEventListener("click", (event) => {
    const link = event.target.closest?.("a[data-testid]");
    if (link && (event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.stopPropagation(); // The browser then opens a new tab, as with any other link.
    } else if (link?.dataset.testid === "stSidebarNavLink") {
      // On a phone the menu would go on covering the page that was chosen.
      setTimeout(() => document.querySelector("[data-testid=stSidebarCollapseButton] button")?.click());
    }
  }, true);
}
