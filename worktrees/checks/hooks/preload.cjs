// Loaded by every Node.js process of the check. Acts only in a test runner that no test started.
const path = require("node:path");

const RUNNERS = {
  jest: /\/\.?bin\/jest(\.js)?$/,
  vitest: /\/(\.?bin\/vitest|vitest\/vitest\.mjs)$/,
  ava: /\/\.?bin\/ava$|\/ava\/(entrypoints\/)?cli\.m?js$/,
  mocha: /\/\.?bin\/_?mocha(\.js)?$|\/mocha\/lib\/cli\/cli\.js$/,
};
const NOT_A_RUN = /^(-v|-h|--version|--help|--listTests|--showConfig|--clearCache|list|init|bench)$/;

function setOptions(options) {
  const args = [];
  const given = process.argv.slice(2);
  for (let index = 0; index < given.length; index++) {
    if (!/^(-b|--bail(=.*)?|--watch(All)?|--passWithNoTests)$/.test(given[index])) {
      args.push(given[index]);
    } else if (/^\d+$/.test(given[index + 1] ?? "")) {
      index++;
    }
  }
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  args.splice(end, 0, ...options, "--bail=0", "--passWithNoTests");
  process.argv.splice(2, Infinity, ...args);
}

function joinRunner(runner) {
  const { Stream, narrowing } = require("./events.cjs");
  const hook = (name) => path.join(__dirname, name);
  globalThis.mergewrightStream = new Stream(runner);
  if (runner === "vitest") {
    setOptions(["--reporter=default", `--reporter=${hook("vitest.mjs")}`]);
  } else {
    const sequencer = narrowing ? [`--testSequencer=${hook("jest.cjs")}`] : [];
    setOptions(["--reporters=default", `--reporters=${hook("jest.cjs")}`, ...sequencer]);
  }
}

// A test that loops for ever keeps its events from the reporter, so each is named as it is called.
function announceTests(stream, file) {
  const { prototype } = require("node:async_hooks").AsyncResource;
  const { runInAsyncScope } = prototype;
  const titles = (test) => (test?.parent ? [...titles(test.parent), test.name] : []);
  stream.running([file]);
  prototype.runInAsyncScope = function (...args) {
    if (this.constructor.name === "Test") stream.running([file, ...titles(this)]);
    return runInAsyncScope.apply(this, args);
  };
}

// `node --test` runs each file in a process, and counts one that just exits 0 as a pass.
function watchTestFile() {
  const { Stream, wanted } = require("./events.cjs");
  if (!wanted(process.argv[1])) process.exit(0);
  const stream = new Stream("node");
  announceTests(stream, process.argv[1]);
  let finished = process.execArgv.includes("--test-force-exit");
  process.on("beforeExit", () => (finished = true));
  process.on("exit", (code) => (finished || code) && stream.send({ exit_code: 0 }));
}

function watchForTape() {
  const Module = require("node:module");
  const load = Module._load;
  Module._load = function (request, parent, ...rest) {
    const loaded = load.call(this, request, parent, ...rest);
    if (request === "./lib/results" && parent?.filename?.endsWith("/tape/index.js")) {
      if (!process.env.MERGEWRIGHT_TESTING) require("./tape.cjs")(loaded);
    }
    return loaded;
  };
}

const { env, argv } = process;
if (env.MERGEWRIGHT_REPORTS && !env.MERGEWRIGHT_TESTING && argv[1]) {
  const runner = Object.keys(RUNNERS).find((name) => RUNNERS[name].test(argv[1]));
  if (runner === "mocha") {
    require("./mocha.cjs"); // Its launcher may start a second process, which runs the tests.
  } else if (runner === "ava") {
    if (!argv.some((arg) => /^(--version|--help|reset-cache)$/.test(arg))) require("./ava.cjs");
  } else if (runner && !argv.some((arg) => NOT_A_RUN.test(arg))) {
    env.MERGEWRIGHT_TESTING = "1";
    joinRunner(runner);
  } else if (env.NODE_TEST_CONTEXT) {
    env.MERGEWRIGHT_TESTING = "1";
    watchTestFile();
  } else {
    watchForTape();
  }
}
