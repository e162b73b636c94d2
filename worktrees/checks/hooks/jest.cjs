// A jest reporter, and the sequencer that leaves out the files that were not asked for.
const stream = globalThis.mergewrightStream;
const STATUSES = { passed: "passed", failed: "failed" };
const running = new Map();

function announce(file, titles) {
  if (titles) running.set(file, [file, ...titles]);
  else running.delete(file);
  stream.running(...running.values());
}

module.exports = class {
  onTestStart({ path }) {
    announce(path, []);
  }

  onTestCaseStart({ path }, { ancestorTitles, title }) {
    announce(path, [...ancestorTitles, title]);
  }

  onTestResult(_test, { testFilePath: file, testResults, testExecError, failureMessage }) {
    announce(file);
    if (testExecError) stream.case(file, [], "error", failureMessage ?? testExecError.message);
    for (const { ancestorTitles, title, status, failureMessages } of testResults) {
      const titles = [...ancestorTitles, title];
      stream.case(file, titles, STATUSES[status] ?? "skipped", failureMessages.join("\n"));
    }
  }

  onRunComplete(_contexts, { wasInterrupted, runExecError }) {
    if (wasInterrupted || runExecError) stream.send({ problem: "jest was stopped early." });
    stream.end();
  }

  sort(tests) {
    return stream.keep(tests, (test) => test.path);
  }

  shard(tests) {
    return tests;
  }

  cacheResults() {}
};
