// The list of passes and draws, of which only the visible rows exist, and the strip of GPU times.

const ROW_HEIGHT = 22;
const list = { rows: [], draws: [], rowOf: new Map(), words: null, bars: null };

/** All that a filter can find a draw by. */
function drawWords(draw, number) {
  const registers = draw.changes.filter((_, at) => at % 3 === 0).map((address) => frame.registerAt.get(address)?.[1]);
  return [
    `#${number}`, draw.dispatch ? "dispatch" : "draw", draw.summary, hex(draw.address), draw.queue, frame.regions[draw.region],
    frame.passes[draw.pass].targets, draw.shaders.map((at) => frame.shaders[at].name), registers,
    draw.refusals.map((it) => `refused ${it.cause}`), draw.faults.map((it) => `fault ${it.cause}`),
    draw.changed === 0 ? "idle" : "", disagreements(draw).length ? "disagrees" : "",
  ].flat().join(" ").toLowerCase();
}

/** Lists the draws that have every word of the filter, and none that it gives with a minus. */
function filterList(filter) {
  const terms = filter.toLowerCase().split(/\s+/).filter((term) => term && term !== "-");
  if (terms.length) list.words ??= frame.draws.map(drawWords);
  const passes = (number) => terms.every((term) =>
    term[0] === "-" ? !list.words[number].includes(term.slice(1)) : list.words[number].includes(term));
  Object.assign(list, { rows: [], draws: [...frame.draws.keys()].filter(passes), rowOf: new Map(), bars: null });
  let last = {};
  for (const number of list.draws) {
    const draw = frame.draws[number];
    if (draw.pass !== last.pass) list.rows.push({ number, kind: "pass" });
    const isNew = draw.pass !== last.pass || draw.region !== last.region;
    if (isNew && (frame.regions[draw.region] || draw.pass === last.pass)) list.rows.push({ number, kind: "region" });
    list.rowOf.set(number, list.rows.push({ number, kind: "draw" }) - 1);
    last = draw;
  }
  list.draws.push(frame.draws.length);
  list.rowOf.set(frame.draws.length, list.rows.push({ number: frame.draws.length, kind: "end" }) - 1);
  $("rows").style.height = `${list.rows.length * ROW_HEIGHT}px`;
}

function rowCells({ number, kind }) {
  const draw = frame.draws[number], what = (text, style = "") => el("span", { className: `what ${style}`, title: text }, text);
  if (kind === "end") return [what(frame.screen ? "Present" : "End of the input")];
  if (kind === "region") return [what(frame.regions[draw.region] || "(no marker)")];
  if (kind === "pass") {
    const pass = frame.passes[draw.pass];
    return [what(`Pass ${draw.pass} · ${pass.targets.replace(/ at 0x\w+/g, "")}`), el("span", {}, duration(pass.time))];
  }
  const flag = (is, style, text) => is ? el("span", { className: style }, text) : null;
  return [
    el("span", { className: "number" }, number), what(draw.summary.replace(/^DRAW_\w+ /, "").replace(/^DISPATCH_\w+/, "dispatch"), draw.changed === 0 ? "dim" : ""),
    flag(number === frame.difference?.draw, "bad", "differs"), flag(draw.refusals.length, "bad", "refused"),
    flag(draw.faults.length, "bad", "fault"), flag(disagreements(draw).length, "warn", "≠"),
    el("span", { className: "dim" }, duration(draw.time)),
  ];
}

function showRows() {
  const first = Math.floor($("list").scrollTop / ROW_HEIGHT);
  const visible = list.rows.slice(first, first + Math.ceil($("list").clientHeight / ROW_HEIGHT) + 1);
  const top = visible[0]?.kind === "end" ? null : visible[0];
  $("sticky").replaceChildren(...top ? rowCells({ number: top.number, kind: "pass" }) : []);
  $("sticky").hidden = !top || $("list").scrollTop === 0;
  $("rows").replaceChildren(...visible.map((row, at) => {
    const className = `row ${row.kind} ${first + at === list.rowOf.get(view.draw) ? "on" : ""}`;
    return el("div", { className, style: `top: ${(first + at) * ROW_HEIGHT}px`, onclick: () => go({ draw: row.number }) }, rowCells(row));
  }));
}

function revealRow() {
  const pane = $("list"), top = (list.rowOf.get(view.draw) ?? 0) * ROW_HEIGHT, margin = 3 * ROW_HEIGHT;
  const near = Math.max(Math.min(pane.scrollTop, top - margin), top + margin - pane.clientHeight);
  pane.scrollTop = Math.abs(near - pane.scrollTop) > margin ? top - pane.clientHeight / 2 : near;
  showRows();
}

/** The listed draw that is `steps` from the chosen one. */
function listedNeighbour(steps) {
  const next = list.draws.findIndex((number) => number >= view.draw);
  const from = list.draws[next] !== view.draw && steps > 0 ? next - 1 : next;
  return list.draws[Math.max(0, Math.min(from + steps, list.draws.length - 1))];
}

/** Bars grow with the square root of the time, so that one slow draw does not flatten the rest. */
function timeBars(width, height, each) {
  const bars = el("canvas", { width, height }), context = bars.getContext("2d");
  const longest = frame.draws.reduce((most, draw) => Math.max(most, draw.time), 1);
  for (const [number, draw] of frame.draws.entries()) {
    const isBad = draw.refusals.length || draw.faults.length, bar = isBad ? height : 1 + (height - 3) * Math.sqrt(draw.time / longest);
    context.fillStyle = !list.rowOf.has(number) ? "#30343e" : isBad ? "#ff7b72" : draw.dispatch ? "#9d83d6" : draw.pass % 2 ? "#4c9a8f" : "#4d86c4";
    context.fillRect(number * each, height - bar, Math.max(each - (each > 4), 1), bar);
  }
  return bars;
}

function showTimeline() {
  const canvas = $("timeline"), width = canvas.width = canvas.clientWidth || 1, height = canvas.height = canvas.clientHeight || 1;
  const context = canvas.getContext("2d"), each = width / Math.max(frame.draws.length, 1);
  if (list.bars?.width !== width) list.bars = timeBars(width, height, each);
  context.drawImage(list.bars, 0, 0);
  context.strokeStyle = "#fff";
  context.strokeRect(Math.floor(Math.min(view.draw * each, width - 2)) + 0.5, 0.5, Math.max(each - 1, 1), height - 1);
}

