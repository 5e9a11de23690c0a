/** A user's machine in a temporary folder: a home, a repository, and the real `waggle` as a process. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { until } from '../support/until.ts';

export const ROOT = join(import.meta.dirname, '../..');
export const CI = '.github/workflows/ci.yml';

/** Makes the launcher take this Node for an old one, and so start the bundled one. */
export const OLD_NODE = [
  process.execPath,
  '--import',
  'data:text/javascript,Object.defineProperty(process.versions,"node",{value:"20.19.0"})',
  join(ROOT, 'bin/waggle.js'),
];

type Files = Record<string, string | Uint8Array>;

interface Launch {
  command?: string[];
  cwd?: string;
  env?: Record<string, string>;
}

export function workflow(jobs: string, on = 'push') {
  return `name: CI\non: ${on}\njobs:\n${jobs.replace(/^\n/, '')}\n`;
}

export const ECHO = workflow('  hello: { runs-on: ubuntu-latest, steps: [run: echo hello] }');

export function isAlive(pid: number) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' })
      .trim()
      .startsWith('Z');
  } catch {
    return false;
  }
}

/** With `files`, the repository has one commit of them on main. Without, it has none. */
export function sandbox(files?: Files) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'waggle-test-')));
  const [home, tmp, repo] = [join(base, 'home'), join(base, 'tmp'), join(base, 'my repo')];
  for (const folder of [home, tmp, repo]) mkdirSync(folder);
  onTestFinished(() => rmSync(base, { recursive: true, force: true, maxRetries: 5 }));
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    TMPDIR: tmp,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CEILING_DIRECTORIES: base,
    WAGGLE_ACTIONS_URL: join(base, 'host'),
  };

  function git(args: string, cwd = repo) {
    const identity = ['-c', 'user.name=Ada', '-c', 'user.email=ada@example.com'];
    return execFileSync('git', [...identity, ...args.split(' ')], {
      cwd,
      env,
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim();
  }

  function write(contents: Files, top = repo) {
    for (const [path, content] of Object.entries(contents)) {
      mkdirSync(dirname(join(top, path)), { recursive: true });
      writeFileSync(join(top, path), content);
    }
  }

  function commit(contents: Files, top = repo) {
    write(contents, top);
    git('add --all', top);
    git('commit --allow-empty -m change', top);
    return git('rev-parse HEAD', top);
  }

  function start(args: string[], launch: Launch = {}) {
    const [program = '', ...before] = launch.command ?? [process.execPath, join(ROOT, 'bin/waggle.js')];
    const child = spawn(program, [...before, ...args], {
      cwd: launch.cwd ?? repo,
      env: { ...env, ...launch.env },
    });
    const output = { stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
    const ended = once(child, 'close').then(([code]) => ({ code, ...output }));
    onTestFinished(async () => {
      child.kill('SIGKILL');
      await ended;
    });

    /** Waits until the process has printed the pattern, and returns the match. */
    async function printed(pattern: RegExp) {
      const text = await until(
        () => output.stdout + output.stderr,
        (all) => pattern.test(all) || child.stdout.closed,
      );
      const match = pattern.exec(text);
      if (!match) throw new Error(`it ended without printing ${pattern}:\n${text}`);
      return match;
    }
    return { child, output, ended, printed };
  }

  git('init --initial-branch=main');
  if (files) commit(files);
  const waggle = (args: string[], launch?: Launch) => start(args, launch).ended;
  return { base, home, tmp, repo, git, write, commit, start, waggle };
}
