import { escaped, formsOf, valuesOf } from './secret-forms.ts';
import { type Span, StringSet } from './string-set.ts';

/** The shortest piece of a secret that is recognised by itself. Shorter ones turn up in innocent text. */
const SHORTEST_PIECE = 8;

/**
 * Replaces secrets with `***`, as they are and as programs commonly encode them.
 *
 * A secret that has been cut or decoded is no longer recognised. So code that takes text apart either shows it
 * through `slicer`, or names the results to `partsOf`. Messages, which may quote anything, go through `maskPieces`.
 */
export class Masker {
  readonly #secrets = new Set<string>();
  readonly #secretForms = new StringSet();
  /** The forms of the secrets, and those of their parts. */
  readonly #hidden = new StringSet();
  readonly #public: string[] = [];

  add(secret: string): void {
    if (this.#secrets.has(secret)) return;
    this.#secrets.add(secret);
    for (const value of valuesOf(secret)) {
      for (const form of formsOf(value)) {
        this.#secretForms.add(form);
        this.#hidden.add(form);
      }
    }
  }

  /**
   * For a text that is being parsed into values. The function returned masks a value from then on, if it came
   * out of a secret. It is absent where the text holds none.
   */
  partsOf(text: string): ((value: string) => void) | undefined {
    const found = merged(this.#hidden.find(text)).map(({ start, end }) => text.slice(start, end));
    if (found.length === 0) return undefined;
    const secrets = found.join('\n');
    return (part) => {
      if (part.length > secrets.length) return;
      for (const value of valuesOf(part)) {
        if (value.length < SHORTEST_PIECE) continue;
        if (![value, ...escaped(value)].some((form) => secrets.includes(form))) continue;
        for (const form of formsOf(value)) this.#hidden.add(form);
      }
    };
  }

  mask(text: string): string {
    return cover(text, this.#hidden.find(text));
  }

  /** Gives slices of a text. Each hides its share of a secret, however little of that it holds. */
  slicer(text: string): (start: number, end: number) => string {
    const spans = merged(this.#hidden.find(text));
    return (from, to) =>
      cover(
        text.slice(from, to),
        spans
          .filter(({ start, end }) => start < to && end > from)
          .map(({ start, end }) => ({ start: Math.max(0, start - from), end: end - from })),
      );
  }

  /** Text that every reader of the log knows, such as the workflow's. `maskPieces` leaves its words alone. */
  addPublic(text: string): void {
    this.#public.push(text);
  }

  /** Hides every run of 8 characters that is in a secret. It reads all the secrets, so it is for short texts. */
  maskPieces(text: string): string {
    const isPublic = new Uint8Array(text.length);
    for (const { start, end } of sharedRuns(text, this.#public)) isPublic.fill(1, start, end);
    // A run that only overlaps public text counts too: `ttps://a` is in many secrets, and in many messages.
    const pieces = sharedRuns(text, this.#secrets).filter(
      ({ start, end }) => !isPublic.subarray(start, end).includes(1),
    );
    return cover(text, pieces).toWellFormed();
  }

  /** Whether it holds a secret, or a line of one. A part that a workflow has taken out is its own to pass on. */
  finds(text: string): boolean {
    return this.#secretForms.find(text).length > 0;
  }

  /** For text that will go on: masks what is safe to let go, and returns the rest, in which a secret may begin. */
  release(text: string): { masked: string; rest: string } {
    const spans = this.#hidden.find(text);
    const limit = Math.max(0, text.length - this.#hidden.longest);
    const straddling = spans.find(({ start, end }) => start < limit && end > limit);
    let cut = straddling?.start ?? limit;
    if ((text.codePointAt(cut - 1) ?? 0) > 0xffff) cut--;
    const before = spans.filter(({ start }) => start < cut);
    return { masked: cover(text.slice(0, cut), before), rest: text.slice(cut) };
  }
}

/** The runs of 8 characters in `text` that are also in one of `others`. */
function sharedRuns(text: string, others: Iterable<string>): Span[] {
  const runs = new StringSet();
  for (let at = 0; at + SHORTEST_PIECE <= text.length; at++) runs.add(text.slice(at, at + SHORTEST_PIECE));
  const shared = new StringSet();
  for (const other of others)
    for (const { start, end } of runs.find(other)) shared.add(other.slice(start, end));
  return shared.find(text);
}

/** Spans that overlap or touch become one, so that one secret cannot hide the start of another. */
function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const { start, end } of spans) {
    const last = result.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else result.push({ start, end });
  }
  return result;
}

function cover(text: string, spans: Span[]): string {
  let result = '';
  let covered = 0;
  for (const { start, end } of merged(spans)) {
    result += `${text.slice(covered, start)}***`;
    covered = end;
  }
  return result + text.slice(covered);
}
