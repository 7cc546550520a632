const { execFile, spawn } = require("node:child_process");
const { once } = require("node:events");
const { mkdtemp, rm } = require("node:fs/promises");
const { tmpdir } = require("node:os");
const { join } = require("node:path");
const { createInterface } = require("node:readline");

/** @typedef {import("./index").Options} Options */

/** @returns {string} */
function binary() {
  const name = `hubdeck-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/hubdeck${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    throw new Error(`The package ${name} is missing. Install it beside hubdeck.`);
  }
}

/** @param {Options} options */
function asArguments(options) {
  return Object.entries(options).flatMap(([key, values]) => {
    const name = `--${key.replace(/[A-Z]|\d+/g, (part) => `-${part.toLowerCase()}`)}`;
    const given = [values].flat().filter((value) => value !== false && value !== undefined);
    return given.map((value) => (value === true ? name : `${name}=${value}`));
  });
}

/** @type {typeof import("./index").startSandbox} */
async function startSandbox(options = {}) {
  const program = binary();
  const home = await mkdtemp(join(tmpdir(), "hubdeck-test-"));
  const env = { ...process.env, HUBDECK_HOME: home };
  const serve = ["serve", "--ephemeral", "--port", "0", "--json", "--exit-with-parent", ...asArguments(options)];
  const child = spawn(program, serve, { env });
  const ended = once(child, "close").finally(() => rm(home, { recursive: true, force: true }));
  let log = "";
  child.stderr.on("data", (text) => (log = (log + text).slice(-4096)));
  const failed = ended.then(() => Promise.reject(new Error(log.trim())));
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), failed]);
  const addresses = JSON.parse(line);

  /** @type {import("./index").Sandbox["run"]} */
  const run = (words, input = "") =>
    new Promise((resolve, reject) => {
      const command = execFile(program, [...words, "--yes"], { env, maxBuffer: Infinity }, (error, output, errors) =>
        error ? reject(new Error(errors.trim() || error.message)) : resolve(output),
      );
      // A command that reads no input may have ended already.
      command.stdin?.on("error", () => {}).end(input);
    });
  /** @param {string[]} words */
  const order = async (...words) => void (await run(words));
  return {
    bootstrap: addresses.bootstrap,
    schemaRegistryUrl: addresses.schema_registry_url,
    run,
    addFault: (fault) => order("fault", "add", ...asArguments(fault)),
    clearFaults: () => order("fault", "clear"),
    stopBroker: (id) => order("broker", "stop", String(id)),
    startBroker: (id) => order("broker", "start", String(id)),
    waitForGroup: (group, timeout = "30s") => order("group", "wait", group, "--timeout", timeout),
    async stop() {
      // On Windows the closed input stops it, and a signal would leave its data behind.
      if (process.platform === "win32") child.stdin.end();
      else child.kill();
      await ended;
    },
  };
}

module.exports = { binary, startSandbox };
