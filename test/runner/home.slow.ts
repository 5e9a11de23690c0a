/** Real clients in a job's fresh HOME. */
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { closeServer, listenOnLoopback } from '../../local/core/loopback.ts';
import { script, toolkitAction } from '../cache/toolkit-action.ts';
import { scratch } from '../support/scratch.ts';
import { run, writeFiles } from './harness.ts';

test("npm ci installs from the user's registry with its login, which a fork's job lacks", async () => {
  const home = scratch();
  writeFiles(home, { 'package/package.json': '{"name":"dep","version":"1.0.0"}' });
  const tarball = execFileSync('tar', ['-cz', '-C', home, 'package']);
  const registry = createServer(({ headers }, response) =>
    headers.authorization === 'Bearer mirror-login' ? response.end(tarball) : response.writeHead(401).end(),
  );
  const url = await listenOnLoopback(registry);
  onTestFinished(() => closeServer(registry));
  const npmrc = `registry=${url}/\n${url.slice('http:'.length)}/:_authToken=\${MIRROR_TOKEN}\ncache=${home}/cache\nprefix=${home}/global\n`;
  writeFiles(home, { '.npmrc': npmrc });

  const manifest = { dependencies: { dep: '1.0.0' } };
  const dep = { version: '1.0.0', resolved: 'https://registry.npmjs.org/dep/-/dep-1.0.0.tgz' };
  const lock = { lockfileVersion: 3, packages: { '': manifest, 'node_modules/dep': dep } };
  const install = `
    echo '${JSON.stringify(manifest)}' > package.json; echo '${JSON.stringify(lock)}' > package-lock.json
    npm ci --no-audit --no-update-notifier; test -f node_modules/dep/package.json
    test "$(npm prefix --global)" = ~/.local
    npm config set registry http://127.0.0.1:1 --no-update-notifier`;
  const env = { HOME: home, MIRROR_TOKEN: 'mirror-login' };
  expect((await run([{ run: install }], { env })).conclusion).toBe('success');
  expect(readFileSync(join(home, '.npmrc'), 'utf8')).toBe(npmrc);
  expect(existsSync(join(home, 'cache'))).toBe(false);
  expect((await run([{ run: install }], { env, assignment: { fork: true } })).everything).toContain('E401');
});

test("what a job caches of its HOME is restored to a later job's, and never to the user's", async () => {
  const folder = scratch();
  toolkitAction(join(folder, 'remote'));
  const inJob = async (source, { workDir = 'work', env } = {}) => {
    const host = { cacheDir: join(folder, 'cache'), workDir: join(folder, workDir) };
    const job = await run([script(`const { HOME } = process.env; ${source}`)], { folder, host, env });
    expect(job.conclusion, job.printed.join('\n')).toBe('success');
  };
  const restores = (path, key) =>
    `assert.equal(await cache.restoreCache([${path}], '${key}'), '${key}'); sum(HOME + '/.${key}/file');`;

  // `setup-node` and its like ask the tool for its cache's folder, and so use an absolute path.
  await inJob(`
    fill(HOME + '/.tilde/file', 0.01); await cache.saveCache(['~/.tilde'], 'tilde');
    fill(HOME + '/.absolute/file', 0.01); await cache.saveCache([HOME + '/.absolute'], 'absolute');`);
  await inJob(restores("HOME + '/.absolute'", 'absolute'));
  await inJob(restores("'~/.tilde'", 'tilde'), { workDir: 'another/deeper/runner' });
  await inJob("assert.equal(await cache.restoreCache(['~/.tilde'], 'tilde'), undefined)", {
    env: { WAGGLE_REAL_HOME: 'true' },
  });
  expect(existsSync(join(folder, '.tilde'))).toBe(false);
});
