// Listens to mocha's runner, whatever reporter the command chose.
// Every file always runs, because under mocha one file may set up the others.
const { realpathSync } = require("node:fs");
const { createRequire } = require("node:module");
const { Stream } = require("./events.cjs");

const library = createRequire(realpathSync(process.argv[1]))("mocha");
const { prototype } = library.Mocha ?? library;
const { loadFilesAsync, run } = prototype;
let stream;

function begin() {
  process.env.MERGEWRIGHT_TESTING = "1";
  stream ??= new Stream("mocha");
}

const fileOf = (test) => test.file ?? test.parent?.file ?? ".";

function record(test, status, error) {
  stream.case(fileOf(test), test.titlePath(), status, error?.stack ?? error ?? "");
}

function neverBail(suite) {
  suite.bail(false).suites.forEach(neverBail);
}

// One file at a time, since mocha gives up at the first that cannot load.
prototype.loadFilesAsync = async function (...args) {
  begin();
  const { files } = this;
  for (const file of files) {
    this.files = [file];
    await loadFilesAsync.apply(this, args).catch((e) => stream.case(file, [], "error", e?.stack));
  }
  this.files = files;
};

prototype.run = function (done) {
  Object.assign(prototype, { loadFilesAsync, run }); // A run that a test starts is its own business.
  begin();
  neverBail(this.suite);
  return run
    .call(this, () => {
      stream.end();
      done?.(0);
    })
    .on("test", (test) => stream.running([fileOf(test), ...test.titlePath()]))
    .on("pass", (test) => record(test, "passed"))
    .on("pending", (test) => record(test, "skipped"))
    .on("fail", (test, error) => record(test, test.type === "hook" ? "error" : "failed", error));
};
