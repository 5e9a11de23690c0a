// Runs one of the build's scripts with a cache of its compiled code. Node's own compile cache is taken before a
// module has run, so it lacks the functions that V8 compiles on their first call, which are nearly all.
import { accessSync, constants, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { cachedDataVersionTag } from 'node:v8';
import { Script } from 'node:vm';

/** A process that lasts has its cache taken by then, before V8 drops the code that only its start needed. */
const WARM_MS = 20_000;
const BAD_INPUT = 2;
/** How much code a cache was taken with. A run that starts a cell, known by its thread, uses far more than one on a server. */
const COVER = { none: 0, command: 1, cell: 2 };

/** `meta` is that of `NAME.js`, beside which `NAME.script.js` lies. */
export async function runScript(meta) {
  const filename = meta.filename.replace(/\.js$/, '.script.js');
  const source = readFileSync(filename, 'utf8');
  // The first line is the script's hash. V8 itself would take the cache of any source of the same length.
  const stamp = Buffer.from(`${source.slice(0, source.indexOf('\n'))} ${cachedDataVersionTag()}\n`);
  const file = attempt(() => join(cacheFolder(meta.dirname), cacheName(meta)));
  const kept = attempt(() => readFileSync(file));
  const fits = kept?.subarray(0, stamp.length).equals(stamp);
  const script = new Script(source, {
    filename,
    cachedData: fits ? kept.subarray(stamp.length + 1) : undefined,
  });

  const keptCover = fits && !script.cachedDataRejected ? kept[stamp.length] : COVER.none;
  if (file && keptCover < COVER.cell) {
    const tag = cachedDataVersionTag();
    let cover = COVER.command;
    process.once('worker', () => {
      cover = COVER.cell;
    });
    const keep = (code) => {
      process.off('exit', keep);
      // A refused command has run little, and after a change of V8's flags no new process would accept the cache.
      if (cover <= keptCover || code === BAD_INPUT || cachedDataVersionTag() !== tag) return;
      attempt(() => replace(file, Buffer.concat([stamp, Buffer.of(cover), script.createCachedData()])));
    };
    process.on('exit', keep);
    setTimeout(keep, WARM_MS).unref();
  }
  await script.runInThisContext()(meta, createRequire(meta.url));
}

/** The commands that read workflows run far more code than the others, so each has a cache of its own. */
function cacheName({ filename }) {
  const [command, ...rest] = process.argv.slice(2);
  const program = basename(filename, '.js');
  if (program !== 'main') return program;
  const helps = rest.includes('--help') || rest.includes('-h');
  return !helps && ['run', 'runner', 'check', 'plan'].includes(command) ? command : program;
}

/** In the package, or where that is read-only, in the user's own cache. */
function cacheFolder(scripts) {
  try {
    accessSync(scripts, constants.W_OK);
    return join(scripts, '../code-cache');
  } catch {
    return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'waggle/code-cache');
  }
}

function replace(file, contents) {
  mkdirSync(dirname(file), { recursive: true });
  const draft = `${file}.${process.pid}`;
  // V8 does not check a cache for damage, so a power cut must not leave half of one.
  writeFileSync(draft, contents, { flush: true });
  renameSync(draft, file);
}

/** Without a cache, the script only starts more slowly. */
function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}
