import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Outcome, Report } from '../../protocol/ci/runner.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { executeJob } from '../../runner/steps/execute.ts';
import { githubContext } from '../../workflow/plan/github-context.ts';
import { scratch } from '../support/scratch.ts';
import { seeded } from '../support/seeded.ts';

export const CORE = import.meta.resolve('@actions/core');
const DELAYS = { interruptMs: 100, terminateMs: 100, outputMs: 50 };

export function writeFiles(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
    if (text.startsWith('#!')) chmodSync(join(folder, name), 0o755);
  }
}

export function repository(folder, files) {
  mkdirSync(folder, { recursive: true });
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  const identity = ['-c', 'user.name=Ada', '-c', 'user.email=ada@example.invalid'];
  const raw = (args, input) => execFileSync('git', [...identity, ...args], { cwd: folder, env, input });
  const git = (...args) => raw(args).toString().trim();
  function commit(changes) {
    writeFiles(folder, changes);
    git('add', '.');
    git('commit', '--quiet', '--message', 'Change');
    return git('rev-parse', 'HEAD');
  }
  /** With `shallow`, only the last commit. */
  function snapshot({ shallow = false, tags = [] } = {}) {
    const sha = git('rev-parse', 'HEAD');
    const refs = Object.fromEntries(tags.map((tag) => [`refs/tags/${tag}`, git('rev-parse', tag)]));
    const wanted = [...(shallow ? [`--shallow ${sha}`] : []), sha, ...Object.values(refs)];
    const pack = raw(['pack-objects', '--quiet', '--revs', '--stdout'], `${wanted.join('\n')}\n`);
    return { sha, refs, shallow: shallow ? [sha] : [], pack };
  }
  git('init', '--quiet', '--initial-branch=main');
  return { git, commit, snapshot, first: commit(files) };
}

export const stepsOf = (steps, job = {}, workflow = {}) =>
  JSON.stringify(
    { on: 'push', ...workflow, jobs: { build: { 'runs-on': 'ubuntu-latest', ...job, steps } } },
    null,
    2,
  );

export function frameOf(source, { file = '.github/workflows/ci.yml', key = 'build', ...options } = {}) {
  const github = githubContext({
    repository: 'acme/app',
    event: 'push',
    payload: options.payload ?? { forced: false },
    ref: options.ref ?? 'refs/heads/main',
    sha: options.snapshot?.sha ?? 'a'.repeat(40),
    actor: 'ada',
    workflow: { file },
    runId: '7',
    runNumber: 3,
    runAttempt: 1,
  });
  const contexts = {
    github,
    needs: {},
    vars: {},
    inputs: {},
    strategy: {},
    matrix: null,
    ...options.contexts,
  };
  return { file, source, key, contexts };
}

export function assignmentOf(source, options = {}) {
  return {
    job: '0123456789abcdef-0-0',
    run: '0123456789abcdef',
    name: 'build',
    attempt: 1,
    pace: { leaseMs: 60_000, heartbeatMs: 20_000, flushMs: 20_000 },
    exclusive: false,
    fromGitHub: false,
    timeoutMinutes: 360,
    frame: frameOf(source, options),
    callers: [],
    permissions: {},
    jobToken: 'job-token-0123456789',
    actionsToken: 'actions-token-0123456789',
    secrets: {},
    environmentSecrets: {},
    ...options.assignment,
  };
}

/** Remote actions come from a folder, so that no test can reach a real host. */
export function hostIn(folder, { env, delays } = {}) {
  return {
    url: 'http://127.0.0.1:1',
    name: 'test-runner',
    workDir: join(folder, 'work'),
    stateDir: join(folder, 'state'),
    env: {
      PATH: process.env.PATH,
      HOME: folder,
      TEST_FOLDER: folder,
      WAGGLE_PASS_ENV: 'TEST_FOLDER',
      WAGGLE_ACTIONS_URL: `file://${folder}/remote`,
      ...env,
    },
    delays: { ...DELAYS, ...delays },
  };
}

/**
 * Runs steps on the real executor. `when` maps a line of output to what happens once it is printed.
 * `printed` is what the steps themselves wrote, without the runner's headers.
 */
export async function run(steps, options = {}) {
  const { folder = scratch(), snapshot, when = {} } = options;
  const [cancel, kill] = [new AbortController(), new AbortController()];
  const controls = { cancel: () => cancel.abort('cancelled by ada'), kill: () => kill.abort('revoked') };
  const entries = [];
  const host = { ...hostIn(folder, options), ...options.host };
  const result = await executeJob({
    assignment: assignmentOf(stepsOf(steps, options.job, options.workflow), options),
    host,
    cancel: cancel.signal,
    kill: kill.signal,
    log: {
      full: false,
      room: async () => {},
      write(entry) {
        entries.push(entry);
        if (entry.kind) return;
        for (const line of entry.text.split('\n'))
          if (Object.hasOwn(when, line)) setImmediate(when[line], controls);
      },
    },
    githubToken: options.githubToken,
    async snapshot() {
      if (!snapshot) throw new ApiError('not-found', 'no snapshot');
      return { ...snapshot, bytes: [snapshot.pack.subarray(0, 20), snapshot.pack.subarray(20)] };
    },
  });

  const titles = entries.filter(({ kind }) => kind === 'begin').map(({ text }) => text);
  const ends = entries.filter(({ kind }) => kind === 'end').map(({ text }) => text);
  let inHeader = false;
  const printed = entries.flatMap(({ step, kind, text }) => {
    if (kind === 'group' || kind === 'endgroup') inHeader = kind === 'group' && text.startsWith('Run ');
    return kind || inHeader || step === 0 || step === titles.length - 1 ? [] : text.split('\n');
  });
  return {
    ...Outcome.parse(result.outcome),
    ...Report.parse(result.report),
    host,
    entries,
    printed,
    titles: titles.slice(1, -1),
    conclusions: ends.slice(1, -1),
    everything: JSON.stringify([entries, result]),
  };
}

/** A process that was killed but not yet reaped counts as dead. */
export function isAlive(pid) {
  try {
    if (process.platform === 'linux') return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    return process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}

/** A small seeded generator, so that a failure replays. */
export function random(seed) {
  const below = seeded(seed);
  const pick = (items) => items[below(items.length)];
  const text = (parts, most) => Array.from({ length: below(most + 1) }, () => pick(parts)).join('');
  return { below, pick, text };
}
