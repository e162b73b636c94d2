// Listens to tape, which is a library: any script that requires it is a test run.
const { Stream } = require("./events.cjs");

function callingFile() {
  const files = new Error().stack.match(/(?<=[ (]|file:\/\/)\/[^():]+(?=:\d+)/g) ?? [];
  const ours = (file) => !file.includes("/node_modules/") && !file.startsWith(__dirname);
  return files.find(ours) ?? process.argv[1];
}

module.exports = function join({ prototype }) {
  const { push } = prototype;
  const running = new Set();
  let stream;

  function follow(test, file, titles) {
    const failures = [];
    const fail = (message) => stream.case(file, titles, "failed", message);
    test.once("prerun", () => {
      running.add(fail);
      stream.running([file, ...titles]);
    });
    test.on("test", (inner) => follow(inner, file, [...titles, inner.name]));
    test.on("result", ({ ok, skip, todo, name, error }) => {
      if (ok === false && !skip && !todo) failures.push(error?.stack ?? name);
    });
    test.once("end", () => {
      running.delete(fail);
      if (failures.length) fail(failures.join("\n"));
      else stream.case(file, titles, test._skip || test._todo ? "skipped" : "passed");
    });
  }

  prototype.push = function (test) {
    process.env.MERGEWRIGHT_TESTING = "1";
    stream ??= new Stream("tape");
    follow(test, callingFile(), [test.name]);
    return push.call(this, test);
  };

  // This comes before tape's own listener, which would end the unfinished tests.
  process.on("exit", (code) => {
    for (const fail of running) fail(`The process exited with ${code} during this test.`);
    if (!running.size && !code) stream?.end();
  });
};
