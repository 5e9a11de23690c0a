/** The read-only calls of AWS that preflight makes, on loopback, with the replies that AWS documents. Any other call fails. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** An account as `cdk bootstrap` leaves it, with Lambda's usual quota. A test changes what it is about. */
export function account(changes = {}) {
  return {
    bootstrap: '30',
    trusts: true,
    hasRole: (name) => name.startsWith('cdk-'),
    lambda: { ConcurrentExecutions: 1000, UnreservedConcurrentExecutions: 1000 },
    quotas: {},
    vpcs: 1,
    distributions: 0,
    policies: 0,
    stacks: {},
    secrets: {},
    queues: [],
    denied: [],
    ...changes,
  };
}

const DEFAULT_QUOTAS = {
  'L-F678F1CE': 5,
  'L-3032A538': 6,
  'L-36FBB829': 6,
  'L-1216C47A': 5,
  'L-34B43A08': 5,
};

const xml = (body, status = 200) => ({ status, type: 'text/xml', body });
const json = (value, status = 200) => ({
  status,
  type: 'application/x-amz-json-1.1',
  body: JSON.stringify(value),
});
const result = (action, body) =>
  xml(`<${action}Response><${action}Result>${body}</${action}Result></${action}Response>`);
const xmlError = (status, code, message) =>
  xml(
    `<ErrorResponse><Error><Type>Sender</Type><Code>${code}</Code><Message>${message}</Message></Error></ErrorResponse>`,
    status,
  );
const jsonError = (__type) => json({ __type, message: __type }, 400);
const listOf = (name, quantity) =>
  xml(`<${name}><MaxItems>100</MaxItems><Quantity>${quantity}</Quantity></${name}>`);
const escaped = (value) => value.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

/** An access key is its account's id, so a reply shows whose credentials were used. */
function replies(accounts, id, input) {
  const state = accounts[id];
  const stack = state.stacks[input.StackName];
  return {
    'sts GetCallerIdentity': () =>
      result('GetCallerIdentity', `<Account>${id}</Account><Arn>arn:aws:iam::${id}:user/ada</Arn>`),
    'sts AssumeRole'() {
      const [, other] = /^arn:aws:iam::(\d{12}):role\/cdk-\w+-lookup-role-\1-[a-z0-9-]+$/.exec(input.RoleArn);
      if (!accounts[other].trusts)
        return xmlError(403, 'AccessDenied', 'not authorized to perform: sts:AssumeRole');
      const keys = `<AccessKeyId>${other}</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>`;
      return result('AssumeRole', `<Credentials>${keys}</Credentials>`);
    },
    'ssm GetParameter': () =>
      state.bootstrap && input.Name === '/cdk-bootstrap/hnb659fds/version'
        ? json({ Parameter: { Value: state.bootstrap } })
        : jsonError('ParameterNotFound'),
    'iam GetRole': () =>
      state.hasRole(input.RoleName)
        ? result('GetRole', `<Role><RoleName>${input.RoleName}</RoleName></Role>`)
        : xmlError(404, 'NoSuchEntity', `The role with name ${input.RoleName} cannot be found.`),
    'cloudformation DescribeStacks': () =>
      stack
        ? result(
            'DescribeStacks',
            `<Stacks><member><StackStatus>${stack.status}</StackStatus></member></Stacks>`,
          )
        : xmlError(400, 'ValidationError', `Stack with id ${input.StackName} does not exist`),
    'cloudformation GetTemplate': () =>
      result('GetTemplate', `<TemplateBody>${escaped(JSON.stringify(stack.template))}</TemplateBody>`),
    'secretsmanager DescribeSecret': () =>
      state.secrets[input.SecretId]
        ? json(state.secrets[input.SecretId])
        : jsonError('ResourceNotFoundException'),
    'sqs GetQueueUrl': () =>
      state.queues.includes(input.QueueName)
        ? json({ QueueUrl: input.QueueName })
        : {
            ...jsonError('com.amazonaws.sqs#QueueDoesNotExist'),
            headers: { 'x-amzn-query-error': 'AWS.SimpleQueueService.NonExistentQueue;Sender' },
          },
    'lambda GET account-settings': () => json({ AccountLimit: state.lambda }),
    'servicequotas GetServiceQuota': () =>
      input.QuotaCode in state.quotas
        ? json({ Quota: { Value: state.quotas[input.QuotaCode] } })
        : jsonError('NoSuchResourceException'),
    'servicequotas GetAWSDefaultServiceQuota': () =>
      json({ Quota: { Value: DEFAULT_QUOTAS[input.QuotaCode] } }),
    'ec2 DescribeVpcs': () =>
      xml(
        `<DescribeVpcsResponse><vpcSet>${'<item><vpcId>vpc-1</vpcId></item>'.repeat(state.vpcs)}</vpcSet></DescribeVpcsResponse>`,
      ),
    'cloudfront GET distribution': () => listOf('DistributionList', state.distributions),
    'cloudfront GET cache-policy': () => listOf('CachePolicyList', state.policies),
    'cloudfront GET response-headers-policy': () => listOf('ResponseHeadersPolicyList', state.policies),
  };
}

/** Returns the variables that send every call of a process here, with the credentials of the first account. */
export async function standIn(accounts) {
  const unknown = [];
  const server = createServer(async (request, response) => {
    const [, id, service] = /Credential=(\w+)\/\d+\/[\w-]+\/(\w+)\//.exec(request.headers.authorization);
    const [body, target] = [await text(request), request.headers['x-amz-target']];
    const input = target ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
    const resource = request.url.split(/[/?]/)[2];
    const call = `${service} ${target?.split('.')[1] ?? input.Action ?? `${request.method} ${resource}`}`;
    const known = accounts[id] && replies(accounts, id, input)[call];
    if (accounts[id] && !known) unknown.push(call);
    const refusal = accounts[id]
      ? `not authorized to perform: ${call}`
      : 'The security token included in the request is invalid.';
    const reply =
      known && !accounts[id].denied.includes(call) ? known() : xmlError(403, 'AccessDenied', refusal);
    response.writeHead(reply.status, { 'content-type': reply.type, ...reply.headers }).end(reply.body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
    if (unknown.length > 0) throw new Error(`calls that are not known to be read-only: ${unknown}`);
  });
  return {
    AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}`,
    AWS_ACCESS_KEY_ID: Object.keys(accounts)[0],
    AWS_SECRET_ACCESS_KEY: 'secret',
    AWS_REGION: 'eu-west-1',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
}
