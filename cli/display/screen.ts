const CSI = '\u001b[';

export interface Output extends NodeJS.WritableStream {
  isTTY?: boolean;
  rows?: number;
}

/** Lines that scroll, and on a terminal a footer that stays below them. A pipe gets the lines alone. */
export class Screen {
  readonly stream: Output;
  readonly isLive: boolean;
  #footer: string[] = [];
  #held: string[][] | undefined;

  constructor(stream: Output) {
    this.stream = stream;
    this.isLive = Boolean(stream.isTTY) && process.env.TERM !== 'dumb';
  }

  /** Half the terminal: what has scrolled off its top cannot be erased. */
  get footerRows(): number {
    return Math.max(2, Math.floor((this.stream.rows || 24) / 2));
  }

  print(lines: string[]): void {
    if (this.#held) this.#held.push(lines);
    else if (lines.length > 0) this.#draw(lines, this.#footer);
  }

  /** Leaves the terminal to another program. What is printed meanwhile follows afterwards. */
  hold(): Disposable {
    this.setFooter([]);
    const held: string[][] = [];
    this.#held = held;
    return {
      [Symbol.dispose]: () => {
        this.#held = undefined;
        for (const lines of held) this.print(lines);
      },
    };
  }

  setFooter(footer: string[]): void {
    if (this.isLive && !this.#held && footer.join('\n') !== this.#footer.join('\n')) this.#draw([], footer);
  }

  #draw(lines: string[], footer: string[]): void {
    const text = (rows: string[]) => rows.map((row) => `${row}\n`).join('');
    // The return also takes back the ^C that the terminal echoes.
    const erase = this.#footer.length > 0 ? `\r${CSI}${this.#footer.length}A${CSI}J` : '';
    // With wrapping off, a row of the footer is one line however wide its characters are.
    const below = footer.length > 0 ? `${CSI}?7l${text(footer)}${CSI}?7h` : '';
    this.#footer = footer;
    this.stream.write(erase + text(lines) + below);
  }
}
