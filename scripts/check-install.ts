/**
 * Installs Waggle as a user would, from a tarball of the working tree and from the git URL of its last commit, each in
 * an empty folder. Then it uses each install on the oldest Node that we support and on this one.
 */
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtempDisposable, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import * as z from 'zod';
import manifest from '../package.json' with { type: 'json' };
import { ROOT } from './bundle.ts';

const OLDEST_NODE = '20.19.0';
const PATIENCE_MS = 15 * 60_000;

/** What the job prints is not in the workflow's own text, which the log shows too. */
const WORKFLOW = `on: push
jobs:
  greet:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: cat greeting.txt
`;
const GREETING = 'Hello from the working tree';

const APP = `import { App, Stack } from 'aws-cdk-lib';
import { addWaggle, Cell } from 'waggle-ci/cdk';

const app = new App({ outdir: 'cdk.out' });
const { cells } = addWaggle(app, { cells: [{ name: 'one' }, { name: 'two' }] });
console.log(cells.map((cell) => cell.name).join());
new Cell(new Stack(app, 'own'), 'Cell', { name: 'alone' });
app.synth();

// @ts-expect-error
export const mistake = () => addWaggle(app, { cells: [{ name: 'one', lambdaQuota: 'many' }] });
`;
const STACKS = ['own', 'waggle-one', 'waggle-router', 'waggle-two'];

const Up = z.object({ url: z.string(), tokens: z.object({ tenant: z.string() }) });

/** A terminal in a folder, whose `node` is the given one. */
interface Shell {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

function shellIn(cwd: string, node: string): Shell {
  // `npm run` has put the checkout into these.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(WAGGLE_|npm_(package_|lifecycle_|config_local_prefix))/.test(name),
  );
  const path = (process.env.PATH ?? '').split(delimiter).filter((folder) => !folder.includes('node_modules'));
  const env = {
    ...Object.fromEntries(inherited),
    PATH: [dirname(node), ...path].join(delimiter),
    ...Object.fromEntries(['CACHE', 'CONFIG', 'STATE'].map((kind) => [`XDG_${kind}_HOME`, `${cwd}-${kind}`])),
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  return { cwd, env };
}

async function run(shell: Shell, command: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(command, args, { ...shell, timeout: PATIENCE_MS })).stdout;
}

function install(shell: Shell, ...packages: string[]): Promise<string> {
  return run(shell, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', ...packages);
}

async function step<Result>(title: string, action: () => Promise<Result>): Promise<Result> {
  const startedAt = Date.now();
  const result = await action();
  console.log(`✓ ${title} (${Math.round((Date.now() - startedAt) / 1000)} s)`);
  return result;
}

async function emptyProject(folder: string): Promise<string> {
  await mkdir(folder);
  await writeFile(join(folder, 'package.json'), '{}');
  return folder;
}

async function installOldestNode(folder: string): Promise<string> {
  const platform = `${process.platform}-${process.arch}`;
  const name = platform === 'darwin-arm64' ? `node-bin-${platform}` : `node-${platform}`;
  await install(shellIn(await emptyProject(folder), process.execPath), `${name}@${OLDEST_NODE}`);
  return join(folder, 'node_modules', name, 'bin/node');
}

async function installWaggle(shell: Shell, source: string): Promise<void> {
  await install(shell, source);
  const has = (path: string) => existsSync(join(shell.cwd, 'node_modules', path));
  for (const unwanted of ['aws-cdk-lib', 'esbuild', 'rolldown', '@aws-sdk'])
    assert(!has(unwanted), `${unwanted} came along`);
  assert(has('waggle-ci/dist/NOTICES.txt'), 'the notices of what is bundled are missing');
  for (const file of ['services/git/index.mjs', 'services/git/symbols-thread.mjs', 'cli/symbols-thread.js'])
    assert(has(`waggle-ci/dist/${file}`), `${file} is missing`);

  await mkdir(join(shell.cwd, '.github/workflows'), { recursive: true });
  await writeFile(join(shell.cwd, '.github/workflows/ci.yml'), WORKFLOW);
  await writeFile(join(shell.cwd, 'greeting.txt'), GREETING);
  await writeFile(join(shell.cwd, '.gitignore'), 'node_modules\n');
  await run(shell, 'git', 'init');
}

async function checkRun(shell: Shell): Promise<void> {
  assert((await run(shell, 'npx', '--no', 'waggle', 'run')).includes(GREETING));
  // npx finds the Node 24 that came with the package by itself. A global install starts on the user's own.
  assert((await run(shell, 'node', 'node_modules/.bin/waggle', 'run')).includes(GREETING));
}

async function checkUp(shell: Shell): Promise<void> {
  const up = spawn('npx', ['--no', 'waggle', 'up', '--json', '--port', '0'], {
    ...shell,
    stdio: ['ignore', 'pipe', 'inherit'],
    detached: true,
    timeout: PATIENCE_MS,
  });
  const closed = once(up, 'close');
  try {
    const { url, tokens } = Up.parse(await firstJson(up.stdout));
    const page = await (await fetch(url, { headers: { accept: 'text/html' } })).text();
    const script = page.match(/<script type="module" src="([^"]+)"/)?.[1];
    assert(script, `${url} serves no dashboard: ${page}`);
    assert.match((await fetch(url + script)).headers.get('content-type') ?? '', /javascript/);
    const log = await run(shell, 'npx', '--no', 'waggle', 'run', '--url', url, '--token', tokens.tenant);
    assert(log.includes(GREETING));
  } finally {
    // As Ctrl-C would, to the whole group.
    if (up.pid && up.exitCode === null) process.kill(-up.pid, 'SIGINT');
    up.stdout.resume();
    await closed;
  }
}

