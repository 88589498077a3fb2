// The tabs on the right. Each is a function from a draw and its details to elements.

/** A list or a listing stops at this many lines, until more are asked for. */
const MOST_LINES = 3000;
const panels = { registerFilter: "", stage: "pixel", form: "Assembly", lines: MOST_LINES };

const h3 = (...text) => el("h3", {}, text);
const remark = (...text) => el("p", { className: "dim" }, text);
const tr = (cells, className = "") => el("tr", { className }, cells.map((cell) => el("td", {}, cell)));
const table = (heads, rows, className = "") => el("table", { className }, heads.length ? el("tr", {}, heads.map((head) => el("th", {}, head))) : null, rows);
const drawName = (draw) => `${frame.draws[draw].dispatch ? "dispatch" : "draw"} ${draw}`;
const drawLink = (draw, text = drawName(draw)) => el("a", { href: `#draw=${draw}`, onclick: (event) => (event.preventDefault(), go({ draw })) }, text);
const filterLink = (filter, text) => el("a", { onclick: () => go({ filter }) }, text);

/** The first of some lines, and a button for more if that is not all. */
function limited(lines, show) {
  const more = () => go({}, { lines: panels.lines * 4 });
  const rest = lines.length - panels.lines;
  return [show(lines.slice(0, panels.lines)), rest > 0 ? el("button", { onclick: more }, `${counted(rest, "line")} more`) : null];
}

function troubles(refusals, faults) {
  const times = ({ count }) => count > 1 ? ` ${count} times` : "";
  const remedy = ({ lifted_by }) => lifted_by ? ["Lifted by ", el("b", { className: "good" }, lifted_by), "."] : "No host feature lifts this.";
  return [
    refusals.map((it) => el("p", {}, el("b", { className: "bad" }, `Refused${times(it)}: `), plain(it.cause), ". ", remedy(it))),
    faults.map((it) => el("p", {}, el("b", { className: "bad" }, `Fault${times(it)}: `), plain(it.cause))),
  ].flat();
}

function statePanel(draw) {
  const previous = frame.draws.findLast((other, at) => at < view.draw && other.dispatch === draw.dispatch)?.state.map((at) => frame.groups[at]);
  return draw.state.map((at) => {
    const { name, rows } = frame.groups[at], old = previous?.find((group) => group.name === name)?.rows;
    return [h3(name), table(["", "guest", "host"], rows.map((row) => {
      const isChanged = old && !old.some((other) => other.name === row.name && other.guest === row.guest && other.host === row.host);
      const label = [row.name, row.disagrees ? el("small", {}, row.source) : null];
      const line = tr([label, row.guest, (row.disagrees ? "≠ " : "") + row.host], row.disagrees ? "disagrees" : isChanged ? "changed" : "");
      return Object.assign(line, { title: row.source });
    }), "even")];
  });
}

async function bufferStart([place]) {
  const bytes = await blob(place), words = new Uint32Array(bytes.slice(0, bytes.length & ~3).buffer), lines = [];
  for (let at = 0; at < words.length; at += 4) {
    const four = Array.from(words.subarray(at, at + 4));
    const floats = four.map((word) => short(Number(asFloat(word).toPrecision(4))).padStart(10));
    lines.push(`${hex(4 * at, 3)} ${four.map((word) => hex(word, 8).slice(2)).join(" ").padEnd(35)} ${floats.join(" ")}`);
  }
  return el("details", {}, el("summary", { className: "dim" }, `The first ${bytes.length} bytes`), el("pre", {}, lines.join("\n")));
}

async function resourcesPanel(_, { outputs, inputs }) {
  const parts = [];
  for (const [verb, bindings] of [["Writes", outputs], ["Reads", inputs]]) {
    for (const { name, description, fields, shown, start, note } of bindings) {
      const writer = shown && verb === "Reads" ? frame.pictures[shown.picture].versions[shown.version].draw : null;
      parts.push(
        h3(`${verb} `, shown ? el("a", { onclick: () => go({ item: name }) }, name) : name),
        el("p", {}, description, writer === null ? null : [", last changed by ", drawLink(writer)]), note && remark(note),
        fields === null ? null : table([], frame.groups[fields].rows.map((row) => tr([row.name, row.guest]))),
        start && await bufferStart(start));
    }
  }
  return parts;
}

function fieldText([, low, high, values], value) {
  const bits = (value >>> low & 2 ** (high - low + 1) - 1) >>> 0, name = values.split?.(" ")[bits];
  return values === true ? short(asFloat(bits)) : name && name !== "-" ? name : String(bits);
}

function registerRow([, name, , fields], value, old) {
  const isChange = old !== undefined;
  const lines = fields.map((field) => {
    const [was, is] = [old ?? 0, value].map((bits) => fieldText(field, bits));
    return isChange ? was !== is && `${field[0]}: ${was} → ${is}` : is !== "0" && `${field[0]}: ${is}`;
  });
  const bits = isChange ? `${hex(old, 8)} → ${hex(value, 8)}` : hex(value, 8);
  const isFloat = !fields.length && value >>> 23 & 255 && Math.abs(Math.log2(Math.abs(asFloat(value)))) < 24 && name.includes("USER_DATA");
  return tr([name, [bits, isFloat ? ` (${short(asFloat(value))})` : null, el("div", { className: "dim" }, lines.filter(Boolean).join("\n"))]]);
}

