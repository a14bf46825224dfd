// The form for an agent, whether a preset or one in a chat.
import { openDialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { field, valuesOf } from "./fields.js";
import { get, Refusal } from "./http.js";
import { loadCatalogue, OWN_LIMITS, withChoices } from "./settings.js";

const FOLLOWS = "as in the chat";
const WHO = [
  { name: "agent_name", label: "Name", required: true, wide: true },
  {
    name: "goal",
    label: "Goal",
    type: "long",
    required: true,
    help: "What it is trying to achieve. Other agents are not told. A task with a keeper sets its own goal.",
  },
  { name: "description", label: "Description", type: "long", placeholder: "Personality, background, manner" },
  { name: "target_impression", label: "Target impression", wide: true, placeholder: "How it wants to be seen" },
];
const PARAMETERS = [
  ...["temperature", "max_tokens", "reasoning_effort", "top_p", "top_k", "repetition_penalty"],
  ...["seed", "use_gpu", "strict_provider"],
];

/** Its own model and generation parameters in words, which are empty if it has none. */
export function ownModel(profile) {
  const own = PARAMETERS.filter((name) => profile[name] !== null).map((name) => `${name} ${profile[name]}`);
  return [profile.model && `${profile.provider}/${profile.model}`, ...own].filter(Boolean).join(", ");
}

export const writeProfile = (title, action, submit) => openProfile(title, {}, action, submit);

/** Saves only the fields that were edited, since another tab may have edited the rest. `find()` gives it as stored. */
export async function editProfile(find, save) {
  async function stored() {
    const found = await find();
    if (!found) throw new Refusal("This agent has been deleted elsewhere.");
    return found;
  }
  const opened = await stored();
  let seen = opened;
  await openProfile(`Edit ${opened.agent_name}`, opened, "Save", async (written, form) => {
    const differs = (name, a, b) => String(a[name] ?? "") !== String(b[name] ?? "");
    const isOnForm = (name) => name in form.elements || differs("provider", written, opened);
    const edited = Object.keys(written).filter((name) => isOnForm(name) && differs(name, written, opened));
    const [before, now] = [seen, (seen = await stored())];
    const clashes = edited
      .filter((name) => differs(name, now, before) && differs(name, now, written))
      .map((name) => `${form.elements[name]?.labels[0].textContent ?? name} is now “${now[name] ?? ""}”`);
    if (clashes.length) throw new Refusal(`Changed elsewhere: ${clashes.join("; ")}. Save again to replace that.`);
    const together = edited.includes("provider") || edited.includes("model") ? ["provider", "model"] : [];
    await save(Object.fromEntries([...edited, ...together].map((name) => [name, written[name]])));
  });
}

/** `save` takes the body for /save_agent_settings. */
export const editAgent = (chatId, agent_id, save) =>
  editProfile(
    async () => (await get("/get_agents", chatId)).agents.find((each) => each.agent_id === agent_id),
    (change) => save({ agent_id, ...change }),
  );

async function openProfile(title, profile, action, submit) {
  const catalogue = await loadCatalogue();
  const optional = (about, values) => {
    const shape = withChoices(about, values, catalogue, FOLLOWS);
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
      { open: Boolean(profile.agent_name && ownModel(profile)) },
      h("summary", null, "Its own model and generation parameters"),
      model,
    ),
  ];
  const isText = (name) => WHO.some((about) => about.name === name);
  const read = (form) =>
    Object.entries(valuesOf(form)).map(([name, value]) => [name, value === "" && !isText(name) ? null : value]);
  const written = (form) => ({ model: null, ...Object.fromEntries(read(form)) });
  openDialog(title, content, { action, submit: (form) => submit(written(form), form) });
}
