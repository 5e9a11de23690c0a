/** Hands a request to its service, and answers only with what is on disk. */
import { DISK_FULL, isDiskFull } from '../data/faults.ts';
import { AwsError, type AwsReply, type AwsRequest, jsonCallOf, jsonReply, notEmulated } from './request.ts';
import { serveS3, xmlReply } from './s3.ts';
import { serveSqs } from './sqs.ts';
import type { Storage } from './storage.ts';

/** Whoever calls this has made sure that the request is the cell's own. */
export async function serve(
  storage: Storage,
  service: string,
  request: AwsRequest,
  gone: AbortSignal,
): Promise<AwsReply> {
  try {
    // Reads and refusals wait too, since they may tell of another request's write.
    return await perform(storage, service, request, gone).finally(storage.flushed);
  } catch (error) {
    if (isDiskFull(error)) storage.queues.excuseFailures();
    return errorReply(service, error);
  }
}

async function perform(
  storage: Storage,
  service: string,
  request: AwsRequest,
  gone: AbortSignal,
): Promise<AwsReply> {
  if (service === 's3') return serveS3(storage.buckets, request, gone);
  if (service === 'sqs') return serveSqs(storage.queues, request, gone);
  if (service !== 'dynamodb') throw notEmulated(service);
  const { operation, input } = await jsonCallOf(request);
  return jsonReply(200, storage.tables.run(operation, input));
}

export function errorReply(service: string, error: unknown): AwsReply {
  const { status, code, message } = asAwsError(error);
  return service === 's3'
    ? xmlReply('Error', { Code: code, Message: message }, status)
    : jsonReply(status, { __type: code, message });
}

function asAwsError(error: unknown): AwsError {
  if (error instanceof AwsError) return error;
  if (isDiskFull(error)) return new AwsError(503, DISK_FULL, 'the disk that holds the data is full');
  return new AwsError(500, 'InternalError', String(error));
}
