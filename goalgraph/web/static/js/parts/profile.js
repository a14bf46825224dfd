// The form for an agent, whether a preset or one in a chat.
import { openDialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { field, valuesOf } from "./fields.js";
import { loadCatalogue, withChoices } from "./settings.js";

const FOLLOWS = "as in the chat";
const WHO = [
  { name: "agent_name", label: "Name", required: true, wide: true },
  {
    name: "goal",
    label: "Goal",
    type: "long",
    required: true,
    help: "What it is trying to achieve. Other agents are not told.",
  },
  { name: "description", label: "Description", type: "long", placeholder: "Personality, background, manner" },
  { name: "target_impression", label: "Target impression", wide: true, placeholder: "How it wants to be seen" },
];
const OWN_LIMITS = ["persistence", "patience", "context_window"];
const SWITCH = [
  { value: "", label: FOLLOWS },
  { value: "true", label: "on" },
  { value: "false", label: "off" },
];

export const modelOf = ({ provider, model }) => (model ? `${provider}/${model}` : null);

export async function editProfile(title, profile, action, submit) {
  const catalogue = await loadCatalogue();
  const optional = (about, values) => {
    const shape =
      about.type === "boolean"
        ? { ...about, type: "choice", choices: SWITCH }
        : withChoices(about, values, catalogue, FOLLOWS);
    return shape && field({ ...shape, placeholder: FOLLOWS }, values[about.name]);
  };
  const model = h("div.fields", {
    onchange: (event) => event.target.name === "provider" && changeProvider(event.target),
  });
  const drawModel = (values) =>
    fill(
      model,
      catalogue.fields.filter((each) => each.group === "Model").map((each) => optional(each, values)),
    );
  function changeProvider({ form, value }) {
    drawModel({ ...valuesOf(form), model: catalogue.providers.find((each) => each.id === value)?.models[0] });
    form.elements.provider.focus();
  }
  drawModel(profile);
  const limits = OWN_LIMITS.map((name) =>
    optional(
      catalogue.fields.find((each) => each.name === name),
      profile,
    ),
  );
  const content = [
    h(
      "div.fields",
      null,
      WHO.map((about) => field(about, profile[about.name])),
      limits,
    ),
    h(
      "details",
      { open: Boolean(profile.model) },
      h("summary", null, "Its own model and generation parameters"),
      model,
    ),
  ];
  const isText = (name) => WHO.some((about) => about.name === name);
  const read = (form) =>
    Object.entries(valuesOf(form)).map(([name, value]) => [name, value === "" && !isText(name) ? null : value]);
  openDialog(title, content, { action, submit: (form) => submit({ model: null, ...Object.fromEntries(read(form)) }) });
}
