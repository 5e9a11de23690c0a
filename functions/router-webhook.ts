/** Where GitHub posts. It is a function of its own so that it starts fast, and can reach neither table nor cell. */
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import { WEBHOOK_PATH } from '../protocol/ci/github.ts';
import { ApiError, STATUS } from '../protocol/core/errors.ts';
import { receive } from '../router/github/receive.ts';
import type { Router } from '../router/router.ts';
import { onRouterLambda } from './adapters/connect-router.ts';
import type { HttpHandler } from './adapters/http.ts';
import { withTelemetry } from './adapters/lambda.ts';

function reply(statusCode: number, body: object): APIGatewayProxyStructuredResultV2 {
  return { statusCode, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
}

export function create(router: Router): HttpHandler {
  return withTelemetry(router, async (event: APIGatewayProxyEventV2) => {
    const { rawPath, requestContext, headers, body = '', isBase64Encoded } = event;
    try {
      if (rawPath !== WEBHOOK_PATH || requestContext.http.method !== 'POST')
        throw new ApiError('not-found', `GitHub posts to ${WEBHOOK_PATH}`);
      await receive(router, headers, Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8'));
      return reply(202, {});
    } catch (error) {
      if (error instanceof ApiError)
        return reply(STATUS[error.code], { error: { code: error.code, message: error.message } });
      router.log.error('delivery not stored', { delivery: headers['x-github-delivery'], error });
      const message = 'the delivery was not stored. The router will fetch it from GitHub';
      return reply(STATUS.unavailable, { error: { code: 'unavailable', message } });
    }
  });
}

export const handler = onRouterLambda(create);
