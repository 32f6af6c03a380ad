// Two systems side by side: the headline pairs of each benchmark, or with ?benchmark= all pairs of one.
const MOST_HEADLINES = 3, MOST_NAMES = 30;
const TESTS = { mcnemar: "McNemar’s exact test", bootstrap: "Paired bootstrap" };
const form = byId("pair"), listing = new Listing(byId("scores"), 30);
const everyone = load("systems/all.js");
const here = (changes) => `?${new URLSearchParams({ a: address().get("a") ?? "", b: address().get("b") ?? "", ...changes })}`;
const say = (className, ...children) => byId("summary").append(element("p", className, ...children));
const listed = (nodes) => nodes.flatMap((node, place) => (place ? [", ", node] : [node]));

// Takes any of a system's names, which may end in " @ " and a variant. Says so if it names none, or several.
async function systemNamed(side) {
  const all = await everyone, asked = address().get(side).trim();
  const [, name, variant] = all.some((each) => each.name === asked) ? [, asked] : asked.match(/^(.*?)(?: @ (.*))?$/s);
  const isName = (text) => text.toLowerCase() === name.toLowerCase();
  const ways = [(each) => each.name === name, (each) => [each.name, ...each.names].some(isName), (each) => namesOf(each).some((own) => isName(own.name))];
  const found = ways.map((way) => all.filter(way)).find((some) => some.length) ?? [];
  if (found.length !== 1) {
    const offered = (found.length ? found : matching(all, name).found).slice(0, 8).map((each) => link(here({ [side]: each.name }), each.name));
    return say("notice", found.length ? `“${name}” names ${found.length} systems.` : `No system is named “${name}”.`, ...(offered.length ? [" Choose one: ", ...listed(offered)] : []));
  }
  const system = await System.read(found[0].page, variant);
  if (variant && !system.variants.includes(variant)) return say("notice", `${system.name} has no variant “${variant}”.`);
  return Object.assign(system, { title: variant ? `${system.name} @ ${variant}` : system.name });
}

// With as many decimals as the scores beside it, or with two digits if that would hide it.
function signed(number, scale, { a, b }) {
  const decimals = Math.min(20, Math.max(...[a, b].map(({ shown }) => shown.match(/\.(\d+)/)?.[1].length ?? 0)));
  const value = scale ? (100 * number) / scale : number, isHidden = value && Math.abs(value) < 0.5 / 10 ** decimals;
  const digits = isHidden ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value.toLocaleString("en", { ...digits, signDisplay: "exceptZero" }).replace("-", "−");
}

// Either run's file may hold their test. It is given with A first.
async function testOf({ a, b }) {
  const find = async (one, other) => (await load(`compare/${one.of.run}.js`)).find((test) => test.other === other.of.run && test.metricKey === one.by.metricKey);
  const forward = a.value <= inUnitOf(b, a) && (await find(a, b));
  if (forward) return forward;
  const test = await find(b, a);
  return test && "low" in test ? { ...test, difference: -test.difference, low: -test.high, high: -test.low, wins: test.losses, losses: test.wins } : test;
}

function testText(test, pair) {
  if (!test) return ["No paired test was made of these two runs. ", element("code", "", "ct diff"), " makes one, or says why it cannot."];
  const p = test.p < 0.001 ? "p < 0.001" : `p = ${test.p.toPrecision(2)}`, count = (number) => number.toLocaleString("en");
  const verdict = element("b", "", test.p < 0.05 ? "Significant at 5%. " : "Not significant at 5%. "), name = TESTS[test.test] ?? test.test;
  if (!("low" in test)) return [verdict, `${name}: ${p}. The test set is secret, so nothing more is said of its records.`];
  const [difference, low, high] = [test.difference, test.low, test.high].map((number) => signed(number, test.scale, pair));
  const tally = test.wins === null ? "" : ` A is better on ${count(test.wins)}, B on ${count(test.losses)}, and they tie on ${count(test.ties)}.`;
  return [verdict, `${name} on ${counted(test.records, "record")}: ${difference}, 95% interval ${low} to ${high}, ${p}.${tally}`];
}

const hasDirection = ({ a, b }) => a.by.lowerIsBetter !== null && a.by.lowerIsBetter === b.by.lowerIsBetter;
const betterOf = (pair) => (pair.difference && hasDirection(pair) ? (pair.difference < 0 === pair.a.by.lowerIsBetter ? pair.a : pair.b) : null);
const noteRow = (cell) => element("tr", "test", Object.assign(cell, { colSpan: 4 }));

