/** Flies the canary against its own cell: on a schedule, and as the last resource of every deployment. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { CloudFormationCustomResourceEvent, Context, ScheduledEvent } from 'aws-lambda';
import { Canary, type CanaryReport } from '../canary/canary.ts';
import { CANARY_VARIABLE, CanaryConfig } from '../canary/config.ts';
import { sendSigned } from '../canary/signed.ts';
import { readSecret } from '../cells/platform/store/secrets-manager.ts';
import { Client } from '../protocol/client/client.ts';
import { sum } from '../protocol/core/numbers.ts';
import { telemetry } from './adapters/telemetry.ts';

type Fly = () => Promise<CanaryReport['fault']>;

const PAUSE_MS = 5000;
/** For tidying after the last flight, and for answering CloudFormation. */
const RESERVE_MS = 20_000;
/** If the answer takes longer, the function fails, and Lambda runs it again while CloudFormation still waits. */
const ANSWER_MS = 10_000;

function connect(): { fly: Fly; patienceMs: number } {
  const config = CanaryConfig.parse(JSON.parse(process.env[CANARY_VARIABLE] ?? 'null'));
  const { logger, metrics } = telemetry({ cell: config.cell });
  const patienceMs = config.patienceSeconds * 1000;
  const cell = new Client({ url: config.url });
  const call: Client['call'] = async (route, input, options) =>
    cell.withToken(await readSecret(config.adminSecret, Date)).call(route, input, options);
  const canary = new Canary({ cell, admin: { call } });

  const fly: Fly = async () => {
    const { passed, fault } = await canary.fly(patienceMs);
    const ms = sum(passed, (stage) => stage.ms);
    if (fault) logger.error('canary failed', { fault, passed });
    else metrics.addMetric('CanaryTime', 'Milliseconds', ms);
    metrics.addMetric('CanaryPassed', 'Count', fault ? 0 : 1);
    metrics.publishStoredMetrics();
    return fault;
  };
  return { fly, patienceMs };
}

let connected: ReturnType<typeof connect> | undefined;

export async function handler(
  event: CloudFormationCustomResourceEvent | ScheduledEvent,
  context: Context,
): Promise<void> {
  if (!('RequestType' in event)) {
    connected ??= connect();
    await connected.fly();
    return;
  }
  // CloudFormation must hear back whatever happens, and a rollback or a deletion must never be held up.
  const refusal = event.RequestType === 'Delete' ? undefined : await gate(context).catch(String);
  const { StackId, RequestId, LogicalResourceId } = event;
  const response = {
    Status: refusal ? 'FAILED' : 'SUCCESS',
    // The whole response may take 4 KB.
    Reason: refusal?.slice(0, 700),
    PhysicalResourceId: 'PhysicalResourceId' in event ? event.PhysicalResourceId : LogicalResourceId,
    StackId,
    RequestId,
    LogicalResourceId,
  };
  // As bytes, so that no content type is sent: the URL was signed without one.
  const body = Buffer.from(JSON.stringify(response));
  await sendSigned(event.ResponseURL, { method: 'PUT', body, signal: AbortSignal.timeout(ANSWER_MS) });
}

/** New roles and event source mappings take a minute to work, so one pass within the function's time will do. */
async function gate(context: Context): Promise<string | undefined> {
  connected ??= connect();
  for (;;) {
    const fault = await connected.fly();
    if (!fault) return undefined;
    if (context.getRemainingTimeInMillis() < PAUSE_MS + connected.patienceMs + RESERVE_MS) {
      return `The canary failed at "${fault.stage}". ${fault.advice} The error: ${fault.error}`;
    }
    await sleep(PAUSE_MS);
  }
}
