// Gives a runner the rewritten tests and the sources with counters, and defines what they call.
const { openSync, writeSync } = require("node:fs");
const path = require("node:path");
const plan = require("./behaviour.json");
const scripts = require("./scripts.json");
const bounds = require("./bounds.cjs");

const { env, argv } = process;
const { stringify } = JSON;
const { now } = Date;
const end = Number((env.MERGEWRIGHT_VARIED_END ??= now() + plan.seconds * 1000));
// One test of the runner's holds all the runs of that test.
if (/\/(jest|vitest)(\.m?js)?$/.test(argv[1] ?? "")) {
  const given = argv.findIndex((arg) => /^--test-?timeout\b/i.test(arg));
  if (given > 0) argv.splice(given, argv[given].includes("=") ? 1 : 2);
  argv.splice(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, "--testTimeout=3600000");
}

let out;
const output = () =>
  (out ??= openSync(path.join(__dirname, "out", require("node:crypto").randomUUID()), "a"));
// JSON may hold half a surrogate pair, which the reader would refuse.
const send = (record) =>
  writeSync(output(), `${stringify(record).replace(/(?<!\\)((?:\\\\)*)\\ud[89a-f]../g, "$1?")}\n`);

require("./substitute.cjs")(
  (file, content) =>
    scripts.texts.find(([name, was]) => name === file && was === `${content}`)?.[2],
);

// On `process`, which jest copies into the context of each test file.
process.mergewrightHit = (number) => bounds.running?.hit(number);
process.mergewrightWatch = (file, scope) => {
  const { Harness } = require("./harness.cjs");
  bounds.guard(scope, output());
  const sites = scripts.sites[file];
  const harness = new Harness({
    file,
    scope,
    plan,
    sites,
    lines: scripts.lines,
    send,
    hasTime: () => now() < end,
  });
  // The watcher is looked up as the call is made, after any `await` among its arguments.
  const through =
    (site, target, self, invoke) =>
    (...args) =>
      bounds.running?.sites === sites
        ? bounds.running.call(site, target, self, args, invoke)
        : invoke(args);
  const call = (site, target, self) =>
    through(site, target, self, (args) => Reflect.apply(target, self, args));
  const watcher = () => (bounds.running?.sites === sites ? bounds.running : undefined);
  return {
    call,
    on: (site, owner, name) => call(site, owner[name], owner),
    make: (site, type) => through(site, type, undefined, (args) => new type(...args)),
    wait: (site, value) => watcher()?.wait(site, value) ?? value,
    see: (...pairs) => watcher()?.see(pairs),
    group: (body) => harness.group(body),
    hook: (when, body) => harness.hook(when, body),
    test: (body) => harness.test(body),
  };
};
