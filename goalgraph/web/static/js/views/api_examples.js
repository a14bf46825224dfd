// For each route, lines of shell that work as they stand. The jar gives them a chat of their own, and whatever they
// delete they make first.

// Values for whatever a path or a body requires. Mara and Tom are a new chat's agents.
const VALUES = {
  agent_id: "Mara",
  agent_name: "Ann",
  chat_id: "$id",
  chat_mode: "agent_agent",
  chat_name: "Haggling",
  goal: "Buy the bicycle cheaply.",
  graph_id: "example-flaky_test",
  graph_ids: ["example-flaky_test", "example-lease_renewal"],
  message: "I can offer 80.",
  preset_id: "$id",
  provider: "openai",
  turn: 1,
};

const NEW_CHAT = { route: "POST /create_new_chat" };
const NEW_PRESET = { route: "POST /api/agent_library", keep: "preset_id" };
const SUBMIT = { route: "POST /submit" };

// `first`: routes to call before it, where `keep` names the field of the answer that becomes $id.
const EXAMPLES = {
  "GET /load_chat/{chat_id}": { first: [{ route: "GET /get_session_id", keep: "session_id" }] },
  "POST /submit": { body: { user_message: "What is 2+2?", max_turns: 1 } },
  "GET /generate": { first: [SUBMIT] },
  "GET /api/turns/{turn}": { first: [SUBMIT, { route: "GET /generate" }] },
  "POST /delete_last_response": { first: [SUBMIT] },
  "POST /delete_chat": { first: [NEW_CHAT] },
  "POST /add_agent": { first: [NEW_CHAT], body: { agent_name: VALUES.agent_name, goal: VALUES.goal } },
  "POST /save_agent_settings": { body: { goal: VALUES.goal } },
  "POST /delete_agent": { first: [NEW_CHAT, { route: "POST /add_agent" }], body: { agent_id: VALUES.agent_name } },
  "PUT /api/agent_library/{preset_id}": { first: [NEW_PRESET], body: { goal: "Sell the bicycle dearly." } },
  "DELETE /api/agent_library/{preset_id}": { first: [NEW_PRESET] },
  "POST /import_graph": { body: { source_agent_id: "Tom" } },
  "POST /api/saved_graphs/upload": {
    first: [{ route: "GET /api/saved_graphs/{graph_id}/download", output: "example.graphml" }],
    file: "example.graphml",
  },
  "POST /api/saved_graphs/merge": { body: { link_similar: false } },
  "DELETE /api/saved_graphs/{graph_id}": {
    first: [{ route: "POST /save_graph", keep: "graph_id" }],
    values: { graph_id: "$id" },
  },
  "POST /update_user_settings": { body: { run_label: "A" } },
  "POST /update_llm_settings": { body: { provider: "scripted", model: "random" } },
  "POST /update_generation_parameters": { body: { temperature: 0.5 } },
};

function command(operation, ...more) {
  const { method, path, parameters = [], requiredFields, security } = operation;
  const { body, file, values } = EXAMPLES[`${method} ${path}`] ?? {};
  const valueOf = (name) => values?.[name] ?? VALUES[name];
  const filled = (names) => Object.fromEntries(names.map((name) => [name, valueOf(name)]));
  const inQuery = parameters.filter((each) => each.required && each.in === "query").map((each) => each.name);
  const query = inQuery.length ? `?${new URLSearchParams(filled(inQuery))}` : "";
  const json = JSON.stringify({ ...filled(requiredFields), ...body });
  return [
    "curl -b jar -c jar",
    security && '-H "Authorization: Bearer $GOALGRAPH_TOKEN"',
    method !== "GET" && `-X ${method}`,
    `"${location.origin}${path.replace(/\{(\w+)\}/g, (_, name) => valueOf(name))}${query}"`,
    file ? `-F file=@${file}` : json !== "{}" && `-H 'Content-Type: application/json' -d '${json}'`,
    ...more,
  ]
    .filter(Boolean)
    .join(" ");
}

/** `operations` holds every route, by its method and path. */
export function example(route, operations) {
  const prepare = ({ route, keep, output = "/dev/null" }) =>
    keep
      ? `id=$(${command(operations.get(route), "-s")} | sed 's/.*"${keep}":"\\([^"]*\\).*/\\1/')`
      : command(operations.get(route), "-s -o", output);
  return [...(EXAMPLES[route]?.first ?? []).map(prepare), command(operations.get(route))].join("\n");
}
