// Gives a test runner the changed scripts with counters in them. The files themselves stay as they are.
const fs = require("node:fs");
const path = require("node:path");
const { texts, points } = require("./scripts.json");

const { appendFileSync } = fs;
const { stringify } = JSON;
const { env, argv } = process;
const root = env.MERGEWRIGHT_ROOT;
const out = path.join(__dirname, "out", `node.${require("node:crypto").randomUUID()}`);
const send = (record) => appendFileSync(out, `${stringify(record)}\n`);
const ownFile = env.NODE_TEST_CONTEXT && !env.MERGEWRIGHT_TESTING ? argv[1] : undefined;
const seen = new Map();

function testFile(scope) {
  const file = scope.__vitest_worker__?.filepath ?? scope.expect?.getState?.().testPath ?? ownFile;
  return file ? path.relative(root, file) : "";
}

// On `process`, which jest copies into the context of each test file.
const files = new WeakMap();
process.mergewrightHit = (number, scope) => {
  const owner = scope.__vitest_worker__ ?? scope;
  if (!files.has(owner)) files.set(owner, testFile(scope));
  const test = files.get(owner);
  if (!seen.has(test)) seen.set(test, new Set());
  if (seen.get(test).has(number)) return;
  seen.get(test).add(number);
  send({ test, hits: [points[number]] });
};

require("./substitute.cjs")((file) => {
  if (!Object.hasOwn(texts, file)) return undefined;
  send({ watched: points.filter(([each]) => each === file) });
  return texts[file];
});
