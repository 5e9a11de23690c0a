/** One attempt's log, with its steps and groups. Lines are counted from 0 here. It only ever grows. */
import type { LogLine } from '../../protocol/ci/log-lines.ts';
import { Conclusion } from '../../protocol/core/names.ts';

/** A step or a group: a heading, and the lines that fold under it. */
export interface Fold {
  kind: 'step' | 'group';
  head: number;
  /** Its last line so far. */
  last: number;
  endedAt?: number;
  conclusion?: Conclusion;
  hasError?: boolean;
}

/** Lines that follow each other in the log, and are shown or hidden together. */
export interface Stretch {
  from: number;
  to: number;
  /** The folds that hide it, outermost first. */
  under: Fold[];
}

/** A step's lines, or some that belong to no step. Those of a background step lie among other steps' lines. */
interface Section {
  step?: Fold;
  group?: Fold;
  stretches: Stretch[];
}

export class Log {
  readonly attempt: number;
  readonly lines: LogLine[] = [];
  /** By their heads, and in that order. */
  readonly folds = new Map<number, Fold>();
  /** In the order that they are shown. A line that only ends a step or a group is in none. */
  readonly sections: Section[] = [];
  readonly errors: number[] = [];
  characters = 0;
  /** In the order of their lines. */
  readonly #stretches: Stretch[] = [];
  #foreground: Section | undefined;
  /** Those that still run, by their step's number. */
  readonly #background = new Map<number, Section>();

  constructor(attempt: number) {
    this.attempt = attempt;
  }

  append(lines: LogLine[]): void {
    for (const line of lines) {
      this.characters += line.text.length;
      this.#note(line, this.lines.push(line) - 1);
    }
  }

  /** The step and the group that a line is in or heads, outermost first. */
  around(index: number): Fold[] {
    const stretch = this.#stretches[placeOf(this.#stretches, ({ from }) => from, index)];
    const headed = this.folds.get(index);
    return [...(stretch?.under ?? []), ...(headed ? [headed] : [])];
  }

  #note(line: LogLine, index: number): void {
    const { kind, text, at } = line;
    const section = kind === 'begin' ? this.#begin(line) : this.#sectionOf(line);
    if (kind === 'end') {
      if (section.step) section.step.conclusion = Conclusion.safeParse(text).data;
      close(section, at);
      if (section === this.#foreground) this.#foreground = undefined;
      else this.#background.delete(line.step);
      return;
    }
    // Groups do not nest, as on GitHub.
    if (kind === 'group' || kind === 'endgroup') closeGroup(section, at);
    if (kind === 'endgroup') return;

    this.#show(section, index);
    if (kind === 'begin') section.step = this.#open('step', index);
    if (kind === 'group') section.group = this.#open('group', index);
    if (kind !== 'error') return;
    const before = this.lines[index - 1];
    if (before?.kind !== 'error' || before.step !== line.step) this.errors.push(index);
    if (section.group) section.group.hasError = true;
  }

  #begin({ step, background, at }: LogLine): Section {
    if (this.#foreground) close(this.#foreground, at);
    const section = this.#newSection();
    this.#foreground = background === undefined ? section : undefined;
    if (background !== undefined) this.#background.set(step, section);
    return section;
  }

  #sectionOf({ step }: LogLine): Section {
    const running = this.#background.get(step);
    if (running) return running;
    this.#foreground ??= this.#newSection();
    return this.#foreground;
  }

  #newSection(): Section {
    const section = { stretches: [] };
    this.sections.push(section);
    return section;
  }

  #show({ step, group, stretches }: Section, index: number): void {
    if (step) step.last = index;
    if (group) group.last = index;
    const latest = stretches.at(-1);
    if (latest?.to === index && latest.under.at(-1) === (group ?? step)) {
      latest.to++;
      return;
    }
    const stretch = { from: index, to: index + 1, under: [step, group].filter((fold) => fold !== undefined) };
    stretches.push(stretch);
    this.#stretches.push(stretch);
  }

  #open(kind: Fold['kind'], head: number): Fold {
    const fold = { kind, head, last: head };
    this.folds.set(head, fold);
    return fold;
  }
}

function closeGroup(section: Section, at: number): void {
  if (section.group) section.group.endedAt = at;
  section.group = undefined;
}

function close(section: Section, at: number): void {
  closeGroup(section, at);
  if (section.step) section.step.endedAt = at;
}

/** The place of the last item whose key is at most `value`, or -1. */
export function placeOf<T>(sorted: readonly T[], keyOf: (item: T) => number, value: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    const item = sorted[middle];
    if (item !== undefined && keyOf(item) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
