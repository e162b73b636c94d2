// Has a test runner read other text for some of the project's files. They stay as they are on disk.
const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const { env, argv } = process;
const isRunner = /\/(_?mocha|tape|ava|jasmine)(\.[cm]?js)?$|\/mocha\/lib\//.test(argv[1] ?? "");
// As in `node test.js`, where tape is a library and the source loads before any test is declared.
const entry = path.relative(env.MERGEWRIGHT_ROOT, argv[1] ?? env.MERGEWRIGHT_ROOT);
const isTest =
  !/^\.\.\/|node_modules\//.test(entry) && /(^|[/._-])(_*tests?_*|spec)([/._-]|$)/.test(entry);

// `textFor` is given a path from the project's root, and the content. It may return nothing.
module.exports = (textFor) => {
  function substitute(file, content) {
    // Linters and compilers that the check also runs read the file as it is.
    if (!(isRunner || isTest || env.MERGEWRIGHT_TESTING)) return content;
    const name = file instanceof URL ? fileURLToPath(file) : file;
    if (typeof name !== "string") return content;
    const text = textFor(path.relative(env.MERGEWRIGHT_ROOT, name), content);
    if (text === undefined) return content;
    return typeof content === "string" ? text : Buffer.from(text);
  }

  const { readFileSync, promises: { readFile } } = fs;
  fs.readFileSync = (file, ...rest) => substitute(file, readFileSync(file, ...rest));
  fs.promises.readFile = async (file, ...rest) => substitute(file, await readFile(file, ...rest));
  require("node:module").syncBuiltinESMExports();
};
