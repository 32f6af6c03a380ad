// Sends a query to this server's endpoint, and shows the answer as text.
const MAX_ROWS = 1000;
const [form, example, query, parameters, message, answer] =
  ["console", "example", "query", "parameters", "message", "answer"].map((id) => document.getElementById(id));
const make = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

function choose() {
  const { dataset } = example.selectedOptions[0];
  const defaults = JSON.parse(dataset.defaults);
  query.value = dataset.query;
  parameters.replaceChildren(...JSON.parse(dataset.parameters).map((name, at) => {
    const label = make("label", `$${name} `);
    label.append(Object.assign(make("input"), { name: `$${name}`, value: defaults[at] ?? "" }));
    return label;
  }));
}

function table({ head, results }) {
  const made = make("table");
  made.createTHead().insertRow().append(...head.vars.map((name) => make("th", name)));
  const body = made.createTBody();
  for (const row of results.bindings.slice(0, MAX_ROWS)) {
    body.insertRow().append(...head.vars.map((name) => make("td", row[name]?.value ?? "")));
  }
  return made;
}

async function run(event) {
  event.preventDefault();
  const given = [...new FormData(form)].filter(([name, value]) => value && query.value.includes(name));
  [message.textContent, answer.hidden] = ["Running…", true];
  try {
    const reply = await fetch("sparql", { method: "POST", body: new URLSearchParams([["query", query.value], ...given]) });
    const text = await reply.text();
    const found = reply.ok && reply.headers.get("content-type").includes("json") ? JSON.parse(text) : null;
    const count = found?.results?.bindings.length;
    const summary = !reply.ok ? text : count === undefined ? "" : `Rows: ${count}${count > MAX_ROWS ? `, of which ${MAX_ROWS} are shown` : ""}.`;
    message.textContent = [summary, reply.headers.get("ct-notes")].filter(Boolean).join("\n");
    answer.replaceChildren(found?.results ? table(found) : make("pre", found ? String(found.boolean) : text.slice(0, 200000)));
    answer.hidden = !reply.ok;
  } catch {
    message.textContent = "The server did not answer.";
  }
}

example.addEventListener("change", choose);
form.addEventListener("submit", run);
query.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run(event));
choose();