async function firstJson(output: Readable): Promise<unknown> {
  let text = '';
  for await (const piece of output.setEncoding('utf8').iterator({ destroyOnReturn: false })) {
    text += piece;
    if (/^(\{.*)?\}\n/m.test(text)) break;
  }
  return JSON.parse(text);
}

/** With the checkout's compiler and Node's types, and the installed package's own. */
async function compileApp(shell: Shell): Promise<void> {
  await writeFile(join(shell.cwd, 'app.mts'), APP);
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  const types = ['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node'];
  await run(shell, 'node', tsc, '--strict', '--module', 'nodenext', ...types, 'app.mts');
}

async function checkSynth(shell: Shell): Promise<void> {
  assert.equal(await run(shell, 'node', 'app.mjs'), 'one,two\n');
  const made = await readdir(join(shell.cwd, 'cdk.out'));
  assert.deepEqual(
    made.filter((file) => file.endsWith('.template.json')).sort(),
    STACKS.map((stack) => `${stack}.template.json`),
  );
  await rm(join(shell.cwd, 'cdk.out'), { recursive: true });
}

await using scratch = await mkdtempDisposable(join(tmpdir(), 'waggle-install-'));
const oldest = await step(`Node ${OLDEST_NODE}`, () => installOldestNode(join(scratch.path, 'node')));
await step('npm pack', () =>
  run(shellIn(ROOT, process.execPath), 'npm', 'pack', '--pack-destination', scratch.path),
);

const nodes = { [OLDEST_NODE]: oldest, [process.versions.node]: process.execPath };
const sources = {
  tarball: join(scratch.path, `${manifest.name}-${manifest.version}.tgz`),
  git: `git+${pathToFileURL(ROOT)}`,
};
await Promise.all(Object.entries(sources).map(([name, source]) => checkSource(name, source)));

async function checkSource(name: string, source: string): Promise<void> {
  const folder = await emptyProject(join(scratch.path, name));
  const onEachNode = async (what: string, check: (shell: Shell) => Promise<void>) => {
    for (const [version, node] of Object.entries(nodes))
      await step(`${name}: ${what} on Node ${version}`, () => check(shellIn(folder, node)));
  };
  await step(`${name}: install on Node ${OLDEST_NODE}`, () => installWaggle(shellIn(folder, oldest), source));
  await onEachNode('waggle run', checkRun);
  await onEachNode('waggle up', checkUp);
  const cdk = (['aws-cdk-lib', 'constructs'] as const).map(
    (peer) => `${peer}@${manifest.devDependencies[peer]}`,
  );
  await step(`${name}: install the CDK`, () => install(shellIn(folder, process.execPath), ...cdk));
  await step(`${name}: type-check a CDK app`, () => compileApp(shellIn(folder, process.execPath)));
  await onEachNode('synth', checkSynth);
}
