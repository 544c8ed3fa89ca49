/* Firkin's search dialog. Add to any page:  <script src="https://SERVER/widget.js" async></script>
   Options: data-site, data-trigger, data-theme, data-placeholder, data-token.

   It lives in a shadow root, sizes itself in pixels and parses no HTML, so the host page's CSS cannot reach it,
   a strict Content-Security-Policy does not stop it, and crawled text stays text. */
(() => {
  if (Object.hasOwn(window, "Firkin")) return; // an element with that id is a property too, but not an own one
  // A module has no currentScript, but its address is in the stack.
  const script = document.currentScript ?? [...document.scripts].find(({ src }) => src && new Error().stack.includes(src));
  const server = new URL(".", script.src);
  const { site = location.host, trigger, theme, token, placeholder = "Search" } = script.dataset;
  const sites = site.split(/[\s,]+/).filter((name) => name && name !== "*");

  const WAITING = 400, TIMEOUT = 10_000; // milliseconds until a search says that it is slow, and until it gives up
  const RETRY = "Press Enter to try again.";
  const headers = token ? { Authorization: `Bearer ${token}` } : {};

  const DARK = `color-scheme: dark; --card: #201e1b; --well: #2e2a25; --line: #3d3832; --ink: #f1ede6;
    --body: #cfc9bf; --faint: #aaa397; --accent: #f0b05e; --mark: #54401a;`;
  const CSS = `
    :host { all: initial !important; }
    :host::before, :host::after { content: none !important; }
    * { box-sizing: border-box; }
    [hidden] { display: none !important; }
    .root {
      color-scheme: light; --card: #fff; --well: #f6f3ee; --line: #e4dfd6; --ink: #201d19;
      --body: #433e37; --faint: #6b645a; --accent: #9a5406; --mark: #fdeec3;
      direction: ltr; font: 15px/1.45 -apple-system, "Segoe UI", Inter, Roboto, system-ui, sans-serif;
    }
    .dark { ${DARK} }
    @media (prefers-color-scheme: dark) { .root:not(.light) { ${DARK} } }
    @media print { .root { display: none; } }
    svg { flex: none; width: 20px; height: 20px; fill: none; stroke: var(--accent); stroke-width: 2; stroke-linecap: round; }
    button { border: 1px solid var(--line); background: var(--card); color: var(--body); font: inherit; cursor: pointer; }
    button:focus-visible, a:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
    kbd { padding: 1px 6px; border: 1px solid var(--line); border-bottom-width: 2px; border-radius: 5px; color: var(--faint); font: inherit; font-size: 12px; }
    mark { border-radius: 3px; background: var(--mark); color: var(--ink); font-weight: 550; }
    .open { position: fixed; right: 20px; bottom: 20px; z-index: 2147483647; display: flex; gap: 8px; align-items: center;
      height: 44px; padding: 0 14px; border-radius: 22px; box-shadow: 0 4px 16px #0003; }
    .open:hover { border-color: var(--accent); }
    dialog { width: 660px; max-width: calc(100vw - 32px); max-height: min(680px, 82vh); margin: 9vh auto auto; padding: 0; overflow: hidden;
      border: 1px solid var(--line); border-radius: 14px; background: var(--card); color: var(--body); box-shadow: 0 24px 70px #0006; }
    dialog[open] { display: flex; flex-direction: column; }
    dialog::backdrop { background: #16130f99; backdrop-filter: blur(2px); }
    .box { display: flex; flex: none; gap: 12px; align-items: center; height: 58px; padding: 0 16px; border-bottom: 1px solid var(--line); }
    input { flex: 1; min-width: 0; height: 100%; padding: 0; border: 0; outline: 0; background: none; color: var(--ink); font: inherit; font-size: 18px; }
    input::placeholder { color: var(--faint); opacity: 1; }
    .box button { padding: 4px 9px; border-radius: 6px; font-size: 12px; }
    .status { flex: none; margin: 0; padding: 10px 20px 2px; color: var(--faint); font-size: 13px; overflow-wrap: anywhere; }
    .status.alone { padding: 36px 20px; font-size: 15px; text-align: center; }
    .list { padding: 6px 8px 8px; overflow-y: auto; overscroll-behavior: contain; scroll-padding: 8px; }
    .hit { display: block; padding: 9px 12px; border-radius: 9px; color: inherit; text-decoration: none; }
    .hit[aria-selected=true] { background: var(--well); box-shadow: inset 0 0 0 1.5px var(--accent); outline: 2px solid transparent; }
    .hit > * { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
    .title { color: var(--ink); font-weight: 600; }
    .snippet { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; margin-top: 2px; font-size: 13.5px; white-space: normal; overflow-wrap: anywhere; }
    .where { color: var(--faint); font-size: 12px; }
    .badge { margin-right: 6px; padding: 0 5px; border: 1px solid; border-radius: 4px; color: var(--accent); font-size: 11px; }
    .foot { display: flex; flex: none; gap: 14px; padding: 10px 16px; border-top: 1px solid var(--line); color: var(--faint); font-size: 12px; }
    .foot a { margin-left: auto; color: var(--accent); }
    @media (max-width: 520px) {
      dialog { width: 100vw; max-width: none; height: 100dvh; max-height: none; margin: 0; border: 0; border-radius: 0; }
      .foot { margin-top: auto; }
      .foot span, .open kbd { display: none; }
    }`;

  function h(tag, attributes, ...children) {
    const drawn = tag === "svg" || tag === "path";
    const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children.filter(Boolean));
    return node;
  }

  const lens = () =>
    h("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: "M21 21l-5-5m2-5.5a7.5 7.5 0 1 1-15 0 7.5 7.5 0 0 1 15 0" }));
  const hint = (keys, text) => h("span", {}, h("kbd", {}, keys), ` ${text}`);
  const input = h("input", {
    role: "combobox", "aria-label": placeholder, "aria-controls": "list", "aria-expanded": false, "aria-autocomplete": "list",
    placeholder, maxlength: 4096, autocomplete: "off", autocapitalize: "off", spellcheck: false, enterkeyhint: "go", autofocus: "",
  });
  const closer = h("button", { type: "button" }, "Close");
  const status = h("p", { class: "status", role: "status" });
  const list = h("div", { class: "list", id: "list", role: "listbox", "aria-label": "Results", tabindex: -1 });
  const all = h("a", {});
  const dialog = h("dialog", { "aria-label": placeholder },
    h("div", { class: "box" }, lens(), input, closer), status, list,
    h("div", { class: "foot" }, hint("↑ ↓", "move"), hint("Enter", "open"), hint("Esc", "close"), all));
  const opener = h("button", { class: "open", type: "button", "aria-haspopup": "dialog", "aria-keyshortcuts": "/ Control+K" },
    lens(), placeholder, h("kbd", { "aria-hidden": true }, "/"));

  const host = document.createElement("firkin-search");
  const shadow = host.attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(CSS);
  shadow.adoptedStyleSheets = [sheet];
  shadow.append(h("div", { class: `root ${theme ?? ""}` }, !trigger && opener, dialog));

  // Results

  const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', "#x27": "'", "#39": "'", "#34": '"' };
  const marked = (snippet) =>
    snippet.split(/<\/?mark>/).map((part, n) => {
      const text = part.replace(/&(#?\w+);/g, (whole, name) => (Object.hasOwn(ENTITIES, name) ? ENTITIES[name] : whole));
      return n % 2 ? h("mark", {}, text) : text;
    });

  /** The link stays the page's own address, so the server is told that it was opened, once. */
  function report(link) {
    if (!link?.dataset.report) return;
    fetch(link.dataset.report, { method: "POST", keepalive: true, headers }).catch(() => {});
    delete link.dataset.report;
  }

  function hit(result, n, q) {
    const title = result.title || result.url;
    const heading = result.section?.title || title;
    const path = result.url.replace(/^https?:\/\//, "").replace(`${location.host}/`, "/");
    // Only web addresses become links. Anything else leads to the stored text, or if there is none to the search page.
    const stored = result.archived ? new URL(`pages/${result.id}`, server) : address(".", q);
    const href = /^https?:\/\//i.test(result.link) ? result.link : stored;
    const opened = `${address("api/opened", q)}&${new URLSearchParams({ url: result.url })}`;
    return h("a", { class: "hit", id: `hit-${n}`, role: "option", tabindex: -1, href, "data-report": opened },
      h("span", { class: "where" }, heading !== title && h("bdi", {}, title), heading !== title && " · ", h("bdi", {}, path)),
      h("span", { class: "title" }, result.pinned && h("span", { class: "badge" }, "Pinned"), result.filetype === "pdf" && h("span", { class: "badge" }, "PDF"), h("bdi", {}, heading)),
      h("span", { class: "snippet", dir: "auto" }, ...marked(result.snippet)));
  }

  function summary({ query, corrected, total, total_exact, dropped, excluded, partial }) {
    const count = `${total_exact ? "" : "About "}${total.toLocaleString("en")} result${total === 1 ? "" : "s"}`;
    return [
      total ? count + (corrected ? ` for “${corrected}”` : "") : `No results for “${query}”`,
      dropped.length && `without ${dropped.join(", ")}`,
      excluded.length && `excluding ${excluded.join(", ")}`,
      partial && "part of the index did not answer",
    ].filter(Boolean).join(" · ");
  }

  const address = (path, q) => new URL(`${path}?${new URLSearchParams([["q", q], ...sites.map((name) => ["site", name])])}`, server);

  function render(message, { results = [], query } = {}) {
    list.replaceChildren(...results.map((result, n) => hit(result, n, query)));
    list.hidden = !results.length;
    list.scrollTop = 0;
    status.textContent = message;
    status.classList.toggle("alone", list.hidden);
    input.setAttribute("aria-expanded", !list.hidden);
    all.href = address(".", input.value);
    all.textContent = results.length ? "See all results" : "Search by Firkin";
    select(list.firstChild);
  }

  let selected, controller, pending, failed, forbidden;
  const pause = () => new Promise((resume) => setTimeout(resume, 60));

  function select(option) {
    selected = option;
    for (const item of list.children) item.setAttribute("aria-selected", item === option);
    if (option) input.setAttribute("aria-activedescendant", option.id);
    else input.removeAttribute("aria-activedescendant");
  }

  /** Each keystroke aborts the search before it, so a late answer never wins. True if this one was shown. */
  async function search() {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    const q = input.value;
    failed = false;
    if (!q.trim()) return render(sites.length ? `Type to search ${sites.join(", ")}` : "Type to search");
    const giveUp = (message) => {
      controller.abort();
      failed = true;
      render(message);
    };
    const timers = [
      setTimeout(() => signal.aborted || render("Searching…"), WAITING),
      setTimeout(() => signal.aborted || giveUp(`Search is taking too long. ${RETRY}`), TIMEOUT),
    ];
    await pause();
    const { found, problem } = await ask(q, signal);
    timers.forEach(clearTimeout);
    if (signal.aborted) return false;
    if (found) render(summary(found), found);
    else giveUp(problem);
    return Boolean(found);
  }

  /** What was found, or the problem in words for a visitor. What the site's owner must do goes to the console. */
  async function ask(q, signal) {
    const refused = (advice) => (console.warn(`Firkin: ${advice}`), { problem: "Search is not set up for this site." });
    try {
      const reply = await fetch(`${address("api/search", q)}&complete=true`, { signal, headers });
      if (reply.ok) return { found: await reply.json() };
      if ([401, 403].includes(reply.status)) return refused("data-token must hold the server's search_token");
      if ([400, 422].includes(reply.status)) return { problem: `Search failed: ${(await reply.json()).detail}` };
    } catch {
      // A script cannot tell a refusal by CORS from a server that is down. But anyone may read this file.
      const up = await fetch(script.src, { signal, method: "HEAD", cache: "no-store" }).then(({ ok }) => ok, () => false);
      if (up) return refused(`${location.origin} is neither in the index at ${server} nor in its cors_origins`);
      await pause(); // word of a policy comes after the failure
      if (forbidden) return refused(`this page's Content-Security-Policy must allow ${server.origin} in connect-src`);
    }
    return { problem: `Search is not available just now. ${RETRY}` };
  }

  document.addEventListener("securitypolicyviolation", ({ blockedURI, effectiveDirective, disposition }) => {
    forbidden ||= effectiveDirective === "connect-src" && disposition === "enforce" && blockedURI.startsWith(server.origin);
  });

  // Opening, closing and keys

  function attach() {
    if (!host.isConnected) document.body.append(host); // again, if the site has swapped its body
  }

  const still = new CSSStyleSheet();

  function holdPageStill() {
    const root = document.documentElement;
    // The window scrolls by the root's overflow if it has any, and else by the body's.
    const scroller = getComputedStyle(root).overflow === "visible" ? "body" : "html";
    const gutter = innerWidth > root.clientWidth ? "html:has(firkin-search[open]) { scrollbar-gutter: stable }" : "";
    still.replaceSync(`${scroller}:has(firkin-search[open]) { overflow: hidden !important } ${gutter}`);
    if (!document.adoptedStyleSheets.includes(still)) document.adoptedStyleSheets = [...document.adoptedStyleSheets, still];
    host.toggleAttribute("open", true);
  }

  function open(q) {
    attach();
    if (typeof q === "string") input.value = q;
    if (!dialog.open) {
      holdPageStill();
      dialog.showModal();
    }
    input.focus();
    input.select();
    pending = search();
  }
  const close = () => dialog.close();

  dialog.addEventListener("close", () => {
    if (dialog.open) return; // it has been opened again since
    controller.abort();
    host.removeAttribute("open");
  });
  opener.addEventListener("click", open);
  closer.addEventListener("click", close);
  input.addEventListener("input", () => (pending = search()));
  list.addEventListener("mousemove", ({ target }) => target.closest(".hit") && select(target.closest(".hit")));
  list.addEventListener("click", (event) => event.target.closest(".hit") && !event.ctrlKey && !event.metaKey && close());
  for (const type of ["click", "auxclick"]) list.addEventListener(type, (event) => event.button < 2 && report(event.target.closest(".hit")));
  // With a token, the search page would ask for it. So the link signs in on its way there.
  all.addEventListener("click", (event) => {
    if (!token) return;
    event.preventDefault();
    const fields = Object.entries({ token, next: all.search }).map(([name, value]) => h("input", { type: "hidden", name, value }));
    const target = event.ctrlKey || event.metaKey ? "_blank" : "_self";
    dialog.appendChild(h("form", { method: "post", action: new URL("login", server), target, hidden: "" }, ...fields)).submit();
  });
  dialog.addEventListener("mousedown", (event) => {
    if (event.target === dialog) close();
    else if (event.target !== input) event.preventDefault(); // the focus stays in the box
  });

  dialog.addEventListener("keydown", async (event) => {
    if (event.isComposing) return;
    if (event.key === "ArrowDown") select(selected?.nextSibling ?? list.firstChild);
    else if (event.key === "ArrowUp") select(selected?.previousSibling ?? list.lastChild);
    else if (event.key !== "Enter" || event.target !== input) return;
    event.preventDefault();
    input.focus();
    selected?.scrollIntoView({ block: "nearest" });
    if (event.key !== "Enter") return;
    if (failed) return void (pending = search());
    // Enter waits for the answer to what was typed, and never opens a result of an earlier query.
    if (!(await pending) || !selected || !dialog.open) return;
    report(selected);
    if (event.ctrlKey || event.metaKey) window.open(selected.href, "_blank", "noopener");
    else selected.click();
  });

  // Typing in the dialog must not fire the host page's shortcuts.
  for (const type of ["keydown", "keyup", "keypress"]) dialog.addEventListener(type, (event) => event.stopPropagation());

  addEventListener("keydown", (event) => {
    const [target] = event.composedPath();
    const writing = target.isContentEditable || /^(INPUT|TEXTAREA|SELECT)$/.test(target.tagName);
    const held = event.ctrlKey || event.metaKey;
    const letter = /^[\0-~]$/.test(event.key) ? event.key.toUpperCase() : event.code?.slice(3); // Cyrillic, say, has no K
    if (held ? letter !== "K" || event.shiftKey || event.altKey : event.key !== "/" || writing) return;
    event.preventDefault();
    event.stopPropagation();
    if (held && dialog.open) close();
    else open();
  }, true);

  document.addEventListener("click", (event) => {
    if (!trigger || !event.target.closest?.(trigger)) return;
    event.preventDefault();
    open();
  });

  if (document.body) attach();
  else document.addEventListener("DOMContentLoaded", attach);
  window.Firkin = { open, close };
})();
