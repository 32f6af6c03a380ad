// A board's dated scores over time, with a line for the best so far.
const DAY = 86_400_000;

// About `most` round numbers from `low` to `high`.
function roundNumbers(low, high, most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => (high - low) / each <= most);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, place) => +((first + place) * step).toPrecision(12));
}

// The starts of years, months or days, whichever gives at least two.
function roundDates(low, high, most) {
  const [from, to] = [new Date(low), new Date(high)];
  const span = (first, last) => Array.from({ length: last - first + 1 }, (_, place) => first + place);
  const month = (date) => date.getUTCFullYear() * 12 + date.getUTCMonth();
  const kinds = [
    [4, () => span(from.getUTCFullYear(), to.getUTCFullYear()).map((year) => new Date(0).setUTCFullYear(year))],
    [7, () => span(month(from), month(to)).map((each) => new Date(0).setUTCFullYear(Math.floor(each / 12), each % 12))],
    [10, () => span(Math.ceil(low / DAY), Math.floor(high / DAY)).map((day) => day * DAY)],
  ];
  for (const [length, starts] of kinds) {
    const found = starts().filter((time) => time >= low && time <= high);
    if (found.length < 2 && length < 10) continue;
    const kept = found.filter((_, place) => place % Math.ceil(found.length / most) === 0);
    return kept.map((time) => [time, new Date(time).toISOString().slice(0, length)]);
  }
}

function progressChart(board, points, records, width) {
  const height = width < 500 ? 240 : 300;
  const extent = (numbers) => {
    const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
    const margin = (high - low) * 0.06 || Math.abs(high) * 0.01 || 1;
    return [low - margin, high + margin];
  };
  const [[early, late], [low, high]] = [extent(points.map((p) => p.time)), extent(points.map((p) => p.row.value))];
  const inPercent = points[0].row.shown.endsWith("%");
  const scale = inPercent && !/^(per|%)/i.test(board.unit.trim()) ? 100 : 1;
  const tick = new Intl.NumberFormat("en", { maximumSignificantDigits: 10, notation: high > 1e6 ? "compact" : "standard" });
  const ticks = roundNumbers(low * scale, high * scale, 6).map((value) => [value / scale, tick.format(value) + (inPercent ? "%" : "")]);
  const left = 16 + 7 * Math.max(...ticks.map(([, text]) => text.length));
  const x = (time) => left + ((width - left - 8) * (time - early)) / (late - early);
  const y = (value) => height - 26 - ((height - 34) * (value - low)) / (high - low);
  const steps = records.map((p, place) => (place ? `H${x(p.time)}V` : `M${x(p.time)} `) + y(p.row.value)).join("");
  const dot = (p, kind, r) => shape("circle", { class: kind, cx: x(p.time), cy: y(p.row.value), r }, shape("title", {}, described(p)));
  const label = `${counted(points.length, "score")} from ${points[0].row.origin.date} to ${points.at(-1).row.origin.date}`;
  return shape("svg", { class: "progress", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    ...ticks.flatMap(([value, text]) => [
      shape("path", { class: "grid", d: `M${left} ${y(value)}H${width}` }),
      shape("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, text),
    ]),
    ...roundDates(early, late, Math.floor(width / 100)).map(([time, text]) => (
      shape("text", { x: x(time), y: height - 6, "text-anchor": x(time) > width - 36 ? "end" : "middle" }, text)
    )),
    ...points.filter((p) => !records.includes(p)).map((p) => dot(p, "other", 3.5)),
    ...(records.length ? [shape("path", { class: "best", d: `${steps}H${x(points.at(-1).time)}` })] : []),
    ...records.map((p) => dot(p, "record", 5)),
  );
}

const described = ({ row }) => `${row.origin.date}: ${row.shown}, ${row.system.name} ${row.system.variant}`.trim();

function drawProgress(board, box) {
  const sign = board.lower_is_better ? -1 : 1;
  const scored = board.rows.filter((row) => row.value !== null);
  const points = scored
    .map((row) => ({ row, time: row.origin.date.length === 10 ? Date.parse(row.origin.date) : NaN }))
    .filter((p) => !Number.isNaN(p.time))
    .sort((a, b) => a.time - b.time || sign * (b.row.value - a.row.value));
  if (new Set(points.map((p) => p.time)).size < 2) return box.replaceChildren();
  const records = [];
  for (const p of board.lower_is_better === null ? [] : points) {
    if (!records.length || sign * (p.row.value - records.at(-1).row.value) > 0) records.push(p);
  }
  const lacking = scored.length - points.length;
  const caption = [
    board.dates,
    records.length && `The line is the best ${lacking ? "dated " : ""}score so far.`,
    lacking && `${counted(lacking, "score")} of ${scored.length.toLocaleString("en")} ${lacking === 1 ? "has" : "have"} no day, and ${lacking === 1 ? "is" : "are"} not drawn.`,
  ];
  const list = element("ol", "records", ...records.toReversed().map(({ row }) => element("li", "",
    element("span", "muted", row.origin.date), element("span", "", ...systemName(row.system)), showScore(row.shown),
    element("span", "whence", showLevel(row.origin.level), " ", showSource(row.origin.sources[0])),
  )));
  const figure = element("div", "sheet figure");
  box.replaceChildren(
    element("h3", "", "Progress over time"),
    element("div", "over-time", figure, records.length ? Object.assign(element("div", "sheet", list), { tabIndex: 0, role: "group", ariaLabel: "Each new best, the latest first" }) : ""),
    element("p", "muted small", caption.filter(Boolean).join(" ")),
  );
  const draw = () => figure.replaceChildren(progressChart(board, points, records, Math.max(280, figure.clientWidth - 26)));
  draw();
  // Stretching it when a phone is turned would stretch its text too.
  window.onresize = draw;
}
