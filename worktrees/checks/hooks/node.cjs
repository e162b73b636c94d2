// A reporter for `node --test`.
const path = require("node:path");
const { Stream, wanted } = require("./events.cjs");

function statusOf(type, { skip, todo }) {
  if (skip || todo) return "skipped";
  return type === "test:pass" ? "passed" : "failed";
}

module.exports = async function* report(events) {
  const stream = new Stream("node");
  const titles = [];
  const printed = new Map();
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type === "test:stderr") {
      const file = path.resolve(data.file);
      printed.set(file, ((printed.get(file) ?? "") + data.message).slice(-4000));
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { error, type: kind } = data.details;
    const status = statusOf(type, data);
    const file = data.file ?? path.resolve(data.name);
    const message = error?.cause?.stack ?? error?.message;
    if (path.resolve(data.name) === file) {
      // A file that could not load, or a plain script, whose exit status is its result.
      if (!wanted(file)) stream.selected = true;
      else if (status === "passed") stream.case(file, [], status);
      else stream.case(file, [], "error", printed.get(file) ?? message);
    } else if (kind !== "suite" || (error && error.failureType !== "subtestsFailed")) {
      stream.case(file, [...titles.slice(0, data.nesting), data.name], status, message);
    }
  }
  stream.end();
};
