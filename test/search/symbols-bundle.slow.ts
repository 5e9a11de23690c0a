import { once } from 'node:events';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { expect, test } from 'vitest';
import { GRAMMARS } from '../../cells/search/symbols/languages.ts';
import { bundleServices, ROOT } from '../../scripts/bundle.ts';
import { noticesOf } from '../../scripts/notices.ts';
import { scratch } from '../support/scratch.ts';

test("the service's bundle parses with no package beside it, and has each grammar's notice", async () => {
  const folder = scratch();
  const notices = await noticesOf(ROOT, await bundleServices(folder));
  await using thread = new Worker(join(folder, 'git/symbols-thread.mjs'), { execArgv: [] });
  thread.postMessage({ language: 'C', text: 'int main() {}' });
  expect((await once(thread, 'message'))[0].definitions).toMatchObject([{ name: 'main' }]);

  for (const { file } of GRAMMARS.values()) {
    const project = file.replace('.wasm', '').replace('tsx', 'typescript');
    expect(notices).toMatch(new RegExp(`${project}[,:].*Copyright`));
  }
});
