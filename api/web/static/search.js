// The search page works without this file. With it, results and suggestions follow the typing.
// Results are rendered by the server, from the same template as the whole page.

const form = document.querySelector("form[role=search]");
const input = form.elements.q;
const view = document.getElementById("view");
const results = document.getElementById("results");
const filters = document.getElementById("filters");
const progress = document.getElementById("progress");
const announcer = document.getElementById("announcer");
const list = document.getElementById("suggestions");
const root = new URL(form.action);

/** A fetcher that gives null for every request but its newest, so that a late answer never wins. */
function newestOnly() {
  let controller;
  const get = async (path, delay = 0) => {
    get.cancel();
    const { signal } = (controller = new AbortController());
    try {
      if (delay) await new Promise((resume) => setTimeout(resume, delay));
      const reply = await fetch(new URL(path, root), { signal });
      const text = await reply.text();
      return signal.aborted ? null : { status: reply.status, type: reply.headers.get("content-type") ?? "", text };
    } catch {
      return signal.aborted ? null : { status: 0, type: "", text: "" };
    }
  };
  get.cancel = () => controller?.abort();
  return get;
}

const getResults = newestOnly();
const getFilters = newestOnly();
const getSuggestions = newestOnly();
const getProgress = newestOnly();

// Results

let draft = false; // whether this history entry is still being typed
let timer;

/** Counting costs several searches, so while someone types the filters wait for a pause. */
async function showFilters(search, typing) {
  const reply = await getFilters(`fragments/filters${search}`, typing ? 250 : 0);
  if (!reply) return;
  filters.innerHTML = reply.status === 200 ? reply.text : "";
  filters.inert = false;
}

async function show(search, { typing = false, fragment = "results" } = {}) {
  getFilters.cancel();
  const reply = await getResults(`fragments/${fragment}${search}`);
  if (!reply) return false;
  if (reply.status === 401) location.reload();
  if (reply.status && reply.type.startsWith("text/html")) {
    results.innerHTML = reply.text;
  } else {
    const text = "The search server did not answer. Press Enter to try again.";
    results.replaceChildren(Object.assign(document.createElement("p"), { className: "notice bad", textContent: text }));
  }
  const q = new URLSearchParams(search).get("q")?.trim();
  if (q) document.body.classList.remove("home"); // it does not come back while typing: the box would jump
  document.title = q ? `${q} – ${form.dataset.title}` : form.dataset.title;
  const news = view.querySelectorAll("#summary, .notice, .blank h2");
  const said = [...news].map((node) => node.textContent).join(" ");
  if (announcer.textContent !== said) announcer.textContent = said;
  filters.inert = true; // they belong to the last query
  await showFilters(search, typing && q);
  return true;
}

function go(search, { typing = false } = {}) {
  clearTimeout(timer);
  const replace = draft || search === location.search;
  history[replace ? "replaceState" : "pushState"](null, "", root.pathname + search);
  draft = typing;
  return show(search, { typing });
}

function typed() {
  const search = String(new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
  return search && `?${search}`;
}

/** Put an address's query, filters and options into the form. */
function adopt(search) {
  const parameters = new URLSearchParams(search);
  input.value = parameters.get("q") ?? "";
  form.querySelectorAll("[type=hidden]").forEach((field) => field.remove());
  for (const [name, value] of parameters) {
    if (name === "q" || name === "page") continue;
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  }
}

function onTyping(event) {
  clearTimeout(timer);
  getResults.cancel();
  getFilters.cancel();
  select(null);
  if (event.isComposing) return;
  timer = setTimeout(() => {
    go(typed(), { typing: true });
    suggest();
  }, 80);
}
input.addEventListener("input", onTyping);
input.addEventListener("compositionend", onTyping);
if (input.value !== input.defaultValue && input.matches(":focus")) onTyping({}); // typed while this file loaded

form.addEventListener("submit", (event) => {
  event.preventDefault();
  offer([]);
  go(typed());
  if (matchMedia("(pointer: coarse)").matches) input.blur(); // put the on-screen keyboard away
});

view.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-search]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  draft = false;
  adopt(link.search);
  scrollTo(0, 0);
  if (!(await go(link.search)) || document.activeElement === input) return;
  // The link is gone with the old results, so the focus needs a new place.
  const twin = link.id && document.getElementById(link.id);
  (input.value ? twin || results : input).focus({ preventScroll: true });
});

