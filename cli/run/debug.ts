/** `--debug`: gives the terminal to a shell at each step that fails, and then asks what is to become of the step. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { ReadStream } from 'node:tty';
import type { LogEntry } from '../../protocol/ci/logs.ts';
import { messageOf } from '../../protocol/core/errors.ts';
import { DAY_MS } from '../../protocol/core/time.ts';
import type { Breakpoint, Resumption } from '../../runner/job/debugging.ts';
import { BadInput } from '../core/bad-input.ts';
import type { Interrupts } from '../core/interrupts.ts';
import type { Progress } from '../display/progress.ts';
import { oneLine, painter } from '../display/text.ts';

const ANSWERS = ['retry', 'continue', 'fail', 'shell'] as const;
const QUESTION = '[r]etry the step, [c]ontinue with the next, let it [f]ail, or back to the [s]hell? ';

/** A log that has run into its limit never brings the line that says the job is paused. */
const LOG_WAIT_MS = 10_000;
/** A job whose `if` holds in a cancelled run is never told to cancel. */
const CANCEL_WAIT_MS = 10_000;
const PATIENCE_MS = 7 * DAY_MS;

export class Debugger {
  /**
   * A person may take any time, and their laptop may sleep meanwhile. The cell first checks a job's time-out when
   * its first lease ends, so with these only the runner does, which stops the clock during a pause.
   */
  readonly settings = { leaseMs: PATIENCE_MS, cancelGraceMs: PATIENCE_MS, queueTimeoutMs: PATIENCE_MS };
  readonly #interrupts: Interrupts;
  /** By job id: when the last entry that has been shown of its log was written. */
  readonly #shownUntil = new Map<string, number>();
  #progress: Progress | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(interrupts: Interrupts) {
    if (!process.stdin.isTTY || !process.stderr.isTTY)
      throw new BadInput(
        '--debug opens a shell, so its standard input and standard error must be a terminal',
      );
    this.#interrupts = interrupts;
  }

  attach(progress: Progress): void {
    this.#progress = progress;
  }

  shown(job: string, entries: LogEntry[]): void {
    const last = entries.at(-1);
    if (last) this.#shownUntil.set(job, last.at);
  }

  /** There is one terminal, so jobs that fail together take turns. The others run on, and their output waits. */
  async pause(breakpoint: Breakpoint): Promise<Resumption> {
    const { first: interrupt } = this.#interrupts;
    if (interrupt.aborted) return 'fail';
    const attended = this.#turn.then(() => this.#attend(breakpoint));
    this.#turn = attended.catch(() => {});
    const resumption = await attended;
    // Let go at once, the job would run its `failure()` steps and could fail the run before that is cancelled.
    if (interrupt.aborted) await untilCancelled(breakpoint);
    return resumption;
  }

  async #attend(breakpoint: Breakpoint): Promise<Resumption> {
    const { job, pausedAt, cancel, kill } = breakpoint;
    // A job that another's failure cancels keeps its shell, in which the user may be typing.
    const close = AbortSignal.any([this.#interrupts.first, kill]);
    const over = AbortSignal.any([close, cancel]);
    const deadline = performance.now() + LOG_WAIT_MS;
    while ((this.#shownUntil.get(job) ?? 0) < pausedAt && performance.now() < deadline && !over.aborted)
      await sleep(20);
    if (over.aborted) return 'fail';

    using _held = this.#progress?.hold();
    console.error(banner(breakpoint));
    for (;;) {
      await this.#openShell(breakpoint.shell, close);
      if (cancel.aborted) console.error('The job has been cancelled meanwhile.');
      const answer = over.aborted ? 'fail' : await ask(over);
      if (answer !== 'shell') return answer;
    }
  }

  /** Its output goes to standard error, which leaves standard output to `--json`. */
  async #openShell({ file, args, cwd, env }: Breakpoint['shell'], close: AbortSignal): Promise<void> {
    using _muted = this.#interrupts.ignoreCtrlC();
    try {
      const shell = spawn(file, args, { cwd, env, stdio: [0, 2, 2] });
      // An interactive shell ignores SIGTERM.
      const hangUp = () => shell.kill('SIGHUP');
      close.addEventListener('abort', hangUp);
      await once(shell, 'exit').finally(() => close.removeEventListener('abort', hangUp));
    } catch (error) {
      console.error(`The shell cannot be opened: ${oneLine(messageOf(error))}`);
    }
  }
}

async function untilCancelled({ cancel, kill }: Breakpoint): Promise<void> {
  await sleep(CANCEL_WAIT_MS, undefined, { signal: AbortSignal.any([cancel, kill]) }).catch(() => {});
}

function banner({ name, step, how, command, inContainer }: Breakpoint): string {
  const paint = painter(process.stderr);
  return [
    '',
    paint('bold', oneLine(`${name}: step "${step}" ${how}`)),
    `This shell${inContainer ? " is in the job's container, and" : ''} has the step's folder and environment.`,
    "The files are the job's copy, so changes here do not reach your working tree.",
    ...(command ? [`The step ran: ${oneLine(command)}`] : []),
    'Type "exit" to retry the step or go on.',
  ].join('\n');
}

/** The terminal itself edits the line, so Ctrl-C cancels the run as it does at any other time. */
async function ask(signal: AbortSignal): Promise<Resumption | 'shell'> {
  // Not `process.stdin`, which one Ctrl-D would end for all later questions.
  const input = new ReadStream(openSync('/dev/stdin', 'r'));
  using cleanup = new DisposableStack();
  cleanup.defer(() => input.destroy());
  const lines = createInterface({ input, terminal: false, signal });
  cleanup.defer(() => lines.close());
  process.stderr.write(QUESTION);
  for await (const line of lines) {
    const typed = line.trim().toLowerCase();
    const answer = typed && ANSWERS.find((word) => word.startsWith(typed));
    if (answer) return answer;
    process.stderr.write(QUESTION);
  }
  process.stderr.write('\n');
  return 'fail';
}
