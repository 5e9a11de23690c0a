/**
 * If the runner dies, kills the jobs' processes and sends the rest of their logs. The jobs of one runner process
 * share it, since each fork stalls them all. It is a shell, and starts Node only when it has a log to send.
 */
import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { proxySettings } from '../core/connection.ts';
import { pick } from '../core/inherited-env.ts';
import { type GuardedLog, sendJournals } from './send-journals.ts';

/** How every job's tracking id begins. */
export const TRACKING_PREFIX = `waggle_${randomUUID()}_`;

/**
 * Its input ends only if the runner dies. It then kills the groups that it was last told of and, where there is
 * a /proc, whatever has left them with `$1` in its environment, as `timeout` and daemons do. The logs go through
 * a pipe, since they hold tokens and arguments are public.
 */
const SCRIPT = `
  while read -r kind list; do
    if [ "$kind" = groups ]; then groups=$list; else logs=$list; fi
  done
  {
    kill -s KILL -- $groups
    for round in 1 2 3 4 5; do
      kill -s KILL $(grep -lsF "$1" /proc/[0-9]*/environ | cut -d/ -f3)
    done
  } 2>/dev/null
  [ "$logs" = '[]' ] || printf %s "$logs" | "$2" --no-warnings --eval "($3)()"`;

const groupsByJob = new Map<string, number[]>();
const logsByFolder = new Map<string, GuardedLog>();
let shell: ChildProcess | undefined;
/** The last line of each kind that the shell has had. */
let told: string[] = [];

export function guard(job: string, groups: number[]): void {
  groupsByJob.set(job, groups);
  report();
}

export function isGuarded(job: string): boolean {
  return groupsByJob.has(job);
}

export function release(job: string): void {
  groupsByJob.delete(job);
  report();
}

export function guardLog(log: GuardedLog): void {
  logsByFolder.set(log.folder, log);
  report();
}

export function releaseLog(folder: string): void {
  logsByFolder.delete(folder);
  report();
}

function report(): void {
  if (groupsByJob.size + logsByFolder.size === 0) {
    shell?.kill('SIGKILL');
    shell = undefined;
    return;
  }
  // A step can kill it. The jobs then lack this safety net until the next step starts or ends.
  if (!shell || shell.exitCode !== null || shell.signalCode !== null) [shell, told] = [start(), []];
  const groups = [...groupsByJob.values()].flat().map((id) => -id);
  const lines = [`logs ${JSON.stringify([...logsByFolder.values()])}\n`, `groups ${groups.join(' ')}\n`];
  shell.stdin?.write(lines.filter((line) => !told.includes(line)).join(''));
  told = lines;
}

function start(): ChildProcess {
  const args = ['-c', SCRIPT, 'watchdog', TRACKING_PREFIX, process.execPath, String(sendJournals)];
  const proxy = proxySettings(process.env);
  const child = spawn('/bin/sh', args, {
    cwd: '/',
    env: {
      PATH: '/usr/bin:/bin',
      ...pick(process.env, (name) =>
        /^(NODE_EXTRA_CA_CERTS|NODE_USE_SYSTEM_CA|SSL_CERT_(FILE|DIR))$/.test(name),
      ),
      ...(proxy && {
        NODE_USE_ENV_PROXY: '1',
        http_proxy: proxy.httpProxy,
        https_proxy: proxy.httpsProxy,
        no_proxy: proxy.noProxy,
      }),
    },
    // Whoever started the runner knows that the watchdog has finished when the runner's standard error closes.
    stdio: ['pipe', 'ignore', 'inherit'],
    detached: true,
  });
  child.on('error', () => {}).stdin?.on('error', () => {});
  return child;
}
