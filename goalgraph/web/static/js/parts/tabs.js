// Tabs, with arrow keys. Each names its panel in aria-controls.
import { byId } from "./dom.js";

/** Returns a function that selects a panel by its id. */
export function wireTabs(list) {
  const tabs = [...list.children];
  function select(chosen) {
    for (const tab of tabs) {
      Object.assign(tab, { ariaSelected: String(tab === chosen), tabIndex: tab === chosen ? 0 : -1 });
      const panel = byId(tab.getAttribute("aria-controls"));
      if (panel.role === "tabpanel") panel.hidden = tab !== chosen;
    }
  }
  for (const tab of tabs) tab.onclick = () => select(tab);
  list.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    const visible = tabs.filter((tab) => tab.offsetParent);
    const next = visible.at((visible.indexOf(event.target) + step) % visible.length);
    select(next);
    next.focus();
  };
  return (panel) => select(tabs.find((tab) => tab.getAttribute("aria-controls") === panel));
}
