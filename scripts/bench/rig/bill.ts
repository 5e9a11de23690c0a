/** What AWS would bill for the calls that a rig has counted, at us-east-1 list prices. */
import { FUNCTIONS } from '../../../cells/platform/config/topology.ts';
import { total } from '../core/scenario.ts';
import type { Rig } from './rig.ts';

/** Dollars for a million of each, which is also millionths of a dollar for one. */
export const PRICE = {
  gatewayRequest: 1,
  invocation: 0.2,
  gigabyteSecond: 13.3334,
  writeUnit: 0.625,
  readUnit: 0.125,
  /** With fair queuing, which a FIFO call's price equals. */
  sqsCall: 0.5,
  s3Write: 5,
  s3Read: 0.4,
  s3ByteMonth: 0.023e6 / 2 ** 30,
  tableByteMonth: 0.25e6 / 2 ** 30,
  logByte: 0.5e6 / 2 ** 30,
};

/** Assumed, since emulators answer sooner than AWS. Every call is billed as if none overlapped. */
const ASSUMED = { invocationMs: 5, dynamodbMs: 8, sqsMs: 20, s3Ms: 40, logBytesPerInvocation: 400 };

interface Usage {
  gatewayRequests: number;
  invocations: number;
  gigabyteSeconds: number;
  writeUnits: number;
  readUnits: number;
  sqsCalls: number;
  s3Writes: number;
  s3Reads: number;
}

export function usageOf({ meter, invocations }: Rig): Usage {
  const invoked = (name: string) => invocations.get(name)?.count ?? 0;
  const gigabyteSeconds = Object.entries(FUNCTIONS).map(([name, { memoryMb }]) => {
    const calls = (service: string) => meter.count(new RegExp(`^${name} ${service} `));
    const ms =
      invoked(name) * ASSUMED.invocationMs +
      calls('dynamodb') * ASSUMED.dynamodbMs +
      calls('sqs') * ASSUMED.sqsMs +
      calls('s3') * ASSUMED.s3Ms;
    return (ms / 1000) * (memoryMb / 1024);
  });
  return {
    gatewayRequests: invoked('api') + invoked('runner-api'),
    invocations: total([...invocations.keys()].map(invoked)),
    gigabyteSeconds: total(gigabyteSeconds),
    writeUnits: meter.totals.writeUnits,
    readUnits: meter.totals.readUnits,
    sqsCalls: meter.count(/ sqs /),
    s3Writes: meter.count(/ s3 (Put|List)/),
    s3Reads: meter.count(/ s3 Get/),
  };
}

/** In millionths of a dollar, by service. */
export function billFor(usage: Usage): Record<`usd${string}`, number> {
  return {
    usdGateway: usage.gatewayRequests * PRICE.gatewayRequest,
    usdLambda: usage.invocations * PRICE.invocation + usage.gigabyteSeconds * PRICE.gigabyteSecond,
    usdDynamodb: usage.writeUnits * PRICE.writeUnit + usage.readUnits * PRICE.readUnit,
    usdSqs: usage.sqsCalls * PRICE.sqsCall,
    usdS3: usage.s3Writes * PRICE.s3Write + usage.s3Reads * PRICE.s3Read,
    usdCloudWatchLogs: usage.invocations * ASSUMED.logBytesPerInvocation * PRICE.logByte,
  };
}
