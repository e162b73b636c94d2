// A jest reporter, and the sequencer that leaves out the files that were not asked for.
const stream = globalThis.mergewrightStream;
const STATUSES = { passed: "passed", failed: "failed" };

module.exports = class {
  onTestResult(_test, { testFilePath: file, testResults, testExecError, failureMessage }) {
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
