/**
 * Starts each Lambda bundle in a fresh process, against a bundle that only makes one DynamoDB client. Ours connect on
 * their first invocation, so each gets one that calls nothing: an empty batch, or a request that it refuses. The
 * canary is only loaded, since any invocation of it flies.
 *
 * `worstOverBareSdk` is of whole processes, since Lambda too starts Node for each. `worstImportOverBareSdk` is of the
 * import alone, and `worstReadyOverBareSdk` of the import and that invocation.
 *
 * The bare bundle is one file, as a Lambda bundle usually is. Ours are split, so that they load the SDK's other sources
 * of credentials only on demand. `worstOverSplitBareSdk` gives the bare one that advantage too.
 */

import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import type { CellConfigInput } from '../../cells/platform/config/config.ts';
import { CONFIG_VARIABLE } from '../../cells/platform/config/topology.ts';
import { lambdaContext, SPECS } from '../../local/host/handlers.ts';
import { httpEvent } from '../../local/host/lambda-events.ts';
import type { RouterConfigInput } from '../../router/config.ts';
import { ROUTER_CONFIG_VARIABLE } from '../../router/topology.ts';
import { BUNDLED_FUNCTIONS, bundleForLambda, bundleFunctions } from '../bundle.ts';
import { exec, inTurn } from './core/processes.ts';
import { percentile, type Scenario } from './core/scenario.ts';

const TURNS = 11;
const BARE = 'scripts/bench/programs/bare-sdk.ts';
const RUNTIME = join(import.meta.dirname, 'programs/first-invocation.js');

/** Nothing listens there, and nothing is sent. */
const NOWHERE = 'http://127.0.0.1:1/';
const CELL: CellConfigInput = {
  name: 'bench',
  table: 'table',
  buckets: { runs: 'runs', logs: 'logs', cache: 'cache' },
  queueUrlPrefix: NOWHERE,
  key: { kms: 'key' },
};
const ROUTER: RouterConfigInput = {
  table: 'table',
  queueUrl: NOWHERE,
  relayQueueUrl: NOWHERE,
  bucket: 'bucket',
  key: { kms: 'key' },
  cells: [{ name: 'bench', url: NOWHERE, adminToken: { value: 'token' } }],
};
const ENVIRONMENT = {
  AWS_REGION: 'us-east-1',
  AWS_ENDPOINT_URL: NOWHERE,
  AWS_ACCESS_KEY_ID: 'bench',
  AWS_SECRET_ACCESS_KEY: 'bench',
  AWS_EC2_METADATA_DISABLED: 'true',
  [CONFIG_VARIABLE]: JSON.stringify(CELL),
  [ROUTER_CONFIG_VARIABLE]: JSON.stringify(ROUTER),
};

const REQUEST = httpEvent({ method: 'GET', target: '/nothing', headers: { host: ['bench'] } });

const Inside = z.object({ importMs: z.number(), readyMs: z.number() });
type Sample = z.infer<typeof Inside> & { processMs: number };

export const scenario: Scenario = {
  targets: { worstOverBareSdk: { atMost: 2 } },
  async run() {
    await using scratch = await mkdtempDisposable(join(tmpdir(), 'waggle-bench-'));
    await bundleFunctions(scratch.path);
    await bundleForLambda(BARE, join(scratch.path, 'bare'), false);
    await bundleForLambda(BARE, join(scratch.path, 'split'));

    const contestants = ['bare', 'split', ...BUNDLED_FUNCTIONS].map((name) => [
      name,
      () => start(scratch.path, name),
    ]);
    const samples = await inTurn<Sample>(Object.fromEntries(contestants), TURNS);
    const median = (name: string, of: keyof Sample) =>
      percentile(samples.get(name)?.map((sample) => sample[of]) ?? [], 50);
    const worst = (of: keyof Sample, over = 'bare') =>
      Math.max(...BUNDLED_FUNCTIONS.map((name) => median(name, of))) / median(over, of);
    return {
      worstOverBareSdk: worst('processMs'),
      worstImportOverBareSdk: worst('importMs'),
      worstReadyOverBareSdk: worst('readyMs'),
      worstOverSplitBareSdk: worst('processMs', 'split'),
      splitBareSdkMs: median('split', 'processMs'),
      bareSdkMs: median('bare', 'processMs'),
      bareSdkImportMs: median('bare', 'importMs'),
      ...Object.fromEntries(BUNDLED_FUNCTIONS.map((name) => [name, median(name, 'processMs')])),
    };
  },
};

async function start(bundles: string, name: string): Promise<Sample> {
  const triggers = Object.entries(SPECS).find(([key]) => key === name)?.[1].triggers;
  const event = triggers?.some(({ kind }) => kind === 'queue') ? { Records: [] } : REQUEST;
  const invocation =
    name === 'canary' ? [] : [event, lambdaContext('api')].map((each) => JSON.stringify(each));
  const startedAt = performance.now();
  const { stdout } = await exec(
    process.execPath,
    [RUNTIME, join(bundles, name, 'index.mjs'), ...invocation],
    {
      env: ENVIRONMENT,
    },
  );
  const processMs = performance.now() - startedAt;
  if (stdout.includes('"level":"ERROR"'))
    throw new Error(`${name} failed on its first invocation:\n${stdout}`);
  return { processMs, ...Inside.parse(JSON.parse(stdout.trim().split('\n').at(-1) ?? '')) };
}