function pairRows(pair, title, ...words) {
  const { a, b, difference } = pair, isLower = a.by.lowerIsBetter, better = betterOf(pair);
  const shared = a.of.words.filter((word) => b.of.words.includes(word));
  const cell = (score) => element("td", score === better ? "number better" : "number", showScore(score.shown, score.spread),
    score === better ? element("span", "unseen", " (better)") : "",
    element("span", "evidence", showLevel(score.of.level, score.of.verdict), " ", showSource(score.of.source)),
    detail(...score.of.words.filter((word) => !shared.includes(word))));
  const rows = [element("tr", "", rowHead(title, detail(...words, subsetOf(a), ...shared, isLower && "lower is better")), cell(a), cell(b),
    element("td", "number", signed(difference, a.by.scale, pair)))];
  if (a.of.run && b.of.run) {
    const holder = element("td", "", "Loading the paired test…");
    testOf(pair).then((test) => holder.replaceChildren(...testText(test, pair)), (error) => holder.replaceChildren(error.message));
    rows.push(noteRow(holder));
  }
  return rows;
}

// Why a benchmark that both have gives no pair, from the two scores whose settings are nearest.
function whyNoPair(first, second) {
  const distinct = (scores) => [...new Map(scores.map((score) => [`${score.by.metricKey} ${score.task.id} ${settingText(score)}`, score])).values()].slice(0, 40);
  const differing = (a, b) => {
    const [ours, theirs] = [a, b].map((score) => new Map([["metric", score.by.metricKey], ...settingOf(score)]));
    return [...new Set([...ours.keys(), ...theirs.keys()])].filter((key) => ours.get(key) !== theirs.get(key));
  };
  const nearest = distinct(first).flatMap((a) => distinct(second).map((b) => differing(a, b))).sort((a, b) => a.length - b.length)[0];
  return nearest?.length ? `Not comparable: the scores differ in ${nearest.join(", ")}` : "No two of their scores are comparable";
}

class Comparison {
  constructor(a, b) {
    this.systems = [a, b];
    this.shared = a.benchmarks.filter(({ subject }) => b.benchmark(subject)).map(({ subject, name, tasks }) => ({ subject, name, names: tasks.map((task) => task.short) }));
  }

  own(shared) {
    return this.systems.map((system) => system.benchmark(shared.subject));
  }

  read(shared, onPiece) {
    return (shared.reading ??= Promise.all(this.own(shared).map((benchmark, side) => this.systems[side].scores(benchmark, onPiece)))
      .then((scores) => ({ scores, pairs: pairsOf(...scores) })));
  }

  async *headlines(found) {
    // A benchmark of several pieces is read only when it is opened.
    for (const shared of found) yield { shared, ...(this.own(shared).every(({ pieces }) => pieces.length === 1) && (await this.read(shared))) };
  }

  headlineRows({ shared, scores, pairs }) {
    const open = (text) => Object.assign(link(here({ benchmark: shared.subject }), text), { className: "small all" });
    if (!pairs?.length) {
      const name = link(ROOT + this.own(shared)[0].tasks[0].path, shared.name);
      const head = rowHead(element("span", "title", name, " ", pairs ? "" : open("compare")), detail(pairs ? whyNoPair(...scores) : "Too many scores for one headline"));
      return element("tbody", "", element("tr", "", Object.assign(head, { colSpan: 4 })));
    }
    const [{ a: first }] = pairs, isFirst = ({ a }) => a.by.metricKey === first.by.metricKey && a.of.step === first.of.step;
    // A setting is shown once, by its best attested pair.
    const each = [...Map.groupBy(pairs.filter(isFirst), ({ a }) => `${a.task.id} ${settingText(a)}`).values()].map(([pair]) => pair);
    const shown = each.slice(0, each.length > MOST_HEADLINES ? 1 : MOST_HEADLINES), wins = (side) => each.filter((pair) => betterOf(pair) === pair[side]).length;
    const title = element("span", "title", boardLink(first, shared.name), " ", pairs.length > shown.length ? open(counted(pairs.length, "pair")) : "");
    const tally = each.every(hasDirection) ? ` A has the better score in ${wins("a")}, and B in ${wins("b")}.` : "";
    const rest = each.length > shown.length ? [noteRow(element("td", "", `This is one of ${each.length} subsets or settings.${tally}`))] : [];
    return element("tbody", "", ...shown.flatMap((pair, place) => pairRows(pair, place ? "" : title, pair.a.by.metric)), ...rest);
  }

