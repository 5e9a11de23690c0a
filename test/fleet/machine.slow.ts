import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { closeServer, listenOnLoopback } from '../../local/core/loopback.ts';
import { ProcessProvider } from '../../local/process-provider.ts';
import { MACHINE_ID_LENGTH, spellMachineToken } from '../../protocol/ci/machines.ts';
import { SECRET_LENGTH } from '../../protocol/core/tokens.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/until.ts';

test('a machine whose cell never answers ends by itself', async () => {
  const down = createServer((_, reply) => reply.writeHead(503).end());
  const [folder, complaints] = [scratch(), []];
  const provider = new ProcessProvider(await listenOnLoopback(down), {
    ...{ workDir: folder, stateDir: folder, env: { WAGGLE_IDLE_SECONDS: '0.5' } },
    onComplaint: (_, line) => complaints.push(line),
  });
  onTestFinished(async () => {
    await provider.stop();
    await closeServer(down);
  });
  const [pool, id] = ['orphans', '0'.repeat(MACHINE_ID_LENGTH)];
  const machines = [{ id, token: spellMachineToken({ pool, id }, '0'.repeat(SECRET_LENGTH)) }];
  await provider.launch({ clientToken: 'one', pool, provision: { provider: 'local' }, machines });
  await until(async () => (await provider.list(pool)).length === 0);
  expect(complaints).toEqual([]);
});
