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
const LENGTH_BYTES = 4;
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

/** The uncompressed length comes first. With it, zlib fills one buffer and joins no pieces. */
function contentOf(text: string, symbols: Definition[]): Uint8Array {
  const plain = Buffer.from(`${JSON.stringify(symbols)}\n${text}`);
  const frame = zstdCompressSync(plain, ZSTD);
  const content = Buffer.alloc(LENGTH_BYTES + frame.length);
  content.set(frame, content.writeUInt32BE(plain.length));
  return content;
}

/** Nothing for a file that was left out. */
export function sourceOf(content: Uint8Array): Source | undefined {
  if (content.length === 0) return undefined;
  const chunkSize = new DataView(content.buffer, content.byteOffset).getUint32(0) + constants.Z_MIN_CHUNK;
  const plain = zstdDecompressSync(content.subarray(LENGTH_BYTES), { chunkSize });
  const end = plain.indexOf('\n');
  return {
    text: plain.toString('utf8', end + 1),
    symbols: once(() => JSON.parse(plain.toString('utf8', 0, end))),
  };
}

export const DOCUMENT_TASKS = { makeDocument };
