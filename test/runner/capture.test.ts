import { Readable } from 'node:stream';
import { createGunzip, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { capture } from '../../runner/processes/capture.ts';

// The fault is a race that ends in an uncaught error, which fails the whole run of tests.
test('a tool may exit without reading its input', async () => {
  for (let tries = 0; tries < 20; tries++) {
    const input = Readable.from([gzipSync('unread')]).compose(createGunzip());
    expect(await capture('echo', ['done'], { cwd: '/', env: { PATH: process.env.PATH }, input })).toBe(
      'done\n',
    );
  }
});
