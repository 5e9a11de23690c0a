/** The events that AWS gives a function, for everything that invokes a handler elsewhere. */
import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import type { Message } from '@aws-sdk/client-sqs';
import type { APIGatewayProxyEventV2, SQSRecord } from 'aws-lambda';
import { REGION } from '../emulators/clients.ts';

interface HttpRequest {
  method: string;
  /** The path and the query. */
  target: string;
  /** By name, in lower case. */
  headers: NodeJS.Dict<string[]>;
  body?: Buffer;
}

/** API Gateway's format 2.0. */
export function httpEvent({ method, target, headers: given, body }: HttpRequest): APIGatewayProxyEventV2 {
  const [rawPath = '/', ...rest] = target.split('?');
  const rawQueryString = rest.join('?');
  const query = new URLSearchParams(rawQueryString);
  const { cookie, ...others } = given;
  const headers = Object.fromEntries(
    Object.entries(others).map(([name, values]) => [name, values?.join(',')]),
  );
  const isBase64Encoded = body !== undefined && !isUtf8(body);
  const now = new Date();
  return {
    version: '2.0',
    routeKey: '$default',
    rawPath,
    rawQueryString,
    cookies: cookie?.flatMap((line) => line.split('; ')),
    headers,
    queryStringParameters:
      query.size > 0
        ? Object.fromEntries(query.keys().map((name) => [name, query.getAll(name).join(',')]))
        : undefined,
    requestContext: {
      accountId: '000000000000',
      apiId: 'local',
      domainName: given.host?.[0] ?? '',
      domainPrefix: 'local',
      http: {
        method,
        path: rawPath,
        protocol: 'HTTP/1.1',
        sourceIp: '127.0.0.1',
        userAgent: headers['user-agent'] ?? '',
      },
      requestId: randomUUID(),
      routeKey: '$default',
      stage: '$default',
      time: now.toISOString(),
      timeEpoch: now.getTime(),
    },
    body: body?.toString(isBase64Encoded ? 'base64' : 'utf8') || undefined,
    isBase64Encoded,
  };
}

export function sqsRecord(message: Message, queueArn: string): SQSRecord {
  return {
    messageId: message.MessageId ?? '',
    receiptHandle: message.ReceiptHandle ?? '',
    body: message.Body ?? '',
    md5OfBody: message.MD5OfBody ?? '',
    attributes: {
      ApproximateReceiveCount: '1',
      ApproximateFirstReceiveTimestamp: '',
      SentTimestamp: '',
      SenderId: '',
      ...message.Attributes,
    },
    messageAttributes: Object.fromEntries(
      Object.entries(message.MessageAttributes ?? {}).map(([name, value]) => [
        name,
        {
          dataType: value.DataType ?? 'String',
          stringValue: value.StringValue,
          binaryValue: value.BinaryValue && Buffer.from(value.BinaryValue).toString('base64'),
        },
      ]),
    ),
    eventSource: 'aws:sqs',
    eventSourceARN: queueArn,
    awsRegion: REGION,
  };
}
