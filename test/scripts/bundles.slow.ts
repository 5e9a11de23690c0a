import { mkdtempDisposable, readFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Plugin } from 'rolldown';
import { expect, test, vi } from 'vitest';
import { bundleCli, bundleForLambda } from '../../scripts/bundle.ts';

const isPackage = (id: string) => id.includes('/node_modules/');
const read = new Set<string>();
const patched = new Set<string>();

/** Sees each file of a package after every plugin of the build has had it. */
const observer: Plugin = {
  name: 'observer',
  transform: {
    order: 'post',
    async handler(code, id) {
      if (!isPackage(id)) return;
      read.add(id);
      if (code !== (await readFile(id, 'utf8'))) patched.add(id);
    },
  },
  moduleParsed({ id, importedIds, dynamicallyImportedIds }) {
    if (!isPackage(id)) return;
    for (const imported of [...importedIds, ...dynamicallyImportedIds]) {
      const isStandIn = /^[\0/]/.test(imported) && !isPackage(imported);
      if (isStandIn && !isBuiltin(imported.replace('\0builtin:', ''))) patched.add(`${id} gets ${imported}`);
    }
  },
};

vi.mock(import('rolldown'), async (original) => {
  const real = await original();
  return {
    ...real,
    rolldown: (options) => real.rolldown({ ...options, plugins: [options.plugins, observer] }),
  };
});

test('the bundles take every package as it is published', async () => {
  await using scratch = await mkdtempDisposable(join(tmpdir(), 'waggle-bundles-'));
  // Between them, these have every client of the AWS SDK, and the emulators.
  for (const name of ['api', 'autoscaler']) await bundleForLambda(`functions/${name}.ts`, scratch.path);
  await bundleCli();

  for (const name of ['@aws-sdk/client-ec2', '@aws-sdk/client-s3', 'dynalite'])
    expect([...read]).toContainEqual(expect.stringContaining(`/node_modules/${name}/`));
  expect([...patched]).toEqual([]);
});
