// Keeps a page current, but moves nothing that a person may be about to use: such a change waits,
// and is announced. Every page also works without any script.
const PAUSE_MS = 1500;
const page = document.querySelector("main");
const news = document.getElementById("news");
let version = "";
let latest = null;

const ids = (root, selector) => [...root.querySelectorAll(selector)].map((each) => each.id);
const without = (some, others) => some.filter((id) => !others.includes(id));
const counted = (number, noun) => number && `${number} new ${noun}${number > 1 ? "s" : ""}`;

const isSelecting = () => !getSelection().isCollapsed;

function isInUse() {
  return page.querySelector("form:focus-within") || page.matches(":hover") || scrollY > 0;
}

function update() {
  const [asks, freshAsks] = [page, latest].map((root) => ids(root, ".decision"));
  const [rows, freshRows] = [page, latest].map((root) => ids(root, ".list > li"));
  const shifts = asks.some((id, place) => id !== freshAsks[place]);
  const grows = freshAsks.length > asks.length || String(rows) !== String(freshRows);
  const gone = without(asks, freshAsks).map((id) => document.getElementById(id));
  // On a run's own page, whoever decided wants to see what comes of it.
  const follows = location.pathname !== "/" && gone.some((card) => card.matches(".decided"));
  const questions = without(freshAsks, asks).filter((id) => id.startsWith("ask-"));
  const waits = shifts || (grows && isInUse()) || (isSelecting() && !page.isEqualNode(latest));
  if ((follows && !questions.length) || !waits) return showLatest();
  // Where there is a next page, a card may only have been pushed onto it.
  const isWhole = !latest.querySelector(".overflow");
  for (const card of gone.filter((each) => isWhole && !each.matches(".settled"))) {
    retire(card, "This run has moved on, so it asks this no more.");
  }
  for (const id of [...rows, ...ids(page, ".figure")]) {
    const fresh = latest.querySelector(`#${CSS.escape(id)}`);
    if (fresh && !isSelecting()) morph(document.getElementById(id), fresh.cloneNode(true));
  }
  const arrivals = [
    counted(questions.length, "question"),
    counted(without(freshRows, rows).length, "run"),
  ];
  const said = `${arrivals.filter(Boolean).join(" and ") || "The page has changed"}.`;
  if (news.firstElementChild.textContent !== said) news.firstElementChild.textContent = said;
  news.hidden = false;
}

function showLatest() {
  morph(page, latest.cloneNode(true));
  restoreDrafts();
  news.hidden = true;
}

async function refresh() {
  const headers = { "If-None-Match": version, "X-Refresh": "1" };
  const reply = await fetch(location.href, { headers });
  if (reply.status !== 304) {
    if (!reply.ok) throw new Error(reply.statusText);
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    version = reply.headers.get("ETag") ?? "";
    document.title = fresh.title;
    latest = fresh.querySelector("main");
  } else if (news.hidden) {
    return;
  }
  update();
}

async function keepCurrent() {
  while (page.hasAttribute("data-live")) {
    await new Promise((resolve) => setTimeout(resolve, document.hidden ? 10 * PAUSE_MS : PAUSE_MS));
    const worked = await refresh().then(() => true, () => false);
    document.getElementById("offline").hidden = worked;
  }
}

news.lastElementChild.addEventListener("click", showLatest);

// The cookie holds the token now, so it need not stay in the address bar or the history.
const address = new URL(location.href);
address.searchParams.delete("token");
history.replaceState(null, "", address);
keepCurrent();
