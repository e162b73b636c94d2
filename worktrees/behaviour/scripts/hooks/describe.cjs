// Turns values into text that holds no temporary path and no order of keys, and into JSON to vary.
const { createHash } = require("node:crypto");
const { types } = require("node:util");

const MAX_TEXT = 1500;
const MAX_PARTS = 1000;
const MAX_LITERAL = 2000;
const { MERGEWRIGHT_ROOT: root } = process.env;
const { stringify } = JSON;
const ENGINE_WORDING =
  /^(Cannot (read|set|convert|destructure|use|create|assign|access) |Maximum call stack|Invalid (array|string) length|Function\.prototype\.apply)|\bis not (a function|a constructor|defined|(async )?iterable)/;

const isObject = (value) => typeof value === "object" && value !== null;
// By shape, since each test file of jest's has an `Object` of its own.
const isRecord = (value) =>
  isObject(value) && !Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype);

function steady(given) {
  const text = given.replaceAll(root, "…").replace(/\/[\w/.-]*\/varied-\w+/g, "…");
  if (text.length <= MAX_TEXT) return text;
  return `${text.slice(0, MAX_TEXT)}… (${createHash("sha1").update(text).digest("hex").slice(0, 8)})`;
}

// No getter is run. An instance's private state is free to change.
function fields(value) {
  const all = Object.entries(Object.getOwnPropertyDescriptors(value));
  const open = all.filter(
    ([key, each]) => each.enumerable && "value" in each && (isRecord(value) || key[0] !== "_"),
  );
  return open.map(([key, each]) => [key, each.value]);
}

// Unless it is `asWritten`, the order of keys and the methods of an object are left out.
function describe(whole, asWritten = false) {
  const arrange = (items) => (asWritten ? items : items.sort());
  const isData = ([, value]) => asWritten || typeof value !== "function" || value._isMockFunction;
  let left = MAX_PARTS;
  const within = [];
  const list = (items, each = text) =>
    Array.from({ length: Math.min(items.length, MAX_PARTS) }, (_, n) => each(items[n]));
  const pair = ([key, value]) =>
    `${/^([A-Za-z_$][\w$]*|0|[1-9]\d*)$/.test(key) ? key : stringify(key)}: ${text(value)}`;

  function text(value) {
    if (typeof value === "string") return stringify(value);
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value === "function")
      return value._isMockFunction ? `<called with ${text(value.mock.calls)}>` : "<function>";
    if (!isObject(value)) return Object.is(value, -0) ? "-0" : String(value);
    if (--left < 0 || within.length > 8 || within.includes(value)) return "…";
    within.push(value);
    const made = compound(value);
    within.pop();
    return made;
  }

  function compound(value) {
    if (Array.isArray(value))
      return `[${list(value).join(", ")}${value.length > MAX_PARTS ? `, … ${value.length} in all` : ""}]`;
    if (types.isNativeError(value)) return `<${describeError(value)}>`;
    if (types.isRegExp(value)) return String(value);
    if (types.isDate(value)) return `new Date(${stringify(value)})`;
    if (types.isMap(value)) return `new Map([${arrange(list([...value])).join(", ")}])`;
    if (types.isSet(value)) return `new Set([${arrange(list([...value])).join(", ")}])`;
    if (typeof value.then === "function" || typeof value.next === "function") return "<lazy>";
    const record = () => `{${arrange(list(fields(value).filter(isData), pair)).join(", ")}}`;
    if (isRecord(value)) return record();
    const name = value.constructor?.name ?? "";
    if (types.isTypedArray(value)) return `${name} [${list(value).join(", ")}]`;
    if (types.isBoxedPrimitive(value) || /^URL(SearchParams)?$/.test(name))
      return `new ${name}(${stringify(`${value}`)})`;
    return `${name} ${record()}`;
  }

  try {
    return steady(text(whole));
  } catch {
    return "<object>";
  }
}

// The engine's own wording names variables, and is no behaviour.
function describeError(error) {
  if (!isObject(error) || typeof error.message !== "string") return `throws ${describe(error)}`;
  const isWorded = error.message && !ENGINE_WORDING.test(error.message);
  return steady(isWorded ? `${error.name}: ${error.message}` : `${error.name}`);
}

// The value as JSON, with null for each part that JSON cannot hold. An array is held whole or not at all.
function encode(value, depth = 4) {
  if (typeof value === "string")
    return value.length <= MAX_LITERAL && !/\p{Surrogate}/u.test(value) ? value : null;
  if (typeof value === "boolean" || Number.isFinite(value)) return value;
  if (!depth || !isObject(value)) return null;
  if (Array.isArray(value))
    return isPlain(value, depth) ? Array.from(value, (each) => encode(each, depth - 1)) : null;
  const held = isRecord(value) ? fields(value) : undefined;
  if (!held || held.length > 50 || held.length < Reflect.ownKeys(value).length) return null;
  return Object.fromEntries(held.map(([key, each]) => [key, encode(each, depth - 1)]));
}

function isPlain(value, depth = 4) {
  if (!isObject(value)) return value === null || encode(value) !== null;
  const items = Array.isArray(value)
    ? value.length <= 50 && Array.from(value)
    : isRecord(value) && fields(value).map(([, each]) => each);
  return Boolean(depth && items) && items.every((each) => isPlain(each, depth - 1));
}

// The varied value, with the original's parts where it has null, and of the test's own realm.
function decode(varied, original, scope) {
  if (Array.isArray(varied)) return scope.Array.from(varied, (each) => decode(each, null, scope));
  if (!isObject(varied)) return varied ?? original;
  const made = scope.Object.fromEntries(
    Object.entries(varied).map(([key, each]) => [
      key,
      decode(each, isObject(original) && key in original ? original[key] : null, scope),
    ]),
  );
  return isRecord(original) ? Object.setPrototypeOf(made, Object.getPrototypeOf(original)) : made;
}

const literal = (value) => describe(value, true);

module.exports = {
  decode,
  describe,
  describeError,
  encode,
  fields,
  isObject,
  isPlain,
  isRecord,
  literal,
  steady,
};
