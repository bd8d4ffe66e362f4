// Asks Perfetto's trace processor, as its UI ships it: trace_processor.js UI_FOLDER TRACE.
// Reads a JSON list of queries, each of which selects one text, and prints a list of their rows.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [folder, tracePath] = process.argv.slice(2);
const APPEND = 1, FINALIZE = 2, QUERY = 3;

function varint(value) {
  const bytes = [];
  for (; value >= 128; value = Math.floor(value / 128)) bytes.push(value % 128 + 128);
  return Buffer.from([...bytes, value]);
}

function field(number, value) {
  if (typeof value === "number") return Buffer.concat([varint(number * 8), varint(value)]);
  return Buffer.concat([varint(number * 8 + 2), varint(value.length), value]);
}

// The values of one field of a message that holds only numbers and messages.
function values(message, wanted) {
  let at = 0;
  const next = () => {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      const byte = message[at++];
      value += byte % 128 * weight;
      if (!(byte >= 128)) return value;
    }
  };
  const found = [];
  while (at < message.length) {
    const tag = next();
    let value = next();
    if (tag % 8 === 2) value = message.subarray(at, at += value);
    if (tag >> 3 === wanted) found.push(value);
  }
  return found;
}

function startEngine(port) {
  const context = {
    TypeError, RangeError, WebAssembly, Uint8Array, TextDecoder, TextEncoder, performance,
    setTimeout, clearTimeout,
    crypto: require("crypto").webcrypto,
    console: new console.Console(process.stderr),
    location: {href: ""},
    importScripts() {},
    XMLHttpRequest: class {
      open() {}
      send() { this.response = fs.readFileSync(path.join(folder, "trace_processor.wasm")); }
    },
  };
  context.self = context;
  vm.runInNewContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), context);
  context.onmessage({data: port});
}

async function main() {
  let replies = [], sequence = 0;
  const port = {postMessage: (bytes) => replies.push(Buffer.from(bytes))};
  startEngine(port);
  await new Promise(setImmediate); // its start-up ends in a promise's callback
  const ask = (method, ...rest) => {
    replies = [];
    port.onmessage({data: field(1, Buffer.concat([field(1, sequence), field(2, method), ...rest]))});
    sequence++;
    return values(Buffer.concat(replies), 1);
  };

  ask(APPEND, field(101, fs.readFileSync(tracePath)));
  ask(FINALIZE);

  const rowsOf = (sql) => ask(QUERY, field(103, field(1, Buffer.from(sql))))
    .flatMap((reply) => values(reply, 203))
    .flatMap((result) => {
      for (const error of values(result, 2)) throw new Error(`${sql}: ${error}`);
      return values(result, 3);
    })
    .flatMap((batch) => values(batch, 5))
    .flatMap((texts) => texts.toString().split("\0").slice(0, -1));
  console.log(JSON.stringify(JSON.parse(fs.readFileSync(0, "utf8")).map(rowsOf)));
}

main();
