import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ProcessProvider } from '../../local/process-provider.ts';
import { until } from '../support/until.ts';
import { orderOf, providerContract } from './provider-contract.ts';

/** In place of the runner: it reports its environment, and stays. */
const PROGRAM = `
  console.log(JSON.stringify(process.env));
  process.on('disconnect', () => process.exit());`;

function subject(env = {}) {
  const workDir = mkdtempSync(join(tmpdir(), 'waggle-machines-'));
  const reports = new Map();
  const onEvent = (ref, event) => reports.set(ref, JSON.stringify(event));
  const options = { onEvent, workDir, stateDir: workDir, env, program: ['-e', PROGRAM] };
  const [provider, neighbour] = [1, 2].map(
    (port) => new ProcessProvider(`http://127.0.0.1:${port}`, options),
  );
  onTestFinished(async () => {
    await Promise.all([provider.stop(), neighbour.stop()]);
    rmSync(workDir, { recursive: true });
  });
  const given = (ref: string) => until(() => reports.get(ref));
  return {
    provider,
    neighbour,
    workDir,
    given,
    provision: { provider: 'local' } as const,
    unknownRef: 'none',
  };
}

providerContract('local', subject);

test("a machine has none of the host's tokens, and its folder goes with it", async () => {
  const { provider, provision, given, workDir } = subject({ WAGGLE_ADMIN_TOKEN: 'secret', LANG: 'C' });
  const [{ ref }] = await provider.launch(orderOf(provision));
  const env = await given(ref);
  expect(JSON.parse(env)).toMatchObject({ LANG: 'C', WAGGLE_URL: 'http://127.0.0.1:1' });
  expect(env).not.toContain('secret');
  expect(readdirSync(workDir)).toEqual(['machine-1']);
  await provider.terminate([ref]);
  expect(readdirSync(workDir)).toEqual([]);
});
