// The search box, which suggests nodes as one types.
import { swatch } from "./details.js";
import { fill, h } from "./dom.js";

const MAX_SUGGESTIONS = 8;

export function finder(stage) {
  const id = `matches-${Math.random().toString(36).slice(2)}`;
  const list = h("ul", { id, role: "listbox", ariaLabel: "Matching nodes", hidden: true });
  const box = h("input", {
    type: "search",
    role: "combobox",
    placeholder: "Find a node",
    ariaLabel: "Find a node",
    ariaExpanded: "false",
    ariaAutoComplete: "list",
    autocomplete: "off",
    "aria-controls": id,
  });
  let active = 0;

  function search() {
    const words = box.value.trim().toLowerCase();
    stage.matches = words ? stage.picture.nodes.filter((node) => node.text.toLowerCase().includes(words)) : null;
    const matches = stage.matches ?? [];
    const shown = matches.slice(0, MAX_SUGGESTIONS);
    active = shown.length && (active + shown.length) % shown.length;
    const option = (node, index) => {
      const state = { id: `${id}-${index}`, role: "option", ariaSelected: String(index === active) };
      return h("li", { ...state, onclick: () => pick(node) }, swatch(node), h("span", null, node.text));
    };
    const note = !matches.length
      ? "No node has these words."
      : matches.length > shown.length && `${matches.length} match`;
    fill(list, shown.map(option), note && h("li.soft", { role: "status" }, note));
    list.hidden = !words;
    box.ariaExpanded = String(!list.hidden);
    box.setAttribute("aria-activedescendant", shown.length ? `${id}-${active}` : "");
    stage.redraw();
  }

  function pick(node) {
    box.value = "";
    search();
    stage.visit(node);
  }

  box.oninput = () => {
    active = 0;
    search();
  };
  box.onkeydown = (event) => {
    if (event.key === "Enter") return pick(stage.matches?.[active]);
    if (!["ArrowDown", "ArrowUp"].includes(event.key)) return;
    event.preventDefault();
    active += event.key === "ArrowDown" ? 1 : -1;
    search();
  };
  return { element: h("div.finder", null, box, list), search };
}
