// What needs no engine. The rest is in test/containers.
import { expect, test } from 'vitest';
import { scratch } from '../support/scratch.ts';
import { run, writeFiles } from './harness.ts';

test.for([
  ['"container"', { container: 'node:24' }, []],
  ['"services"', { services: { db: { image: 'postgres' } } }, []],
  ['the action docker://alpine', {}, [{ uses: 'docker://alpine' }]],
])('without an engine, %s fails the job at once', async ([what, job, more]) => {
  const folder = scratch();
  writeFiles(folder, { 'bin/docker': '#!/bin/sh\necho no daemon >&2; exit 1' });
  for (const PATH of [`${folder}/bin`, `${folder}/empty`]) {
    expect(await run([{ run: 'echo first' }, ...more], { job, env: { PATH } })).toMatchObject({
      conclusion: 'failure',
      titles: [],
      reason: expect.stringContaining(`${what} needs a Docker engine, and this runner has none`),
    });
  }
});

test('an empty image means no container', async () => {
  const job = { container: '${{ matrix.image }}', services: { db: { image: '${{ matrix.db }}' } } };
  expect((await run([{ run: 'echo "here${{ job.container.network }}"' }], { job })).printed).toEqual([
    'here',
  ]);
});
