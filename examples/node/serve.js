// Serves functions named after refimpl's models. Copy this file as it is.
const readline = require("node:readline");

/** Throw this for a problem that the library does not offer to solve. */
class Unsupported extends Error {}

const SPECIAL = new Map([["NaN", NaN], ["Inf", Infinity], ["-Inf", -Infinity]]);
const read = (_, value) => SPECIAL.get(value) ?? value;
const write = (_, value) =>
  typeof value === "number" && !Number.isFinite(value) ? String(value).replace("inity", "") : value;

async function serve(hello, functions) {
  console.log = console.info = console.error; // standard output belongs to the protocol
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { id, model, args } = JSON.parse(line, read);
    const warnings = [];
    console.warn = (...words) => warnings.push(words.join(" "));
    let reply;
    try {
      reply = model === "hello" ? hello : { values: await functions[model](args), warnings };
    } catch (error) {
      reply = { [error instanceof Unsupported ? "unsupported" : "error"]: String(error) };
    }
    process.stdout.write(JSON.stringify({ id, ...reply }, write) + "\n");
  }
}

module.exports = { serve, Unsupported };
