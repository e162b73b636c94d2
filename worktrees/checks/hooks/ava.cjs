// Listens to the state of an ava run, whatever reporter the command chose.
const { realpathSync } = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { Stream } = require("./events.cjs");

const FILE_FAULTS = /^(uncaught-exception|unhandled-rejection|hook-failed|worker-failed|process-exit)$/;
const entry = createRequire(realpathSync(process.argv[1])).resolve("ava");
const library = entry.slice(0, entry.lastIndexOf("/ava/")) + "/ava/lib";
const stream = new Stream("ava");
const waiting = new Map();

const describe = (error = {}) =>
  [error.message, ...(error.formattedDetails ?? error.values ?? []).map((part) => part.formatted), error.stack]
    .filter(Boolean)
    .join("\n");

function record({ type, testFile, title, err, skip, todo, knownFailing }) {
  const key = `${testFile}\n${title}`;
  if (type === "selected-test") {
    if (skip || todo) stream.case(testFile, [title], "skipped");
    else waiting.set(key, [testFile, [title]]);
  } else if (type === "test-passed" || type === "test-failed") {
    waiting.delete(key);
    const status = type === "test-failed" ? "failed" : knownFailing ? "skipped" : "passed";
    stream.case(testFile, [title], status, describe(err));
  } else if (testFile && FILE_FAULTS.test(type)) {
    stream.case(testFile, [], "error", describe(err) || type);
  } else if (/^(timeout|interrupt|internal-error)$/.test(type)) {
    stream.send({ problem: `ava stopped early (${type}). ${describe(err).slice(0, 200)}` });
  }
}

process.env.MERGEWRIGHT_TESTING = "1";
const end = process.argv.indexOf("--");
process.argv.splice(end < 0 ? Infinity : end, 0, "--no-fail-fast");
process.argv = process.argv.filter((arg) => arg !== "--fail-fast");

// ava imports this module too, and reads its settings and finds its files before it uses it.
import(pathToFileURL(path.join(library, "run-status.js"))).then(({ default: { prototype } }) => {
  const { emitStateChange } = prototype;
  prototype.emitStateChange = function (event) {
    record(event);
    return emitStateChange.call(this, event);
  };
});

process.on("exit", () => {
  for (const test of waiting.values()) stream.case(...test, "error", "The test never finished.");
  stream.end();
  if (stream.failed) process.exitCode = 0;
});
