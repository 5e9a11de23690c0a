import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { copyFile, mkdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import { type InputOptions, type OutputOptions, type Plugin, type RolldownBuild, rolldown } from 'rolldown';
import { FUNCTIONS } from '../cells/platform/config/topology.ts';
import { ROUTER_FUNCTIONS } from '../router/topology.ts';
import { pureConstants } from './bundle-pure.ts';
import { embeddedWasm } from './bundle-wasm.ts';

export const ROOT = join(import.meta.dirname, '..');
export const DIST = join(ROOT, 'dist');

/** The files that a build has read. */
export type Inputs = string[];

/** Native code that ssh2 asks for, and does without. */
const SSH2_ADDONS = ['cpu-features', /\/sshcrypto\.node$/];

const COMMON = {
  cwd: ROOT,
  platform: 'node',
  tsconfig: false,
  resolve: {
    // ES modules can be shaken down to what is in use. yaml offers its own only to browsers.
    mainFields: ['module', 'main'],
    conditionNames: ['module', 'node'],
    alias: { yaml: join(ROOT, 'node_modules/yaml/browser/index.js') },
  },
  external: SSH2_ADDONS,
  plugins: [pureConstants, embeddedWasm],
  logLevel: 'warn',
  // Tree-sitter's loader evaluates the JavaScript that a grammar may hold, and none does.
  // Compressing the grammars is meant to take a good part of a build.
  checks: { eval: false, bundlerTimings: false },
} satisfies InputOptions;

const COMPACT = {
  // Lines and the names of functions stay, for readable stack traces.
  minify: { mangle: { keepNames: true }, codegen: { removeWhitespace: false } },
  // One character beyond Latin-1 would double the memory that a file takes.
  charset: 'ascii',
  // The licences go into a file of their own.
  comments: false,
  // Few of Zod's schemas parse enough values to earn the code that it would generate for them.
  intro: 'globalThis.__zod_globalConfig ??= { jitless: true };',
} satisfies OutputOptions;

export const BUNDLED_FUNCTIONS = [...Object.keys(FUNCTIONS), ...Object.keys(ROUTER_FUNCTIONS), 'canary'];

/** And what their machines boot with: the runner, and the script that the autoscaler reads from beside itself. */
export async function bundleFunctions(outdir = join(DIST, 'functions')): Promise<Inputs> {
  const inputs = await Promise.all([
    ...BUNDLED_FUNCTIONS.map((name) => bundleForLambda(`functions/${name}.ts`, join(outdir, name))),
    bundleMachine(join(outdir, 'machine')),
  ]);
  await copyFile(join(ROOT, 'cells/ci/fleet/providers/boot.sh'), join(outdir, 'autoscaler/boot.sh'));
  return inputs.flat();
}

/** `index.mjs`, and beside it what that loads with `import()`, which a cold start then need not parse. */
export async function bundleForLambda(input: string, dir: string, codeSplitting = true): Promise<Inputs> {
  await rm(dir, { recursive: true, force: true });
  // By this, what is shared with the later files stays in the first.
  await using bundle = await rolldown({ ...COMMON, input, preserveEntrySignatures: 'allow-extension' });
  const names = { entryFileNames: 'index.mjs', chunkFileNames: '[name]-[hash].mjs' };
  await bundle.write({ ...COMPACT, ...names, dir, codeSplitting });
  return await inputsOf(bundle);
}

/** One file, which is all that a machine downloads. */
export function bundleMachine(dir: string): Promise<Inputs> {
  return bundleForLambda('runner/machine.ts', dir, false);
}

/** The git service's worker threads. Each is a file of this name beside the program that starts it. */
const THREADS = {
  'search-thread': 'cells/search/instance/search-thread.ts',
  'symbols-thread': 'cells/search/symbols/symbols-thread.ts',
};

/** One file, and one for each thread, which are all that a task downloads. */
export async function bundleServices(outdir = join(DIST, 'services')): Promise<Inputs> {
  const dir = join(outdir, 'git');
  const main = await bundleForLambda('services/git/main.ts', dir, false);
  const threads = Object.entries(THREADS).map(([name, input]) =>
    bundleThread(input, join(dir, `${name}.mjs`)),
  );
  return [main, ...(await Promise.all(threads))].flat();
}

async function bundleThread(input: string, file: string): Promise<Inputs> {
  const define = { __dirname: 'import.meta.dirname', __filename: 'import.meta.filename' };
  await using bundle = await rolldown({ ...COMMON, input, transform: { define } });
  await bundle.write({ ...COMPACT, file, codeSplitting: false });
  return await inputsOf(bundle);
}

/** `waggle-ci/cdk` and its types. It lies directly in dist/, from where it finds the functions. */
export async function bundleConstructs(dist = DIST): Promise<Inputs> {
  const tsc = [join(ROOT, 'node_modules/typescript/bin/tsc'), '-p', 'lib', '--outDir', join(dist, 'types')];
  await using bundle = await rolldown({
    ...COMMON,
    input: 'lib/index.ts',
    // The packages that an install is sure to have. Any other goes into the bundle.
    external: /^(aws-cdk-lib|constructs|zod)(\/|$)/,
    transform: { target: 'node20' },
  });
  await Promise.all([
    bundle.write({ file: join(dist, 'cdk.js') }),
    promisify(execFile)(process.execPath, tsc, { cwd: ROOT }),
  ]);
  return await inputsOf(bundle);
}

const PROGRAMS = {
  main: 'cli/main.ts',
  'emulator-thread': 'local/emulators/emulator-thread.ts',
  machine: 'runner/machine.ts',
  ...THREADS,
};

const BUILTIN = '\0builtin:';

/** A script has no `import` statements. This way, one of Node's own modules also loads only when it is needed. */
const builtinsOnDemand: Plugin = {
  name: 'builtins',
  resolveId: {
    filter: { id: /^node:|^[a-z_0-9/]+$/ },
    handler: (name, _importer, { kind }) =>
      isBuiltin(name) && kind !== 'require-call'
        ? { id: BUILTIN + name, moduleSideEffects: false }
        : undefined,
  },
  load: {
    filter: { id: /^\0builtin:/ },
    handler: (id) => `module.exports = require('${id.slice(BUILTIN.length)}');`,
  },
};

/** The command line and what it starts. Several commands may find the build stale, and build at once. */
export async function bundleCli(): Promise<Inputs> {
  const outdir = join(DIST, 'cli');
  const startedAt = Date.now();
  await mkdir(outdir, { recursive: true });
  const each = Object.entries(PROGRAMS).map(([name, input]) => bundleScript(input, join(outdir, name)));
  const inputs = (await Promise.all(each)).flat();
  // Last, since it calls the build current.
  await replaceFile(join(outdir, 'sources.json'), JSON.stringify(await sourcesOf(inputs, startedAt)));
  return inputs;
}

/** One script for bin/run-script.js. What it loads with `import()` is in there too, and runs on demand. */
async function bundleScript(input: string, name: string): Promise<Inputs> {
  await using bundle = await rolldown({
    ...COMMON,
    input,
    // The one package that stays outside, since it is native code.
    external: ['classic-level', ...COMMON.external],
    transform: {
      define: {
        'import.meta': 'importMeta',
        __dirname: 'importMeta.dirname',
        __filename: 'importMeta.filename',
      },
    },
    plugins: [...COMMON.plugins, builtinsOnDemand],
  });
  const { output } = await bundle.generate({ ...COMPACT, codeSplitting: false, polyfillRequire: false });
  const body = output[0].code.replace(/^export \{\};$/m, '');
  const script = `(async (importMeta, require) => { 'use strict';\n${body}\n})`;
  await replaceFile(`${name}.script.js`, `// ${hash('sha256', script)}\n${script}`);
  await replaceFile(
    `${name}.js`,
    `import { runScript } from '../../bin/run-script.js';\nawait runScript(import.meta);\n`,
  );
  return await inputsOf(bundle);
}

async function inputsOf(bundle: RolldownBuild): Promise<Inputs> {
  return (await bundle.watchFiles).map((path) => relative(ROOT, path));
}

const BUILD_SCRIPTS = ['bundle', 'bundle-pure', 'bundle-wasm', 'bundle-web'].map(
  (name) => `scripts/${name}.ts`,
);

/** What a build read, each with its modification time. By this the launcher knows a stale one. */
export async function sourcesOf(inputs: string[], startedAt: number): Promise<Record<string, number>> {
  const sources: Record<string, number> = {};
  for (const path of [...inputs, 'package-lock.json', ...BUILD_SCRIPTS]) {
    if (path.includes('node_modules/')) continue;
    const { mtimeMs } = await stat(join(ROOT, path));
    // A file that was saved during the build may have been read before that.
    sources[path] = mtimeMs < startedAt ? mtimeMs : 0;
  }
  return sources;
}

export async function replaceFile(path: string, contents: Uint8Array | string): Promise<void> {
  const draft = `${path}.${process.pid}`;
  await writeFile(draft, contents);
  await rename(draft, path);
}
