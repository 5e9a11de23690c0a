import { StringDecoder } from 'node:string_decoder';
import { LIMITS } from '../../protocol/core/limits.ts';
import type { Masker } from './mask.ts';

/** Beyond this, a line goes out in pieces, so that memory stays bounded. */
const LONGEST_LINE = 1024 * 1024;

export interface LineReader {
  /** Whole lines, without the last line break, and not yet masked. */
  lines(text: string): void;
  /** Part of an overlong line. It is only text: no command or matcher applies. */
  fragment(text: string, unfinished: boolean): void;
  /** Whether the overlong line that begins so is to be left out. */
  refuses?(start: string): boolean;
}

/** Turns one stream's bytes into lines. As on GitHub, a lone carriage return ends a line too. */
export class LineSplitter {
  readonly #decoder = new StringDecoder('utf8');
  readonly #masker: Masker;
  readonly #reader: LineReader;
  readonly #longestLine: number;
  #pending = '';
  #afterReturn = false;
  #overlong: 'shown' | 'refused' | undefined;

  constructor(masker: Masker, reader: LineReader, longestLine = LONGEST_LINE) {
    this.#masker = masker;
    this.#reader = reader;
    this.#longestLine = longestLine;
  }

  write(bytes: Uint8Array): void {
    const text = this.#decoder.write(bytes);
    if (text === '') return;
    const fresh = this.#afterReturn && text.startsWith('\n') ? text.slice(1) : text;
    const lines = fresh.includes('\r') ? fresh.replace(/\r\n?/g, '\n') : fresh;
    this.#afterReturn = text.endsWith('\r');
    const end = lines.lastIndexOf('\n');
    if (end >= 0) this.#emit(this.#pending + lines.slice(0, end));
    this.#pending = end >= 0 ? lines.slice(end + 1) : this.#pending + lines;

    if (this.#pending.length <= this.#longestLine) return;
    const { masked, rest } = this.#masker.release(this.#pending);
    if (masked === '') return;
    this.#overlong ??= this.#reader.refuses?.(this.#pending) ? 'refused' : 'shown';
    if (this.#overlong === 'shown') this.#reader.fragment(masked, true);
    this.#pending = rest;
  }

  end(): void {
    const last = this.#pending + this.#decoder.end();
    this.#pending = '';
    if (last !== '' || this.#overlong) this.#emit(last);
  }

  /** In place of `end`, for a process that was stopped. Its last line may break off inside a secret. */
  breakOff(): void {
    const last = this.#masker.mask(this.#pending);
    const tail = Math.max(0, last.length - LIMITS.secretBytes);
    this.#pending = last.slice(0, tail) + (last && this.#masker.maskPieces(last.slice(tail)));
    this.end();
  }

  #emit(lines: string): void {
    let start = 0;
    if (this.#overlong) {
      const [tail = ''] = lines.split('\n', 1);
      if (this.#overlong === 'shown') this.#reader.fragment(this.#masker.mask(tail), false);
      this.#overlong = undefined;
      start = tail.length + 1;
    }
    if (start <= lines.length) this.#reader.lines(lines.slice(start));
  }
}
