// The forms that the list of workflows and the editor share: a template's slots, starting a run, and a study file.
import { openDialog } from "../parts/dialogs.js";
import { fill, h, notice } from "../parts/dom.js";
import { field, valuesOf } from "../parts/fields.js";
import { Refusal, get, oneAtATime, post, request, save } from "../parts/http.js";

/** `apply(edit)` is given the edit that fills them. A slot that is left empty stays a slot. */
export function askForSlots({ text, slots }, apply) {
  const { template, name } = JSON.parse(text);
  const slot = ({ key, ask, example }, index) =>
    field(
      { name: `slot-${index}`, label: key, help: ask, type: "long", placeholder: example && `Such as: ${example}` },
      "",
    );
  const content = [template && field({ name: "name", label: "Name", required: true }, name), slots.map(slot)];
  function submit(form) {
    const typed = valuesOf(form);
    const given = slots.map(({ key }, index) => [key, typed[`slot-${index}`]]).filter(([, value]) => value);
    return apply({ op: "fill", name: typed.name, values: Object.fromEntries(given) });
  }
  openDialog(template ? "Use the template" : "Fill the slots", content, { action: "Fill in", submit });
}

const consent = (commands) =>
  h(
    "div.notice.stack.consent",
    null,
    h("p", null, "These run as you, on files that a model wrote. This is not a sandbox."),
    h("pre", null, commands.join("\n")),
    field({ name: "allow_commands", label: "Allow these commands", type: "boolean", required: true }),
  );

/** `seen` is the revision that the page shows, if it shows one. */
export async function askToRun(key, seen) {
  const { revision, refusal, name, commands, models, cap } = await get(`/workflows/saved/${key}/terms`);
  if (seen && seen !== revision)
    throw new Refusal("The workflow has been saved again since you opened it. Reload the page.");
  if (refusal) throw new Refusal(refusal);
  const content = [
    models.length > 0 && h("p.soft", null, `Its agents are played by ${models.join(", ")}, as the app was started.`),
    h(
      "div.fields",
      null,
      field({ name: "name", label: "Name of the run", required: true }, name),
      field({ name: "max_cost", label: "Spending cap, USD", type: "number", minimum: 0, placeholder: cap }),
      field(
        {
          name: "source",
          label: "Start from a copy of this folder",
          help: "If none, it starts with no files.",
          wide: true,
        },
        "",
      ),
    ),
    commands.length > 0 && consent(commands),
  ];
  async function submit(form) {
    const { address } = await post(`/workflows/saved/${key}/runs`, { ...valuesOf(form), revision });
    location.assign(address);
  }
  openDialog("Run the workflow", content, { action: "Start", submit });
}

/** `choices` has the `{ value, label }` of each saved workflow. */
export function askForStudy(choices) {
  const labels = ["Expected to do better", "Compared with"];
  const picks = labels.map((label, side) =>
    field({ name: `arm-${side}`, label, type: "choice", choices }, choices[side]?.value),
  );
  const help =
    "A command that exits with 0 if the task is solved. If none, a session counts if its workflow ends in success.";
  const finalCheck = field({ name: "final_check", label: "Final check", help, wide: true }, "");
  const [questions, commands] = [h("div.stack"), h("div")];
  let arms = [];

  function showCommands() {
    const typed = finalCheck.querySelector("input").value.trim();
    const all = [...new Set(arms.flatMap((arm) => arm.commands)), ...(typed ? [`final check: ${typed}`] : [])];
    fill(commands, all.length > 0 && consent(all));
  }

  const question = (side, { at, text, options }) => {
    const answers = [{ value: "", label: "Choose…" }, ...options.map((value) => ({ value, label: value }))];
    const label = `The ${side ? "second" : "first"} one's answer at ${at}`;
    return field({
      name: `answer-${side}-${at}`,
      label,
      help: text.split("\n")[0],
      type: "choice",
      choices: answers,
      required: true,
    });
  };

  const load = oneAtATime(async () => {
    arms = [];
    try {
      const keys = picks.map((pick) => pick.querySelector("select").value);
      arms = await Promise.all(keys.map(async (key) => ({ key, ...(await get(`/workflows/saved/${key}/arm`)) })));
      fill(
        questions,
        arms.map((arm, side) => arm.questions.map((each) => question(side, each))),
      );
    } catch (error) {
      fill(questions, notice(error.message));
    }
    showCommands();
  });

  async function submit(form) {
    if (!arms.length) throw new Refusal("Choose two workflows that can be run.");
    const { final_check, allow_commands, ...typed } = valuesOf(form);
    const answered = arms.map(({ key, revision, questions }, side) => {
      const answers = Object.fromEntries(questions.map(({ at }) => [at, typed[`answer-${side}-${at}`]]));
      return { key, revision, answers };
    });
    const response = await request("POST", "/workflows/study-file", { arms: answered, final_check, allow_commands });
    save(await response.blob(), response.headers.get("Content-Disposition").split("filename*=UTF-8''")[1]);
  }

  for (const pick of picks) pick.onchange = load;
  finalCheck.oninput = showCommands;
  const lead = h(
    "p.soft",
    null,
    "The file holds both workflows. Add your plan and your tasks, then give it to goalgraph run.",
  );
  openDialog("Make a study file", [lead, picks, questions, finalCheck, commands], { action: "Download", submit });
  return load();
}
