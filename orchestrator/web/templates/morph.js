// Makes one node like another by changing only what differs, so that focus, open sections,
// half-typed words and what a card was told stay.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.matches("textarea, .told, .settled") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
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
      morph(match, node);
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
