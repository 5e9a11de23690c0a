/**
 * `waggle run` against gitlab-ci-local and bare bash, on one `echo` job and on twenty: whole processes
 * with their defaults, on one Node. The peer is installed into a temporary folder, and needs rsync.
 */
import { mkdir, mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { exec, inTurn } from './core/processes.ts';
import { type Figures, percentile, range, type Scenario } from './core/scenario.ts';

const PEER = 'gitlab-ci-local@4.75.1';
const WAGGLE = join(import.meta.dirname, '../../bin/waggle.js');
const TURNS = 9;

export const scenario: Scenario = {
  targets: { oneJobOverPeer: { atMost: 1.5 }, twentyJobsOverPeer: { atMost: 2.5 } },
  async run() {
    await using scratch = await mkdtempDisposable(join(tmpdir(), 'waggle-bench-'));
    await exec('npm', ['install', '--prefix', scratch.path, '--no-audit', '--no-fund', PEER]);
    return { ...(await race(scratch.path, 'oneJob', 1)), ...(await race(scratch.path, 'twentyJobs', 20)) };
  },
};

async function race(scratch: string, name: string, jobs: number): Promise<Figures> {
  const cwd = join(scratch, name);
  const keys = range(jobs).map((n) => `job${n}`);
  await createRepository(cwd, keys);

  const env = { PATH: process.env.PATH, HOME: scratch };
  const timed = (command: string, args: string[]) => async () => {
    const startedAt = performance.now();
    const { stdout } = await exec(command, args, { cwd, env });
    const ms = performance.now() - startedAt;
    const silent = keys.find((key) => !stdout.includes(`said ${key}.`));
    if (silent) throw new Error(`${command} ${args.join(' ')} did not run ${silent}:\n${stdout}`);
    return ms;
  };
  const samples = await inTurn(
    {
      waggle: timed(process.execPath, [WAGGLE, 'run']),
      peer: timed(process.execPath, [join(scratch, 'node_modules/.bin/gitlab-ci-local')]),
      bash: timed('bash', ['-c', keys.map((key) => `bash -c '${scriptOf(key)}'`).join('\n')]),
    },
    TURNS,
  );
  const median = (contestant: string) => percentile(samples.get(contestant) ?? [], 50);
  const [waggle, peer, bash] = [median('waggle'), median('peer'), median('bash')];
  return {
    [`${name}OverPeer`]: waggle / peer,
    [`${name}Ms`]: waggle,
    [`${name}PeerMs`]: peer,
    [`${name}BashMs`]: bash,
  };
}

/** What it prints is not in its own text, which both tools show too. */
function scriptOf(key: string): string {
  return `echo said "${key}".`;
}

async function createRepository(cwd: string, keys: string[]): Promise<void> {
  const each = (job: (script: string) => object) =>
    Object.fromEntries(keys.map((key) => [key, job(scriptOf(key))]));
  const jobs = each((run) => ({ 'runs-on': 'ubuntu-latest', steps: [{ run }] }));
  await mkdir(join(cwd, '.github/workflows'), { recursive: true });
  await writeFile(join(cwd, '.github/workflows/ci.yml'), stringify({ on: 'push', jobs }));
  await writeFile(join(cwd, '.gitlab-ci.yml'), stringify(each((script) => ({ script }))));

  const git = (...args: string[]) =>
    exec('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', ...args], { cwd });
  await git('init', '--initial-branch=main');
  await git('remote', 'add', 'origin', 'https://example.com/bench/app.git');
  await git('add', '.');
  await git('commit', '--message=Add the jobs');
}