  async render(shared) {
    const typed = address().get("q") ?? "", metric = address().get("metric"), words = wordsOf(typed);
    if (!shared) {
      const { found } = matching(this.shared, typed);
      byId("count").textContent = !typed ? "Headline scores" : found.length ? counted(found.length, "benchmark") : "No benchmark matches";
      return listing.show(this.headlines(found), (each) => this.headlineRows(each), found.length);
    }
    const pairs = (await this.read(shared)).pairs.filter(({ a, b }) => (!metric || a.by.metricKey === metric) && (mentions(a, words) || mentions(b, words)));
    byId("count").textContent = `${shared.name}: ${counted(pairs.length, "pair")}`;
    return listing.show(pairs, (pair) => element("tbody", "", ...pairRows(pair, element("span", "title", boardLink(pair.a, pair.a.by.metric)))));
  }

  async open(shared) {
    let done = 0;
    const pieces = this.own(shared).reduce((sum, own) => sum + own.pieces.length, 0);
    const { scores, pairs } = await this.read(shared, () => (byId("count").textContent = `${shared.name}: loading, ${Math.floor((100 * ++done) / pieces)}%`));
    showBenchmark(shared.name, pairs.map(({ a }) => a));
    byId("up").append(link(here({}), "← All benchmarks"));
    const paired = new Set(pairs.flatMap(({ a, b }) => [a, b]));
    for (const [side, system] of this.systems.entries()) {
      const left = scores[side].filter((score) => !paired.has(score)).length, page = `systems/${system.page}.html?${new URLSearchParams({ benchmark: shared.subject })}`;
      if (left) say("muted", `On ${shared.name}, `, link(page, system.title), ` has ${counted(left, "score")} with none to compare.`);
    }
  }

  async *csvRows(some) {
    const side = (name, { of, value, by }) => Object.fromEntries(Object.entries(
      { system: of.system, variant: of.variant, value, unit: by.unit, evidence: of.level, source: sourceText(of.source) }).map(([key, cell]) => [`${name}_${key}`, cell]));
    for (const shared of some) {
      yield (await this.read(shared)).pairs.map(({ a, b, difference }) =>
        ({ benchmark: shared.name, task: a.task.id, metric: a.by.metric, setting: settingText(a), ...side("a", a), ...side("b", b), difference }));
    }
  }
}

async function start() {
  for (const side of "ab") form.elements[side].value = address().get(side) ?? "";
  const empty = [..."ab"].find((side) => !form.elements[side].value.trim());
  if (empty) return form.elements[empty].focus();
  const [a, b] = await Promise.all([systemNamed("a"), systemNamed("b")]);
  if (!a || !b) return;
  if (a.title === b.title) return say("notice", `Both names are ${a.title}. Give two systems, or two variants.`);
  const comparison = new Comparison(a, b), count = comparison.shared.length, name = (system) => link(`systems/${system.page}.html`, system.title);
  document.title = `${a.title} and ${b.title} · ${document.title}`;
  const alone = Object.entries({ A: a, B: b }).filter(([, { benchmarks }]) => count && benchmarks.length > count)
    .map(([side, { benchmarks }]) => ` ${side} has ${(benchmarks.length - count).toLocaleString("en")} more.`);
  say("lead", name(a), " and ", name(b), count ? ` share ${counted(count, "benchmark")}.` : " have no benchmark in common.", ...alone);
  if (!count) return;
  for (const [side, system] of Object.entries({ a, b })) byId(`name-${side}`).replaceChildren(element("b", "", side.toUpperCase()), " ", system.title.replace(/^[^\s/]+\/(?=\S)/, ""));
  byId("comparison").hidden = false;
  const shared = comparison.shared.find(({ subject }) => subject === address().get("benchmark"));
  if (shared) await comparison.open(shared);
  watchControls(() => comparison.render(shared));
  offerCsv(`${a.title} and ${b.title}`, () => comparison.csvRows(shared ? [shared] : comparison.shared));
  await comparison.render(shared);
  keepPlace();
}

for (const type of ["input", "focusin"]) {
  form.addEventListener(type, async ({ target }) => {
    const { found } = matching(await everyone, target.list ? target.value : "");
    // A browser offers only the options that hold what was typed, so the label repeats it.
    byId("names").replaceChildren(...found.slice(0, MOST_NAMES).map(({ name }) =>
      Object.assign(new Option("", name), !name.toLowerCase().includes(target.value.toLowerCase()) && { label: `for “${target.value}”` })));
  });
}
start().catch(showFailure);
