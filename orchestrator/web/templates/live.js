// Keeps a page current by fetching it again and changing only what differs, so that focus, open
// sections and half-typed words stay. Every page also works without this.
const PAUSE_MS = 1500;
const page = document.querySelector("main");
let version = "";

function sync(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.nodeName === "TEXTAREA" || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  syncChildren(old, fresh);
}

function syncChildren(old, fresh) {
  const alike = (a, b) => a.nodeName === b.nodeName && a.id === b.id;
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((node) => node.id));
  for (const node of [...old.children]) if (node.id && !ids.has(node.id)) node.remove();
  let here = old.firstChild;
  for (const node of wanted) {
    let match = here;
    while (node.nodeType === Node.ELEMENT_NODE && match && !alike(match, node)) {
      match = match.nextSibling;
    }
    if (match && alike(match, node)) {
      while (here !== match) here = dropped(here);
      sync(match, node);
      here = match.nextSibling;
    } else {
      old.insertBefore(node, here);
    }
  }
  while (here) here = dropped(here);
}

function dropped(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function refresh() {
  const reply = await fetch(location.href, { headers: { "If-None-Match": version } });
  if (reply.status === 304) return;
  if (!reply.ok) throw new Error(reply.statusText);
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  version = reply.headers.get("ETag") ?? "";
  document.title = fresh.title;
  sync(page, fresh.querySelector("main"));
}

async function keepCurrent() {
  while (page.hasAttribute("data-live")) {
    await new Promise((resolve) => setTimeout(resolve, document.hidden ? 10 * PAUSE_MS : PAUSE_MS));
    const worked = await refresh().then(() => true, () => false);
    document.getElementById("offline").hidden = worked;
  }
}

// The cookie holds the token now, so it need not stay in the address bar or the history.
const address = new URL(location.href);
address.searchParams.delete("token");
history.replaceState(null, "", address);
keepCurrent();