function registersPanel({ changes }) {
  const values = registersAt(view.draw), body = el("div");
  const show = () => {
    const wanted = panels.registerFilter.toLowerCase();
    const matches = (register) => register && [register[1].toLowerCase(), ...register[3].map(([field]) => field)].some((name) => name.includes(wanted));
    const changed = changes.flatMap((address, at) =>
      at % 3 === 0 && matches(frame.registerAt.get(address)) ? [registerRow(frame.registerAt.get(address), changes[at + 2], changes[at + 1])] : []);
    const all = frame.registers.filter((register) => wanted ? matches(register) : values.get(register[0]));
    body.replaceChildren(h3(`Changed since the last draw: ${changed.length}`), table([], changed),
      h3(wanted ? "All that match" : "All that are not zero"), table([], all.map((register) => registerRow(register, values.get(register[0])))));
  };
  const oninput = ({ target }) => {
    panels.registerFilter = target.value;
    show();
  };
  show();
  return [el("input", { type: "search", placeholder: "Register or field", value: panels.registerFilter, oninput }), body];
}

function packetsPanel(_, { packets }) {
  const rows = (shown) => table([], shown.map(([address, name, lines]) =>
    tr([[name, el("small", {}, address)], lines.map((line) => el("div", {}, plain(line)))])), "tight");
  return [remark(`${counted(packets.length, "packet")} since the last draw`), limited(packets, rows)];
}

async function shadersPanel(draw) {
  const shaders = draw.shaders.map((at) => frame.shaders[at]);
  const shader = shaders.find(({ stage }) => stage === panels.stage) ?? shaders.at(-1);
  if (!shader) return [remark("The registers describe no shader that can be listed.")];
  const forms = { Assembly: shader.assembly, IR: shader.ir, "SPIR-V": shader.spirv };
  const text = forms[panels.form] ? await blobText(forms[panels.form]) : "";
  const listing = (lines) => el("pre", {}, lines.map((line) => {
    const [, code, comment] = line.match(/^([^;]*)(.*)$/s);
    return [code, comment && el("span", { className: "dim" }, comment), "\n"];
  }));
  return [
    el("div", { className: "choices" }, choices(shaders.map(({ stage }) => stage), shader.stage, (stage) => go({}, { stage }))),
    el("div", { className: "choices" }, choices(Object.keys(forms), panels.form, (form) => go({}, { form }))),
    h3(shader.name), el("p", {}, plain(shader.form), " · ", filterLink(shader.name, "its draws")),
    remark(`To try another: --replace-shader ${shader.name}=FILE`),
    text ? limited(text.split("\n"), listing) : remark("There is no such listing."),
  ];
}

function framePanel() {
  const slowest = [...frame.draws.keys()].sort((first, second) => frame.draws[second].time - frame.draws[first].time).slice(0, 10);
  const refused = frame.refusals.map((refusal) => {
    const first = frame.draws.findIndex((draw) => draw.refusals.some(({ cause }) => cause === refusal.cause));
    return [troubles([refusal], []), first < 0 ? null : remark("First at ", drawLink(first), " · ", filterLink("refused", "all refused draws"))];
  });
  const passes = (shown) => table([], shown.map((pass, at) => tr([drawLink(pass.first, `pass ${at}`), pass.count, duration(pass.time), pass.targets.replaceAll("; ", "\n")])), "tight");
  const [draws, packets] = frame.unlisted, problems = [refused, troubles([], frame.faults), frame.failures.map((it) => el("p", { className: "bad" }, plain(it)))].flat(3);
  return [
    h3("Refusals, faults and failures"), problems.length ? problems : remark("None."),
    draws || packets ? el("p", { className: "warn" }, `${counted(draws, "further draw")} and ${counted(packets, "further packet")} ran, and are not listed.`) : null,
    h3("Slowest"), table([], slowest.map((at) => tr([drawLink(at), duration(frame.draws[at].time), frame.draws[at].summary])), "tight"),
    h3("Passes"), limited(frame.passes, passes),
  ];
}

function differencePanel() {
  const { headline, remarks, causes, disagreements, sides, suspects, draw, inferred } = frame.difference;
  const rows = (list, className) => list.map(({ what, first, second }) => tr([what, first, second].map(plain), className));
  return [
    h3(plain(headline)), remarks.map((text) => el("p", {}, plain(text))),
    el("p", {}, [draw ?? frame.draws.length, ...suspects].map((at, place) => [place ? " · " : "", drawLink(at, at < frame.draws.length ? drawName(at) : "the end")])),
    disagreements.length ? [h3("The host was told otherwise than the guest asks"), table(["", "guest", "host"], rows(disagreements, "disagrees"), "even")] : null,
    causes.length ? [h3("What differs at this draw"), table(["", ...sides], rows(causes, "changed"), "even")] : null,
    !inferred && draw !== null && !causes.length ? remark("Its registers, shaders, inputs and host state are the same on both sides.") : null,
  ].flat(2);
}

/** Each tab, and whether it needs a draw. */
const TABS = {
  State: [statePanel, true], Resources: [resourcesPanel, true], Registers: [registersPanel, true], Packets: [packetsPanel],
  Shaders: [shadersPanel, true], Frame: [framePanel], Difference: [differencePanel],
};
const tabNames = () => Object.keys(TABS).filter((name) => name !== "Difference" || frame.difference);

async function showPanel(details) {
  const draw = frame.draws[view.draw], name = TABS[view.tab][1] && !draw ? "Frame" : view.tab;
  const parts = await TABS[name][0](draw, details);
  $("tabs").replaceChildren(...choices(tabNames(), name, (tab) => go({ tab })));
  $("panel").replaceChildren(el("div", {}, parts.flat(3)));
}

