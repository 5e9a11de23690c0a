import { StringDecoder } from 'node:string_decoder';
import type { Masker } from './mask.ts';

/** Beyond this, a line goes out in pieces, so that memory stays bounded. */
const LONGEST_LINE = 1024 * 1024;

export interface LineReader {
  /** Whole lines, not yet masked. */
  lines(lines: string[]): void;
  /** Part of an overlong line. It is only text: no command or matcher applies. */
  fragment(text: string): void;
}

/** Turns one stream's bytes into lines. As on GitHub, a lone carriage return ends a line too. */
export class LineSplitter {
  readonly #decoder = new StringDecoder('utf8');
  readonly #masker: Masker;
  readonly #reader: LineReader;
  readonly #longestLine: number;
  #pending = '';
  #afterReturn = false;
  #overlong = false;

  constructor(masker: Masker, reader: LineReader, longestLine = LONGEST_LINE) {
    this.#masker = masker;
    this.#reader = reader;
    this.#longestLine = longestLine;
  }

  write(bytes: Uint8Array): void {
    const text = this.#decoder.write(bytes);
    if (text === '') return;
    const lines = (this.#afterReturn && text.startsWith('\n') ? text.slice(1) : text).split(/\r\n|\r|\n/);
    this.#afterReturn = text.endsWith('\r');
    lines[0] = this.#pending + lines[0];
    this.#pending = lines.pop() ?? '';
    this.#emit(lines);

    if (this.#pending.length <= this.#longestLine) return;
    const { masked, rest } = this.#masker.release(this.#pending);
    if (masked === '') return;
    this.#reader.fragment(masked);
    this.#pending = rest;
    this.#overlong = true;
  }

  end(): void {
    const last = this.#pending + this.#decoder.end();
    this.#pending = '';
    if (last !== '') this.#emit([last]);
  }

  #emit(lines: string[]): void {
    if (this.#overlong && lines.length > 0) {
      this.#overlong = false;
      const tail = lines.shift();
      if (tail) this.#reader.fragment(this.#masker.mask(tail));
    }
    if (lines.length > 0) this.#reader.lines(lines);
  }
}
