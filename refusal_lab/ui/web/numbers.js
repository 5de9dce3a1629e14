// Streamlit cannot give the focus back to a button inside a component.
function focusAfterDialog(button) {
  let opened = false;
  const watcher = new MutationObserver(() => {
    const open = Boolean(document.querySelector("[role=dialog]"));
    if (!button.isConnected || (opened && !open)) {
      watcher.disconnect();
      requestAnimationFrame(() => button.focus({ preventScroll: true }));
    }
    opened ||= open;
  });
  watcher.observe(document.body, { childList: true, subtree: true });
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".root");
  const drawn = JSON.stringify(data);
  if (root.drawn === drawn) return; // Redrawing would drop the keyboard's focus.
  root.drawn = drawn;

  let buttons = 0;
  const content = (cell, row, column) => {
    if (!Array.isArray(cell)) return cell;
    const number = ++buttons;
    return element("button", {
      "aria-label": `${cell[0]}: ${row[0]}, ${data.header[column]}. Open the replies`,
      onclick: (event) => {
        focusAfterDialog(event.currentTarget);
        setTriggerValue("pressed", number);
      },
    }, cell[0]);
  };
  const rows = data.rows.map((row) => element("tr", {}, ...row.map((cell, column) =>
    element(column ? "td" : "th", { scope: column ? null : "row" }, content(cell, row, column)))));
  const header = element("tr", {}, ...data.header.map((name) => element("th", { scope: "col" }, name)));
  root.replaceChildren(element("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": data.name },
    element("table", { class: "plain" }, element("thead", {}, header), element("tbody", {}, ...rows))));
}
