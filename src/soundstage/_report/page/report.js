"use strict";
// Captured text only ever becomes text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const PAGE_SIZE = 25, STRIP_COLUMNS = 120, CONTEXT_LINES = 3, REASONS_SHOWN = 4;
const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const chosen = (name) => document.querySelector(`input[name=${name}]:checked`).value;
const wordsOf = (input) => input.value.toLowerCase().split(/\s+/).filter(Boolean);
const number = (count) => count.toLocaleString("en");
document.documentElement.classList.add("scripting");

function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  for (const child of children.flat()) if (child || child === 0) element.append(child);
  return element;
}

// Bodies

// Works on tokens, so that a body which was cut still reads well, and a long number keeps its digits.
function jsonLines(text) {
  const tokens = text.match(/"(?:[^"\\]+|\\.)*"?|[{}[\],:]|[^\s{}[\],:"]+/gs) ?? [];
  const lines = [], steps = [];
  let line = null;
  const put = (node) => {
    if (!line) lines.push((line = { depth: steps.length, nodes: [] }));
    line.nodes.push(node);
    line.pointer ??= steps.map((step) => `/${step}`).join("");
  };
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at], next = tokens[at + 1];
    if (token + next === "{}" || token + next === "[]") put(token + tokens[++at]);
    else if (token === "{" || token === "[") { put(token); steps.push(token === "[" ? 0 : ""); line = null; }
    else if (token === "}" || token === "]") { steps.pop(); line = null; put(token); }
    else if (token === ",") { put(token); line = null; if (typeof steps.at(-1) === "number") steps[steps.length - 1]++; }
    else if (token === ":") put(": ");
    else if (next === ":" && steps.length) {
      steps[steps.length - 1] = token.slice(1, -1).replaceAll("~", "~0").replaceAll("/", "~1");
      put(h("span.key", token));
    } else put(h(token[0] === '"' ? "span.text" : "span.literal", token));
  }
  return lines;
}

function marked(lines, pointers) {
  const differs = lines.map((line) => pointers.some((each) => line.pointer === each));
  const near = (at) => differs.slice(Math.max(at - CONTEXT_LINES, 0), at + CONTEXT_LINES + 1).includes(true);
  const rows = lines.map((line, at) => h(differs[at] ? "div.line.differs" : "div.line", line.nodes));
  rows.forEach((each, at) => each.style.setProperty("--depth", lines[at].depth));
  if (!differs.includes(true)) return rows;
  const shown = [];
  for (let at = 0, end; at < rows.length; at = end) {
    for (end = at + 1; end < rows.length && near(end) === near(at); ) end++;
    const run = rows.slice(at, end), fold = h("button.fold", `${number(run.length)} more lines`);
    fold.onclick = () => { fold.parentNode.focus(); fold.replaceWith(h("div", run)); };
    shown.push(near(at) || run.length < 4 ? h("div", run) : fold);
  }
  return shown;
}

