// The dialog that starts a chat.
import { openDialog } from "../parts/dialogs.js";
import { h } from "../parts/dom.js";
import { field, options, valuesOf } from "../parts/fields.js";
import { get, post } from "../parts/http.js";
import { graphChoices, TRUST } from "../parts/saved_graphs.js";

const MODES = [
  ["agent_agent", "Agent vs Agent", "They talk; you narrate."],
  ["you_agent", "You + Agent", "You talk to an agent yourself."],
];

const described = (input, title, words) =>
  h("label.check.grow", null, input, h("span.grow", null, title, h("small.clip", null, words)));

function presetChoice(preset, graphs, onchange) {
  const box = h("input", { type: "checkbox" });
  const starts = [{ value: "", label: "An empty graph" }, ...graphChoices(graphs)];
  const graph = h(
    "select",
    { hidden: true, ariaLabel: `The graph that ${preset.agent_name} starts from`, onchange },
    options(starts),
  );
  box.onchange = () => (graph.hidden = !box.checked);
  return {
    id: preset.preset_id,
    box,
    graph,
    element: h("div.choice", null, described(box, preset.agent_name, preset.goal), graph),
  };
}

export async function offerNewChat(open) {
  const [{ presets }, { graphs }] = await Promise.all([get("/api/agent_library"), get("/api/saved_graphs")]);
  const trust = Object.assign(field(TRUST), { hidden: true });
  const choices = presets.map((preset) =>
    presetChoice(preset, graphs, () => (trust.hidden = !choices.some((each) => each.graph.value))),
  );
  const modes = MODES.map(([value, title, words], index) =>
    h(
      "div.choice",
      null,
      described(h("input", { type: "radio", name: "chat_mode", value, checked: !index }), title, words),
    ),
  );
  const advice = presets.length
    ? "With none ticked, the chat starts with the example agents."
    : [
        "The chat starts with the example agents. ",
        h("a", { href: "/agents" }, "Create your own"),
        " to choose them here.",
      ];
  const content = [
    field({ name: "chat_name", label: "Name", placeholder: "Optional" }),
    h("fieldset", null, h("legend", null, "Mode"), h("div.choices", null, modes)),
    h(
      "fieldset.stack",
      null,
      h("legend", null, "Agents"),
      choices.map((each) => each.element),
      h("small", null, advice),
      trust,
    ),
    field({
      name: "scene",
      label: "Scene",
      type: "long",
      placeholder: "Optional: where they are, and what has just happened",
    }),
  ];
  async function submit(form) {
    const picked = choices.filter((each) => each.box.checked);
    const written = Object.entries(valuesOf(form)).filter(([, value]) => value !== "");
    const starts = picked.filter((each) => each.graph.value).map((each) => [each.id, each.graph.value]);
    const body = {
      ...Object.fromEntries(written),
      chat_mode: form.elements.chat_mode.value,
      preset_ids: picked.map((each) => each.id),
      graph_assignments: Object.fromEntries(starts),
    };
    await open(await post("/create_new_chat", body));
  }
  openDialog("New chat", content, { action: "Create", submit });
}
