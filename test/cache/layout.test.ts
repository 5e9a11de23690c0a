/** Entries that 0.1.0 saved, whose version does not say how the job's folders were laid out. */
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync, zstdCompressSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { Blobs } from '../../runner/gateway/blobs.ts';
import { FolderCache } from '../../runner/gateway/folder-cache.ts';
import { forLayoutOf } from '../../runner/gateway/layout.ts';
import { frameOf, hostIn, writeFiles } from '../runner/harness.ts';
import { scratch } from '../support/scratch.ts';

const version = 'v';

function caches(compress) {
  const folder = scratch();
  writeFiles(folder, { 'work/deps/..file': 'x', '.npm/file': 'x' });
  const old = new FolderCache(
    join(folder, 'cache'),
    frameOf('').contexts.github,
    new Blobs('http://gateway'),
  );
  const current = forLayoutOf(hostIn(folder), old, new AbortController().signal);
  const archive = (...paths) => {
    const bytes = compress(execFileSync('tar', ['-cPf', '-', ...paths], { cwd: join(folder, 'work') }));
    return { bytes: bytes.length, read: () => Readable.from(bytes) };
  };
  const found = async (...keys) => (await current.lookUp({ keys, version }))?.key;
  return { folder, old, current, archive, found };
}

describe.each([
  ['gzip', gzipSync],
  ['zstd', zstdCompressSync],
])('an entry of 0.1.0 in %s', (_, compress) => {
  test('is restored if its files are in the workspace, ahead of what a later key finds', async () => {
    const { old, current, archive, found } = caches(compress);
    await old.save({ key: 'deps-old', version }, archive('deps'));
    await current.save({ key: 'deps-new', version }, archive('deps'));
    expect(await found('deps-old', 'deps-')).toBe('deps-old');
    expect(await found('none', 'deps-')).toBe('deps-new');
  });

  test('is a miss if any file is elsewhere, and its key can be saved again', async () => {
    const { folder, old, current, archive, found } = caches(compress);
    await old.save({ key: 'relative', version }, archive('deps', '../.npm'));
    await old.save({ key: 'absolute', version }, archive('deps', join(folder, '.npm')));
    expect([await found('relative'), await found('absolute')]).toEqual([undefined, undefined]);
    await current.save({ key: 'relative', version }, archive('deps', '../.npm'));
    expect(await found('relative')).toBe('relative');
  });
});

test('one that cannot be read is not restored', async () => {
  const { old, archive, found } = caches((bytes) => gzipSync(bytes).subarray(0, 40));
  await old.save({ key: 'cut', version }, archive('deps'));
  await expect(found('cut')).rejects.toThrow('unexpected end of file');
});

test('one whose end tar does not wait for is restored', async () => {
  const { old, archive, found } = caches((bytes) => gzipSync(Buffer.concat([bytes, Buffer.alloc(50_000)])));
  await old.save({ key: 'padded', version }, archive('deps'));
  for (let tries = 0; tries < 10; tries++) expect(await found('padded')).toBe('padded');
});
