// Failures whose cause is a difference between this machine and GitHub's, and whose own message does not say so.
import type { LineReader } from './lines.ts';

const HINTS: [RegExp, string][] = [
  [
    /\[Y\/n\] Abort\.$/m,
    "apt asked for a confirmation. GitHub's machines are set to assume yes, and this one is not. Add -y",
  ],
  [
    /^sudo: (a (password|terminal) is required|no tty present|interactive authentication is required)/im,
    'sudo asked for a password, which it does not on GitHub\'s machines. Give the job a "container", or the runner\'s user sudo without one',
  ],
  [
    /\b(sudo|apt-get|apt): (command )?not found$/m,
    'this machine lacks the sudo or apt that GitHub\'s Ubuntu has. A job with a "container" can have apt, and needs no sudo',
  ],
];

/** A cause is among the last things that a step prints. */
const TAIL = 400;

/** Passes a step's output on, and remembers how it ended. */
export class HintReader implements LineReader {
  readonly #next: LineReader;
  #tail = '';

  constructor(next: LineReader) {
    this.#next = next;
  }

  lines(text: string): void {
    this.#tail = `${this.#tail}\n${text.slice(-TAIL)}`.slice(-TAIL);
    this.#next.lines(text);
  }

  fragment(text: string, unfinished: boolean): void {
    this.#next.fragment(text, unfinished);
  }

  refuses(start: string): boolean {
    return this.#next.refuses?.(start) ?? false;
  }

  /** `ending` is how the step failed, such as `exited with code 1`. */
  explain(ending: string): string {
    const hint = HINTS.find(([pattern]) => pattern.test(this.#tail))?.[1];
    return hint ? `${ending}: ${hint}` : ending;
  }
}
