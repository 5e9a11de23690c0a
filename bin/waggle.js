#!/usr/bin/env node
// Plain JavaScript that Node 20 can run: it finds Node 24 and a current bundle, and hands over.
import { spawn, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import module from 'node:module';
import { fileURLToPath } from 'node:url';

const here = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

function bundledNode() {
  const platform = `${process.platform}-${process.arch}`;
  const name = platform === 'darwin-arm64' ? `node-bin-${platform}` : `node-${platform}`;
  try {
    return module.createRequire(import.meta.url).resolve(`${name}/bin/node`);
  } catch {
    console.error(
      `waggle: needs Node 24. This is ${process.version}, and the package ${name} is not installed.`,
    );
    process.exit(1);
  }
}

function relaunch() {
  const child = spawn(bundledNode(), [fileURLToPath(import.meta.url), ...process.argv.slice(2)], {
    stdio: ['inherit', 'inherit', 'inherit', 'ipc'],
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
  child.on('exit', (code, signal) => {
    if (!signal) process.exit(code);
    process.removeAllListeners(signal).kill(process.pid, signal);
  });
}

/** The build lists the source files that it read, each with its modification time. */
function isCurrent(list) {
  try {
    const sources = JSON.parse(readFileSync(here(list), 'utf8'));
    return Object.entries(sources).every(([path, modified]) => statSync(here(path)).mtimeMs === modified);
  } catch {
    return false;
  }
}

/** In a process of its own, or this one would keep the bundler's memory for as long as the command lasts. */
function rebuild(part) {
  const { status } = spawnSync(process.execPath, [here('scripts/build.ts'), part], {
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) process.exit(1);
}

if (Number.parseInt(process.versions.node, 10) < 24) {
  relaunch();
} else {
  // SIGKILL cannot be forwarded, so the relaunched process follows its parent instead.
  process.once('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  process.channel?.unref();

  const isCheckout = existsSync(here('scripts/bundle.ts'));
  if (isCheckout && !isCurrent('dist/cli/sources.json')) rebuild('cli');
  if (isCheckout && process.argv[2] === 'up' && !isCurrent('dist/web-sources.json')) rebuild('web');
  await import('../dist/cli/main.js');
}
