// Writes the events that worktrees/checks/events.py reads.
const { appendFileSync, existsSync, realpathSync } = require("node:fs");
const { randomUUID } = require("node:crypto");
const path = require("node:path");
const only = require("./only.json").files;

const { MERGEWRIGHT_ROOT: root, MERGEWRIGHT_REPORTS: reports } = process.env;
const MAX_MESSAGE = 4000;

const relative = (file) => path.relative(root, existsSync(file) ? realpathSync(file) : file);
const wanted = (file) => only === null || only.includes(relative(file));
// JSON may hold half a surrogate pair, which the reader would refuse.
const wellFormed = (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);

class Stream {
  constructor(runner) {
    this.file = path.join(reports, `${runner}.${randomUUID()}.jsonl`);
    this.counts = new Map();
    this.selected = false;
    this.failed = false;
    this.send({});
  }

  send(event) {
    appendFileSync(this.file, `${JSON.stringify(event, wellFormed)}\n`);
  }

  // No titles means the file as a whole. Tests that share their titles are numbered.
  case(absolute, titles, status, text = "") {
    const file = relative(absolute);
    const id = [file, ...titles].join("::");
    const count = (this.counts.get(id) ?? 0) + 1;
    this.counts.set(id, count);
    this.failed ||= status === "failed" || status === "error";
    const suffix = count > 1 && titles.length ? ` [${count}]` : "";
    const message = String(text).slice(0, MAX_MESSAGE);
    this.send({ case: { id: id + suffix, file, name: titles.at(-1) ?? "", status, message } });
  }

  // Names what a run was in, should it hang or exit there. Each is a file, then any titles.
  running(...tests) {
    this.send({ running: tests.map(([file, ...titles]) => [relative(file), ...titles].join("::")) });
  }

  keep(items, fileOf) {
    const kept = items.filter((item) => wanted(fileOf(item)));
    this.selected ||= kept.length < items.length;
    return kept;
  }

  // Once failures are on record the runner exits 0, so that the next runner still starts.
  end() {
    this.send({ selected: this.selected, exit_code: Number(this.failed) });
    if (this.failed) process.on("exit", () => (process.exitCode = 0));
  }
}

module.exports = { Stream, wanted, narrowing: only !== null };