// Not every browser follows `ping`, so a beacon takes its place. A result counts once, however often it is opened.
for (const type of ["click", "auxclick"]) {
  view.addEventListener(type, ({ target, button }) => {
    const link = target.closest("a[ping]");
    if (!link || button > 1 || !navigator.sendBeacon(link.getAttribute("ping"))) return;
    for (const each of link.closest(".result").querySelectorAll("a")) each.removeAttribute("ping");
  });
}

addEventListener("popstate", () => {
  clearTimeout(timer);
  draft = false;
  offer([]);
  adopt(location.search);
  show(location.search);
});

document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  results.focus();
});

// Suggestions, as an ARIA combobox

async function suggest() {
  if (!input.value.trim()) return offer([]);
  const reply = await getSuggestions(`api/suggest${typed()}`);
  if (!reply || document.activeElement !== input) return;
  const found = reply.status === 200 ? JSON.parse(reply.text).suggestions : [];
  offer(found.filter((text) => text.toLowerCase() !== input.value.trim().toLowerCase()));
}

function offer(suggestions) {
  getSuggestions.cancel();
  const option = (textContent, n) =>
    Object.assign(document.createElement("li"), { id: `suggestion-${n}`, role: "option", textContent });
  list.replaceChildren(...suggestions.map(option));
  list.hidden = !suggestions.length;
  input.ariaExpanded = String(!list.hidden);
  for (const item of [...list.children]) if (item.offsetTop > 0) item.remove(); // it did not fit the row
  select(null);
}

function select(chosen) {
  for (const item of list.children) item.ariaSelected = String(item === chosen);
  if (chosen) input.setAttribute("aria-activedescendant", chosen.id);
  else input.removeAttribute("aria-activedescendant");
}

Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
input.setAttribute("aria-controls", list.id);
input.addEventListener("blur", () => offer([]));
list.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus
list.addEventListener("click", ({ target }) => {
  if (target === list) return;
  input.value = target.textContent;
  form.requestSubmit();
});

// Keyboard: the arrows walk from the box through the suggestions and on through the results.

const titles = () => [...view.querySelectorAll(".result h2 a")];

input.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const chosen = list.querySelector("[aria-selected=true]");
  if (event.key === "Enter" && chosen) {
    input.value = chosen.textContent;
    return;
  }
  if (event.key === "ArrowDown") {
    const next = chosen ? chosen.nextElementSibling : list.firstElementChild;
    if (next) select(next);
    else titles()[0]?.focus();
  } else if (event.key === "ArrowUp") select(chosen?.previousElementSibling);
  else if (event.key === "Escape" && !list.hidden) offer([]);
  else return;
  event.preventDefault();
});

/** With Caps Lock too, and on a layout that has no K, such as Cyrillic. */
const isK = ({ key, code, shiftKey }) => !shiftKey && (/^[\0-~]$/.test(key) ? key.toUpperCase() === "K" : code === "KeyK");

document.addEventListener("keydown", (event) => {
  const at = titles().indexOf(event.target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const held = event.ctrlKey || event.metaKey;
  if (at >= 0 && step) (at + step < 0 ? input : titles()[at + step])?.focus();
  else if (held ? isK(event) : ["/", "Escape"].includes(event.key) && event.target !== input) {
    input.focus();
    input.select();
  } else return;
  event.preventDefault();
});
form.querySelector("kbd").hidden = false;

// While the server starts, or a crawl runs, keep the page current. Results that are being read stay still.

setInterval(async () => {
  const waiting = view.querySelector("[data-waiting]");
  if (document.hidden || !(waiting || progress.firstElementChild)) return;
  const reply = await getProgress("fragments/progress");
  if (reply?.status !== 200) return;
  progress.innerHTML = reply.text;
  if (waiting?.isConnected && !view.querySelector("a:focus, summary:focus, [open]") && !getSelection().toString()) {
    show(location.search, { fragment: waiting.dataset.waiting || "results" });
  }
}, 2000);
