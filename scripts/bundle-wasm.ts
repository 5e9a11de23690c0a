/** Puts tree-sitter's runtime and grammars into the bundle that reads them. Compressed, they take a tenth of their 19 MB. */
import { promisify } from 'node:util';
import { constants, zstdCompress } from 'node:zlib';
import { once } from 'es-toolkit';
import type { Plugin } from 'rolldown';
import { GRAMMARS, RUNTIME_FILE } from '../cells/search/symbols/languages.ts';
import { readWasm } from '../cells/search/symbols/wasm.ts';

async function packed(file: string): Promise<[string, string]> {
  const params = { [constants.ZSTD_c_compressionLevel]: 9 };
  return [file, (await promisify(zstdCompress)(await readWasm(file), { params })).toString('base64')];
}

const moduleWithFiles = once(async () => {
  const files = new Set([RUNTIME_FILE, ...GRAMMARS.values().map(({ file }) => file)]);
  const contents = Object.fromEntries(await Promise.all([...files].map(packed)));
  return `import { zstdDecompressSync } from 'node:zlib';
const FILES = ${JSON.stringify(contents)};
export const readWasm = async (file) => zstdDecompressSync(Buffer.from(FILES[file], 'base64'));`;
});

export const embeddedWasm: Plugin = {
  name: 'embedded-wasm',
  load: { filter: { id: /\/cells\/search\/symbols\/wasm\.ts$/ }, handler: () => moduleWithFiles() },
};
