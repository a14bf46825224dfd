// The HTTP API's reference, drawn from its OpenAPI description.
import { matcher } from "/static/explorer/words.js";
import { badge, byId, fill, h, shown, table } from "../parts/dom.js";
import { get } from "../parts/http.js";
import { example } from "./api_examples.js";

const spec = await get("/openapi.json");
const resolve = (schema = {}) => (schema.$ref ? spec.components.schemas[schema.$ref.split("/").at(-1)] : schema);

const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", null, part) : part));

function typeOf(written) {
  const schema = resolve(written);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.enum) return schema.enum.map((each) => JSON.stringify(each)).join(" or ");
  if (schema.type === "array") return `list of ${typeOf(schema.items)}`;
  const range = "minimum" in schema && ` from ${schema.minimum}${"maximum" in schema ? ` to ${schema.maximum}` : ""}`;
  return (schema.properties && schema.title) || (schema.type ?? "anything") + (range || "");
}

function fieldTable(title, fields) {
  const note = ({ required, schema, description = schema.description }) =>
    [required && "Required.", (schema.default ?? "") !== "" && `Default ${shown(schema.default)}.`, description]
      .filter(Boolean)
      .join(" ");
  const rows = fields.map((each) => [h("code", null, each.name), typeOf(each.schema), note(each)]);
  return rows.length > 0 && table([title, "type", ""], rows);
}

function fieldsOf(content = {}, { isSent } = {}) {
  const schema = resolve(Object.values(content)[0]?.schema);
  const { properties = {}, required = [] } = schema.items ? resolve(schema.items) : schema;
  return Object.entries(properties).map(([name, each]) => ({
    name,
    schema: each,
    required: isSent && required.includes(name),
  }));
}

function operation({ method, path, description = "", parameters = [], requestBody, responses }) {
  const [summary, ...rest] = description.split("\n\n");
  const body = fieldsOf(requestBody?.content, { isSent: true });
  const content = h(
    "div.stack",
    null,
    rest.length > 0 && h("p.prose", null, withCode(rest.join("\n\n"))),
    h("pre.code", null, example(`${method} ${path}`, operations)),
  );
  content.append(
    ...[
      fieldTable("parameter", parameters),
      fieldTable("in the body", body),
      fieldTable("in the answer", fieldsOf(responses[200]?.content)),
    ].filter(Boolean),
  );
  return h(
    "details.operation",
    null,
    h("summary", null, badge(method), h("code", null, path), h("span", null, withCode(summary))),
    content,
  );
}

function described(path, method, about) {
  const required = fieldsOf(about.requestBody?.content, { isSent: true }).filter((each) => each.required);
  return [`${method} ${path}`, { ...about, path, method, requiredFields: required.map((each) => each.name) }];
}

const operations = new Map(
  Object.entries(spec.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, about]) => described(path, method.toUpperCase(), about)),
  ),
);

function searched({ method, path, tags, description, parameters = [], requestBody }) {
  const fields = [...parameters, ...fieldsOf(requestBody?.content)].map((each) => each.name);
  return [method, path, tags, description, ...fields].join(" ");
}

function draw() {
  const words = byId("filter").value.trim();
  const matches = [...operations.values()].filter((each) => matcher(words)(searched(each)));
  const groups = [...Map.groupBy(matches, ({ tags }) => tags?.[0] ?? "Other")];
  const sections = groups.map(([tag, members]) =>
    h("section.card.stack", null, h("h2", null, tag), h("div", null, members.map(operation))),
  );
  const introduction = !words && spec.info.description && h("p.prose", null, spec.info.description);
  fill(byId("routes"), introduction, sections.length ? sections : h("p.soft", null, "No route has these words."));
}

byId("filter").oninput = draw;
draw();
