/** Makes a document of a blob, and reads one back. Only worker threads load this. */
import { constants, zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import { once } from 'es-toolkit';
import type { Document } from '../engine.ts';
import { type Definition, symbolsOf } from '../symbols/symbols.ts';
import { partsOf } from './document-id.ts';
import { termsOf } from './terms.ts';

export interface Source {
  text: string;
  /** Most candidates do not match, and so never need them. */
  symbols(): Definition[];
}

const ZSTD = { params: { [constants.ZSTD_c_compressionLevel]: 6, [constants.ZSTD_c_checksumFlag]: 1 } };
const HEADER_BYTES = 8;
const BYTE_ORDER_MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** Nothing for a binary file. Bytes that are not valid become U+FFFD, and the rest of their file is still found. */
function textOf(bytes: Uint8Array): string | undefined {
  const encoding = BYTE_ORDER_MARKS[Buffer.from(bytes.subarray(0, 2)).toString('hex')];
  const text = new TextDecoder(encoding).decode(bytes);
  return text.includes('\0') ? undefined : text;
}

/** A file that is left out gets an empty document, so that it is not read again. One that is too large has no `bytes`. */
async function makeDocument(id: string, bytes: Uint8Array | undefined): Promise<Document> {
  const text = bytes && textOf(bytes);
  if (text === undefined) return { id, terms: '', content: new Uint8Array() };
  const symbols = await symbolsOf(partsOf(id).language, text);
  const names = symbols.map(({ name }) => name);
  return { id, terms: termsOf(text, names).join(' '), content: contentOf(text, symbols) };
}

/** The definitions are seldom needed, so they are compressed apart. The text, which has their names, is their dictionary. */
function contentOf(text: string, symbols: Definition[]): Uint8Array {
  const plain = Buffer.from(text);
  const parts = [...packed(plain), ...packed(Buffer.from(JSON.stringify(symbols)), plain)];
  // A copy, or a small one would take all of Buffer's pool with it to the next thread.
  return new Uint8Array(Buffer.concat(parts));
}

/** The lengths with and without compression, and then a zstd frame. */
function packed(plain: Buffer, dictionary?: Buffer): Buffer[] {
  const [header, frame] = [Buffer.alloc(HEADER_BYTES), zstdCompressSync(plain, { ...ZSTD, dictionary })];
  header.writeUInt32BE(plain.length, header.writeUInt32BE(frame.length));
  return [header, frame];
}

function unpacked(content: Uint8Array, dictionary?: Buffer): { plain: Buffer; rest: Uint8Array } {
  const header = new DataView(content.buffer, content.byteOffset, HEADER_BYTES);
  const end = HEADER_BYTES + header.getUint32(0);
  // With the length known, zlib fills one buffer and joins no pieces.
  const chunkSize = header.getUint32(4) + constants.Z_MIN_CHUNK;
  const plain = zstdDecompressSync(content.subarray(HEADER_BYTES, end), { chunkSize, dictionary });
  return { plain, rest: content.subarray(end) };
}

/** Nothing for a file that was left out. */
export function sourceOf(content: Uint8Array): Source | undefined {
  if (content.length === 0) return undefined;
  const { plain, rest } = unpacked(content);
  return { text: plain.toString(), symbols: once(() => JSON.parse(unpacked(rest, plain).plain.toString())) };
}

export const DOCUMENT_TASKS = { makeDocument };
