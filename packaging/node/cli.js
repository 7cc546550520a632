#!/usr/bin/env node
const { spawn } = require("node:child_process");
const { binary } = require("./index.js");

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
process.on("SIGINT", () => child.kill("SIGINT"));
process.on("SIGTERM", () => child.kill("SIGTERM"));
child.on("exit", (code) => process.exit(code ?? 1));
if (process.argv.includes("--exit-with-parent") && process.platform !== "win32") {
  // This launcher is the sandbox's parent, so it must watch its own.
  const parent = process.ppid;
  setInterval(() => process.ppid !== parent && child.kill(), 100);
}