function pane(title, place, pointers = []) {
  const [text, wholeSize] = place == null ? ["", 0] : data.bodies[place];
  const content = h("pre", /^\s*[[{]/.test(text) ? marked(jsonLines(text), pointers) : text);
  content.tabIndex = 0;
  const note = wholeSize ? `${text ? "cut; " : "binary; "}${number(wholeSize)} bytes` : text ? "" : "no body";
  return h("div.pane", h("h4", title, note && h("span.quiet", note)), text && content);
}

// Lists

function row(summary, fill) {
  const details = h("details", h("summary", summary));
  details.addEventListener("toggle", () => details.append(h("div.inside", fill())), { once: true });
  return details;
}

function callOf(each) {
  const known = ["GET", "POST", "PUT", "PATCH", "DELETE"].includes(each.method);
  const method = h(`span.method.${known ? each.method.toLowerCase() : "other"}`, each.method);
  return [h("span.number.ordinal", each.label), method, h("code.route", each.target, each.variant && h("var", ` ${each.variant}`))];
}

function paged(name, rowOf) {
  const [previous, status, next] = byId(`${name}-pager`).children;
  let items = [], start = 0;
  const show = (from) => {
    start = from;
    const shown = items.slice(start, start + PAGE_SIZE);
    byId(`${name}-list`).replaceChildren(...(shown.length ? shown.map(rowOf) : [h("p.empty", "Nothing matches.")]));
    status.textContent = `${shown.length ? `${number(start + 1)}–${number(start + shown.length)}` : 0} of ${number(items.length)}`;
    previous.ariaDisabled = start === 0;
    next.ariaDisabled = start + PAGE_SIZE >= items.length;
  };
  previous.onclick = () => start && show(start - PAGE_SIZE);
  next.onclick = () => start + PAGE_SIZE < items.length && show(start + PAGE_SIZE);
  return {
    set(list) { items = list; show(0); },
    reveal(item) { const at = items.indexOf(item); show(at - (at % PAGE_SIZE)); },
  };
}

const statusOf = (status) => h(status >= 200 && status < 400 ? "span.status" : "span.status.failed", status || "none");

function callRow(call) {
  const elapsed = call.seconds == null ? call.run : `${Math.floor(call.seconds / 60)}:${(call.seconds % 60).toFixed(1).padStart(4, "0")}`;
  const details = row([...callOf(call), h("span.number.quiet.when", elapsed), statusOf(call.status)], () => {
    const tools = (call.operations ?? []).flatMap((at, index) => [
      index ? ", " : "",
      Object.assign(h("a", h("code", data.operations[at])), { href: `#operation-${at}` }),
    ]);
    const about = h("p.quiet", h("code", call.target), tools.length ? [" is a call of ", ...tools] : " is not a call of the served API");
    return [about, h("div.panes", call.sent != null && pane("Sent", call.sent), pane("Answer", call.answer))];
  });
  details.id = `record-${call.at}`;
  return details;
}

function missRow(miss) {
  const summary = [...callOf(miss), h("span.gist", miss.reasons[0]), h(`span.pill.${miss.verdict}`, miss.verdict)];
  const side = (title, [status, place]) => pane([title, statusOf(status)], place, miss.pointers);
  return row(summary, () => [
    h("p.quiet", h("code", miss.target), " is a call of ", h("code", miss.tool)),
    h("ul.reasons", miss.reasons.slice(0, REASONS_SHOWN).map((each) => h("li", each)), miss.reasons[REASONS_SHOWN] && h("li.quiet", "and more")),
    miss.sent != null && pane("Sent", miss.sent),
    h("div.panes", side("The real application", miss.real), side("The stand-in", miss.ours)),
  ]);
}

// The timeline

const calls = paged("call", callRow);
let lowered = null;
data.calls.forEach((call, at) => (call.at = at));

function searchCalls() {
  const words = wordsOf(byId("call-search")), kind = chosen("kind");
  if (words.length) lowered ??= data.bodies.map(([text]) => text.toLowerCase());
  const has = (call, word) =>
    word.startsWith("tool:") ? call.operations?.some((at) => `tool:${data.operations[at]}`.toLowerCase() === word) :
    (call.line ??= [call.method, call.target, call.status, call.variant].join(" ").toLowerCase()).includes(word) ||
    lowered[call.sent]?.includes(word) || lowered[call.answer]?.includes(word);
  const found = data.calls.filter((call) => (!kind || call.kind === kind) && words.every((word) => has(call, word)));
  calls.set(found);
  drawStrip(found);
}

function drawStrip(found) {
  const each = Math.ceil(data.calls.length / STRIP_COLUMNS);
  const columns = Array.from({ length: Math.ceil(data.calls.length / each) }, () => []);
  for (const call of found) columns[Math.floor(call.at / each)].push(call);
  byId("call-strip").replaceChildren(...columns.map((own) => {
    const column = h("div", ["error", "write", "read", "other"].map((kind) => {
      const part = h(`i.${kind}`);
      part.style.height = `${(100 * own.filter((call) => call.kind === kind).length) / each}%`;
      return part;
    }));
    if (own.length) Object.assign(column, { title: `From record ${own[0].label}`, onclick: () => calls.reveal(own[0]) });
    return column;
  }));
}

// Operations and the diagram

function filterOperations() {
  const words = wordsOf(byId("operation-search")), standing = chosen("standing"), rows = all(".operation");
  for (const each of rows) {
    const text = (each.parentNode.querySelector("h3").textContent + each.textContent).toLowerCase();
    each.hidden = (standing && each.dataset.standing !== standing) || !words.every((word) => text.includes(word));
  }
  const filtered = Boolean(standing || words.length);
  for (const group of all(".group")) group.hidden = filtered && !group.querySelector(".operation:not([hidden])");
  byId("operation-count").textContent = filtered ? `${rows.filter((each) => !each.hidden).length} of ${rows.length}` : "";
}

function highlight(type) {
  const lit = all(".arrow").filter((arrow) => arrow.dataset.types.split(" ").includes(type));
  const near = new Set([type, ...lit.flatMap((arrow) => arrow.dataset.types.split(" "))]);
  for (const arrow of all(".arrow")) arrow.classList.toggle("lit", lit.includes(arrow));
  for (const box of all(".type")) box.classList.toggle("lit", near.has(box.dataset.type));
  document.querySelector(".diagram").classList.toggle("focused", Boolean(type));
}

function clear(search, choice, apply, text = "") {
  byId(search).value = text;
  document.querySelector(`input[name=${choice}]`).checked = true;
  apply();
}

function open(hash) {
  const [, kind, at] = hash.match(/^#(record|calls|operation|type|mismatch)-(\d+)$/) ?? [];
  if (kind === "calls") {
    clear("call-search", "kind", searchCalls, `tool:${data.operations[at]}`);
    byId("timeline").scrollIntoView();
    return byId("call-search").focus({ preventScroll: true });
  }
  if (kind === "record" && data.calls[at]) {
    clear("call-search", "kind", searchCalls);
    calls.reveal(data.calls[at]);
  } else if (kind) clear("operation-search", "standing", filterOperations);
  const target = kind && byId(hash.slice(1));
  if (!target) return;
  for (let each = target; each; each = each.parentNode.closest("details")) each.open = true;
  target.scrollIntoView();
  target.querySelector("summary").focus({ preventScroll: true });
}

for (const box of all(".type")) {
  box.onmouseenter = box.onfocus = () => highlight(box.dataset.type);
  box.onmouseleave = box.onblur = () => highlight(null);
}
document.querySelector("#operations .controls").oninput = filterOperations;
document.querySelector("#timeline .controls").oninput = searchCalls;
byId("theme").onclick = () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input[type=search]")) return;
  event.preventDefault();
  byId("call-search").focus();
});
addEventListener("hashchange", () => open(location.hash));
// A link to where the page already points changes no hash.
addEventListener("click", (event) => event.target.closest("a")?.getAttribute("href") === location.hash && open(location.hash));
if (byId("miss-list")) paged("miss", missRow).set(data.misses);
searchCalls();
open(location.hash);
