import { createReadStream } from 'node:fs';
import { getSystemErrorMessage } from 'node:util';
import { BadInput } from './bad-input.ts';

/** Reads one of the user's files, and no more of it than the limit. `shown` names it in errors. */
export function readText(path: string, maxBytes: number, shown = path): Promise<string> {
  return textOf(createReadStream(path), maxBytes, shown);
}

export function readStandardInput(maxBytes: number): Promise<string> {
  return textOf(process.stdin, maxBytes, 'standard input');
}

async function textOf(source: AsyncIterable<Buffer>, maxBytes: number, shown: string): Promise<string> {
  const bytes = await firstBytes(source, maxBytes).catch((error: NodeJS.ErrnoException) => {
    throw new BadInput(
      `cannot read ${shown}: ${error.errno ? getSystemErrorMessage(error.errno) : error.message}`,
    );
  });
  if (bytes.length > maxBytes)
    throw new BadInput(`${shown} is larger than the limit of ${maxBytes / 1024} KiB`);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new BadInput(`${shown} is not UTF-8 text. Save it as UTF-8`);
  }
}

async function firstBytes(source: AsyncIterable<Buffer>, enough: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of source) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > enough) break;
  }
  return Buffer.concat(chunks);
}
