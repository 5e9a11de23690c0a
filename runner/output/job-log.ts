import { AsyncLocalStorage } from 'node:async_hooks';
import type { LogEntry } from '../../protocol/ci/logs.ts';
import type { Annotation } from '../../protocol/ci/runner.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import type { Conclusion } from '../../protocol/core/names.ts';
import type { LogSink } from '../core/execution.ts';
import { clip } from '../core/failure.ts';
import { Masker } from './mask.ts';

/** GitHub's cap on one step's annotations of one level. */
const PER_STEP = 10;
const LABEL_CHARACTERS = 40;
/** Of a warning or an error that the runner words itself. */
const MESSAGE_CHARACTERS = 16_384;

interface LoggedStep {
  marks: Pick<LogEntry, 'step' | 'background'>;
  annotated: Record<Annotation['level'], number>;
}

/** The background step on whose behalf the running code acts. */
const acting = new AsyncLocalStorage<LoggedStep>();

/** The only way from a job to its log: whatever passes through here is masked. */
export class JobLog {
  readonly masker = new Masker();
  readonly debugging: boolean;
  readonly #sink: LogSink;
  readonly #annotations: Annotation[] = [];
  readonly #inBackground = new Set<LoggedStep>();
  /** How many background steps have had each label. */
  readonly #labels = new Map<string, number>();
  #begun = 0;
  #latest = loggedStep({ step: 0 });

  constructor(sink: LogSink, debugging: boolean) {
    this.#sink = sink;
    this.debugging = debugging;
  }

  get pressure(): Pick<LogSink, 'full' | 'room'> {
    return this.#sink;
  }

  begin(name: string, { inBackground = false } = {}): void {
    this.#latest = loggedStep({
      step: this.#begun++,
      ...(inBackground && { background: this.#label(name) }),
    });
    this.write(name, 'begin');
  }

  /** Steps without a name are often called the same. */
  #label(name: string): string {
    const label = clip(this.masker.mask(name), LABEL_CHARACTERS);
    const count = (this.#labels.get(label) ?? 0) + 1;
    this.#labels.set(label, count);
    return count > 1 ? `${label} #${count}` : label;
  }

  /** All that `work` logs, through whichever part of the runner, belongs to the step that has just begun. */
  inBackground<T>(work: () => Promise<T>): Promise<T> {
    const step = this.#latest;
    this.#inBackground.add(step);
    return acting.run(step, work).finally(() => this.#inBackground.delete(step));
  }

  /** What a background step started, such as the gateway, may outlive it. */
  get #step(): LoggedStep {
    const step = acting.getStore();
    return step && this.#inBackground.has(step) ? step : this.#latest;
  }

  end(conclusion: Conclusion): void {
    // Not masked: a secret such as "success" must not garble the log's structure.
    this.#sink.write({ ...this.#step.marks, at: Date.now(), kind: 'end', text: conclusion });
  }

  write(text: string, kind?: LogEntry['kind']): void {
    if (kind === 'debug' && !this.debugging) return;
    this.#write(text, kind && { kind });
  }

  /** Part of an overlong line. */
  fragment(text: string, unfinished: boolean): void {
    this.#write(text, unfinished ? { unfinished } : undefined);
  }

  #write(text: string, marks: Pick<LogEntry, 'kind' | 'unfinished'> | undefined): void {
    this.#sink.write({
      ...this.#step.marks,
      at: Date.now(),
      ...marks,
      text: this.masker.mask(text),
    });
  }

  /** Logs the annotation as `line`, and keeps it for the job's report while there is room. */
  annotate(annotation: Annotation, line = annotation.message): void {
    this.write(line, annotation.level);
    const roomInStep = ++this.#step.annotated[annotation.level] <= PER_STEP;
    if (roomInStep && this.#annotations.length < LIMITS.annotations) this.#annotations.push(annotation);
  }

  warn(message: string): void {
    this.annotate({ level: 'warning', message: this.safeMessage(message) });
  }

  error(message: string): void {
    this.annotate({ level: 'error', message: this.safeMessage(message) });
  }

  /** The runner's own messages quote parsers, tools and the system, any of which may have cut a secret. */
  safeMessage(message: string): string {
    return this.masker.maskPieces(clip(this.masker.mask(message), MESSAGE_CHARACTERS));
  }

  /** Masked only now, so that a mask added later in the job still applies. */
  annotations(): Annotation[] {
    const safe = (text: string): string => clip(this.masker.mask(text), LIMITS.annotationCharacters);
    return this.#annotations.map(({ message, title, file, ...place }) => ({
      ...place,
      message: safe(message),
      ...(title && { title: safe(title) }),
      ...(file && { file: safe(file) }),
    }));
  }
}

function loggedStep(marks: LoggedStep['marks']): LoggedStep {
  return { marks, annotated: { notice: 0, warning: 0, error: 0 } };
}
