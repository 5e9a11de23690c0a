import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { ByteReader } from '../../cells/git/disk/byte-reader.ts';
import { refuseBarred } from '../../cells/platform/network/addresses.ts';
import { MirrorSource } from '../../protocol/git/mirror-routes.ts';
import { packIn } from '../../services/git/mirror/fetch-protocol.ts';
import { FLUSH, sideband } from '../../services/git/wire/pkt-line.ts';

/** How many packets of the pack come of 36 MB in one band. */
async function countOf(band: string) {
  const packets = [...Array(600).fill(sideband(band, 'x'.repeat(60_000))), Buffer.from(FLUSH)];
  return (await Array.fromAsync(packIn(new ByteReader(Readable.from(packets))), () => 1)).length;
}

test('a source may send a large pack, but not endless progress', async () => {
  expect(await countOf('data')).toBe(600);
  await expect(countOf('progress')).rejects.toThrow('beside its pack');
});

test.each([
  ['http://127.0.0.1:3000/app', '127.0.0.1/32'],
  ['http://localhost/app', '127.0.0.1/32'],
  ['http://[::1]/app', '::1/128'],
])('the refusal of %s names the option that lets it through', (url, allowed) => {
  expect(() => refuseBarred(url, [])).toThrow(`waggle up --allow-hooks-to ${allowed}`);
  expect(() => refuseBarred(url, [allowed])).not.toThrow();
});

test.each(['../app', 'git@git.example.test:app'])('the refusal of %s says what copies it', (url) => {
  expect(MirrorSource.safeParse({ url }).error.message).toContain('Without --mirror');
});
