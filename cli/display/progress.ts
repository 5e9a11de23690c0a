/** How `waggle run` shows its runs: prefixed log lines, a live list of the open jobs, and a summary. */
import type { LogEntry } from '../../protocol/ci/logs.ts';
import type { JobView, RunView } from '../../protocol/ci/runs.ts';
import type { Conclusion } from '../../protocol/core/names.ts';
import { logLines } from './log-lines.ts';
import { annotationLines, type Noted, summaryLines } from './notes.ts';
import { type Output, Screen } from './screen.ts';
import { count, duration, oneLine, painter, type Style, safeLines } from './text.ts';

const MARKS: Record<Conclusion, { mark: string; style: Style }> = {
  success: { mark: '✓', style: 'green' },
  failure: { mark: '✗', style: 'red' },
  cancelled: { mark: '⊘', style: 'yellow' },
  skipped: { mark: '–', style: 'dim' },
};

const PREFIX_STYLES: Style[] = ['cyan', 'magenta', 'blue', 'yellow', 'green'];
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

interface ProgressOptions {
  /** Several workflows run, and their jobs may have the same names. */
  nameWorkflows: boolean;
  /** The cell outlives the command, so `waggle why`, `logs` and `rerun` can use them. */
  showIds: boolean;
}

export class Progress implements Disposable {
  readonly #screen: Screen;
  readonly #paint: ReturnType<typeof painter>;
  readonly #options: ProgressOptions;
  readonly #runs = new Map<string, RunView>();
  /** By job id: the step that it is in, or why it waits. */
  readonly #doing = new Map<string, string>();
  readonly #styles = new Map<string, Style>();

  constructor(stream: Output, options: ProgressOptions) {
    this.#screen = new Screen(stream);
    this.#paint = painter(stream);
    this.#options = options;
  }

  /** Unlike a note, it is not dimmed. */
  announce(text: string): void {
    this.#screen.print(safeLines(text));
  }

  note(text: string): void {
    this.#screen.print(safeLines(text).map((line) => this.#paint('dim', line)));
  }

  update(run: RunView): void {
    if (!this.#runs.has(run.id))
      this.#screen.print([
        `${this.#title(run)} ${this.#paint('dim', `(${oneLine(run.file)})`)}${this.#id(run)}`,
      ]);
    this.#runs.set(run.id, run);
    if (this.#screen.isLive) this.#screen.setFooter(this.#footer());
  }

  log(run: RunView, job: JobView, entries: LogEntry[]): void {
    const step = entries.findLast(({ kind }) => kind === 'begin');
    if (step) this.#doing.set(job.id, step.text);
    this.#about(run, job, logLines(entries, this.#screen.stream));
  }

  /** Something about the job that is not in its log. */
  remark(run: RunView, job: JobView, text: string): void {
    this.#doing.set(job.id, text);
    this.#about(run, job, [this.#paint('yellow', oneLine(text)) + this.#id(job)]);
  }

  ended(run: RunView, job: JobView): void {
    const { mark, style } = MARKS[job.conclusion ?? 'cancelled'];
    const time = elapsed(job);
    this.#about(run, job, [
      `${this.#paint(style, `${mark} ${job.conclusion}`)}${time && ` in ${time}`}${reason(job)}`,
    ]);
  }

  /** Takes the live list away. */
  close(): void {
    this.#screen.setFooter([]);
  }

  [Symbol.dispose](): void {
    this.close();
  }

  hold(): Disposable {
    return this.#screen.hold();
  }

  /** Step summaries, and then annotations. `top` is that of the working tree that their files are in. */
  showNotes(runs: { workflow: string; jobs: Noted[] }[], top: string): void {
    const { stream } = this.#screen;
    const jobs = runs.flatMap((run) => run.jobs.map((job) => ({ ...job, name: this.#name(run, job) })));
    this.#screen.print([...summaryLines(jobs, stream), ...annotationLines(jobs, top, stream)]);
  }

  summarize(runs: RunView[]): void {
    this.close();
    for (const run of runs) {
      const width = run.jobs.reduce(
        (widest, { name }) => Math.max(widest, Math.min(oneLine(name).length, 60)),
        0,
      );
      const rows = run.jobs.map((job) => {
        const { mark, style } = MARKS[job.conclusion ?? 'cancelled'];
        const why = job.reason ? `  ${this.#paint('dim', oneLine(job.reason))}` : '';
        const columns = `${oneLine(job.name).padEnd(width)}  ${elapsed(job).padStart(7)}`;
        return `  ${this.#paint(style, mark)} ${columns}${this.#id(job)}${why}`.trimEnd();
      });
      const conclusion = run.conclusion ?? 'cancelled';
      const time = duration((run.endedAt ?? Date.now()) - run.createdAt);
      const result = `${this.#paint(MARKS[conclusion].style, conclusion)} in ${time}`;
      this.#screen.print(['', `${this.#title(run)}: ${result}${reason(run)}${this.#id(run)}`, ...rows]);
    }
  }

  #footer(): string[] {
    const jobs = [...this.#runs.values()].flatMap((run) => run.jobs.map((job) => ({ run, job })));
    const busy = jobs.filter(({ job }) => job.state === 'running' || job.state === 'cancelling');
    const idle = jobs.filter(({ job }) => job.state === 'waiting' || job.state === 'queued');
    const frame = SPINNER.charAt(Math.floor(Date.now() / 100) % SPINNER.length);
    const rows = [...busy, ...idle].slice(0, this.#screen.footerRows - 2).map(({ run, job }, index) => {
      const state = index < busy.length ? elapsed(job) : job.state;
      const detail = this.#paint('dim', `${state}  ${oneLine(this.#doing.get(job.id) ?? '')}`);
      return `${index < busy.length ? this.#paint('cyan', frame) : '·'} ${this.#name(run, job)}  ${detail}`;
    });
    if (jobs.length === 0) return [];
    const ended = jobs.length - busy.length - idle.length;
    return [
      '',
      ...rows,
      this.#paint('dim', `${ended} of ${count(jobs.length, 'job')} ended, ${busy.length} running`),
    ];
  }

  #about(run: RunView, job: JobView, lines: string[]): void {
    const style =
      this.#styles.get(job.id) ?? PREFIX_STYLES[this.#styles.size % PREFIX_STYLES.length] ?? 'cyan';
    this.#styles.set(job.id, style);
    const prefix = this.#paint(style, `[${this.#name(run, job)}]`);
    this.#screen.print(lines.map((line) => `${prefix} ${line}`));
  }

  #name(run: { workflow: string }, job: { name: string }): string {
    return oneLine(this.#options.nameWorkflows ? `${run.workflow} / ${job.name}` : job.name);
  }

  #title({ workflow, title }: RunView): string {
    return this.#paint('bold', oneLine(title ? `${workflow}: ${title}` : workflow));
  }

  #id({ id }: { id: string }): string {
    return this.#options.showIds ? `  ${this.#paint('dim', id)}` : '';
  }
}

function elapsed({ startedAt, endedAt = Date.now() }: JobView): string {
  return startedAt === undefined ? '' : duration(endedAt - startedAt);
}

function reason(ended: { reason?: string }): string {
  return ended.reason ? `: ${oneLine(ended.reason)}` : '';
}
