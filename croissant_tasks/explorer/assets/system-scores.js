// Reads a system's scores from the pieces that systems/data.py writes, and draws and saves them.
function unpacked(columns) {
  const entries = Object.entries(columns);
  return (entries[0]?.[1][1] ?? []).map((_, row) => Object.fromEntries(entries.map(([key, [values, places]]) => [key, values[places[row]]])));
}

class System {
  static async read(page, variant) {
    return Object.assign(new System(), await load(`systems/${page}.js`), { page, variant });
  }

  benchmark(subject) {
    this.bySubject ??= new Map(this.benchmarks.map((each) => [each.subject, each]));
    return this.bySubject.get(subject);
  }

  // A benchmark's scores, a piece at a time.
  async *pieces(benchmark) {
    const tasks = new Map(benchmark.tasks.map((task) => [task.id, task]));
    for (const number of benchmark.pieces) {
      const piece = this.only ?? (await load(`systems/${this.page}.${number}.js`));
      const [evaluations, metrics] = (piece.unpacked ??= [piece.evaluations, piece.metrics].map(unpacked));
      const isWanted = evaluations.map(({ task, variant }) => tasks.has(task) && (!this.variant || variant === this.variant));
      yield piece.scores.filter(([at]) => isWanted[at]).map(([at, metric, subset, value, shown, uncertainty, spread]) =>
        ({ task: tasks.get(evaluations[at].task), of: evaluations[at], by: metrics[metric], subset, value, shown, uncertainty, spread }));
    }
  }

  async scores(benchmark, onPiece = () => {}) {
    const found = [];
    for await (const piece of this.pieces(benchmark)) {
      found.push(piece);
      onPiece();
    }
    return found.flat();
  }
}

const settingOf = (score) => Object.entries({ ...score.of.setting, ...(score.subset !== null && { subset: score.subset }) }).sort(([a], [b]) => (a < b ? -1 : 1));
const settingText = (score) => settingOf(score).map(([key, value]) => `${key}: ${value}`).join(", ");
const boardLink = (score, text) => Object.assign(
  link(`${ROOT}${score.task.path}?${new URLSearchParams({ metric: score.by.metricKey, subset: score.subset ?? "", setting: score.of.board })}`, text),
  { title: settingText(score) });
const detail = (...words) => element("span", "detail", words.filter(Boolean).join(" · "));
const subsetOf = ({ subset }) => subset !== "default" && subset;
const rowHead = (...children) => Object.assign(element("th", "", ...children), { scope: "row" });

// Whether a score's metric, subset, setting or variant has every word that was typed.
function mentions(score, words) {
  const text = words.length ? squashed([score.by.metric, score.subset, ...score.of.words, score.of.variant].join(" ")) : "";
  return words.every((word) => text.includes(word));
}

// Turns the controls from those of all benchmarks into those of one.
function showBenchmark(name, scores) {
  const chosen = address().get("metric") ?? "", metrics = new Map(scores.map(({ by }) => [by.metricKey, by.metric]));
  if (chosen && !metrics.has(chosen)) metrics.set(chosen, chosen);
  byId("metric").replaceChildren(new Option("All metrics", ""), ...[...metrics].map(([key, text]) => new Option(text, key)));
  Object.assign(byId("metric"), { value: chosen, hidden: metrics.size < 2 });
  Object.assign(byId("find"), { placeholder: "Subset or setting", ariaLabel: "Find a subset or setting" });
  byId("first-column").textContent = "Metric and setting";
  byId("count").textContent = name;
  byId("up").hidden = false;
}

function watchControls(render) {
  byId("find").value = address().get("q") ?? "";
  for (const [id, name] of [["find", "q"], ["metric", "metric"]]) {
    byId(id).addEventListener("input", ({ target }) => {
      setAddress({ [name]: target.value, shown: "" });
      render().catch(showFailure);
    });
  }
}

// `rows` is an asynchronous generator of lists of rows. A row is an object with the file's columns.
// `csvCell` is in board-csv.js.
function offerCsv(name, rows) {
  const button = byId("download"), label = button.textContent;
  // Until the page has its data, a click would be lost.
  button.disabled = false;
  button.addEventListener("click", async () => {
    const parts = [];
    let count = 0;
    button.disabled = true;
    try {
      for await (const some of rows()) {
        if (some.length && !count) parts.push(`${Object.keys(some[0])}\r\n`);
        parts.push(some.map((row) => `${Object.values(row).map(csvCell)}\r\n`).join(""));
        button.textContent = `${counted((count += some.length), "row")}…`;
      }
      const file = URL.createObjectURL(new Blob(parts, { type: "text/csv" }));
      Object.assign(link(file), { download: `${name.replace(/[^\w.-]+/g, "-")}.csv` }).click();
      setTimeout(() => URL.revokeObjectURL(file), 60_000);
    } catch (error) {
      showFailure(error);
    }
    Object.assign(button, { disabled: false, textContent: label });
  });
}

const sourceText = ([label, target, about]) => (/^https?:/.test(target) ? target : about || target || label);
