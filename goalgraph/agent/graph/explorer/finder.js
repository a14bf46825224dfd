// The search box, which suggests nodes as one types.
import { swatch } from "./details.js";
import { fill, h } from "./dom.js";
import { matcher } from "./words.js";

const PAGE = 50; // suggestions drawn at a time

/** Those that match by their text, the shortest and so the closest first; then those that need their id to. */
function matching(nodes, query) {
  const matches = matcher(query);
  const rank = (node) => (matches(node.text) ? node.text.length : Number.MAX_SAFE_INTEGER);
  const found = nodes.filter((node) => matches(`${node.text} ${node.id}`)).map((node) => [rank(node), node]);
  return found.sort(([a], [b]) => a - b).map(([, node]) => node);
}

/** `allNodes()` gives the hidden ones too, and `reveal(id)` goes to any of them. */
export function finder(stage, allNodes, reveal) {
  const id = `matches-${Math.random().toString(36).slice(2)}`;
  const list = h("ul", { id, role: "listbox", ariaLabel: "Matching nodes", tabIndex: -1, hidden: true });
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
  let [found, options, active] = [[], [], 0];
  let drawn = new Set();

  function search() {
    const query = box.value.trim();
    found = query ? matching(allNodes(), query) : [];
    const ids = new Set(found.map((node) => node.id));
    stage.matches = query ? stage.picture.nodes.filter((node) => ids.has(node.id)) : null;
    drawn = new Set(stage.matches?.map((node) => node.id));
    const note = found.length ? `${found.length.toLocaleString("en")} match` : "No node has these words.";
    fill(list, found.length !== 1 && h("li.soft", { role: "status" }, note));
    list.hidden = !query;
    box.ariaExpanded = String(!list.hidden);
    options = [];
    activate(active);
    stage.redraw();
  }

  function option(node, index) {
    const aside = [!matcher(box.value)(node.text) && node.id, !drawn.has(node.id) && "hidden"].filter(Boolean);
    const state = { id: `${id}-${index}`, role: "option", ariaSelected: "false", onclick: () => pick(node) };
    return h("li", state, swatch(node), h("span", null, node.text), h("small", null, aside.join(", ")));
  }

  function listUpTo(count) {
    for (const node of found.slice(options.length, count)) options.push(list.appendChild(option(node, options.length)));
  }

  function activate(index) {
    options[active]?.setAttribute("aria-selected", "false");
    active = found.length && (index + found.length) % found.length;
    listUpTo(active + PAGE);
    options[active]?.setAttribute("aria-selected", "true");
    box.setAttribute("aria-activedescendant", options[active]?.id ?? "");
  }

  function pick(node) {
    if (!node) return;
    box.value = "";
    search();
    reveal(node.id);
  }

  list.onscroll = () => list.scrollTop + 2 * list.clientHeight > list.scrollHeight && listUpTo(options.length + PAGE);
  box.oninput = () => {
    active = list.scrollTop = 0;
    search();
  };
  box.onkeydown = (event) => {
    if (event.key === "Enter") return pick(found[active]);
    if (!["ArrowDown", "ArrowUp"].includes(event.key)) return;
    event.preventDefault();
    activate(active + (event.key === "ArrowDown" ? 1 : -1));
    options[active]?.scrollIntoView({ block: "nearest" });
  };
  return { element: h("div.finder", null, box, list), search };
}
