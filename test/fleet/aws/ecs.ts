/** The four ECS calls that the provider makes, over ECS's JSON protocol. */
import { randomBytes } from 'node:crypto';
import type { Json } from '../../deployed/assembly.ts';
import { ACCOUNT, REGION, Refusal, type Region } from './region.ts';

interface Task {
  taskArn: string;
  desiredStatus: 'RUNNING' | 'STOPPED';
  market: 'spot' | 'on-demand';
  /** RunTask's input. */
  request: Json;
}

export const ecsArn = (path: string) => `arn:aws:ecs:${REGION}:${ACCOUNT}:${path}`;
const throttling = () => new Refusal('ThrottlingException', 'Rate exceeded');
const invalid = (message: string) => new Refusal('InvalidParameterException', message);

export class Ecs {
  readonly tasks = new Map<string, Task>();
  /** By ARN. */
  readonly taskDefinitions = new Map<string, { container: string; executionRoleArn: string }>();
  readonly #runs = new Map<string, { request: string; reply: Json }>();
  readonly #region: Region;

  constructor(region: Region) {
    this.#region = region;
  }

  async handle(target: string, body: string): Promise<string> {
    const action = target.split('.')[1] as 'RunTask' | 'StopTask' | 'ListTasks' | 'DescribeTasks';
    if (!this.#region.take(action)) throw throttling();
    return JSON.stringify(await this[action](JSON.parse(body)));
  }

  #authorize(cluster: string, ...accesses: [action: string, resource: string, context?: object][]) {
    return this.#region.authorize(
      'AccessDeniedException',
      accesses.map(([action, resource, context]) => ({
        action,
        resource,
        context: { 'ecs:cluster': ecsArn(`cluster/${cluster}`), ...context },
      })),
    );
  }

  async RunTask(input: Json) {
    const { cluster, taskDefinition, clientToken, overrides } = input;
    const definition = this.taskDefinitions.get(taskDefinition);
    if (!definition) throw new Refusal('ClientException', 'TaskDefinition not found.');
    if (clientToken.length > 64) throw invalid('The client token is too long');
    if (!/^[\w/-]{1,128}$/.test(input.startedBy)) throw invalid('Invalid startedBy');
    if (JSON.stringify(overrides).length > 8192)
      throw invalid('Container Overrides length must be at most 8192');
    if (overrides.containerOverrides[0].name !== definition.container) throw invalid('No such container');
    await this.#authorize(
      cluster,
      ['ecs:RunTask', taskDefinition],
      ['ecs:TagResource', ecsArn(`task/${cluster}/*`), { 'ecs:CreateAction': 'RunTask' }],
      ['iam:PassRole', definition.executionRoleArn, { 'iam:PassedToService': 'ecs-tasks.amazonaws.com' }],
    );

    const request = JSON.stringify(input);
    const earlier = this.#runs.get(`${cluster} ${clientToken}`);
    if (earlier && earlier.request !== request) {
      const resourceIds = earlier.reply.tasks.map(({ taskArn }: Json) => taskArn);
      throw new Refusal('ConflictException', 'The client token is in use', 400, { resourceIds });
    }
    const reply = earlier?.reply ?? this.#launch(input);
    this.#runs.set(`${cluster} ${clientToken}`, { request, reply });
    return reply;
  }

  /** A lack of capacity is a 200 with a failure in it. */
  #launch(request: Json) {
    const market =
      request.capacityProviderStrategy[0].capacityProvider === 'FARGATE_SPOT' ? 'spot' : 'on-demand';
    const failure = (reason: string) => ({ tasks: [], failures: [{ reason }] });
    if (this.#region.quota[market] <= 0) {
      return failure('You’ve reached the limit on the number of vCPUs you can run concurrently');
    }
    if (this.#region.soldOut.has(market)) {
      return failure(
        'Capacity is unavailable at this time. Please try again later or in a different availability zone',
      );
    }
    if (!this.#region.take('tasks')) throw throttling();
    const taskArn = ecsArn(`task/${request.cluster}/${randomBytes(16).toString('hex')}`);
    this.tasks.set(taskArn, { taskArn, desiredStatus: 'RUNNING', market, request });
    this.#region.quota[market]--;
    return { tasks: [{ taskArn }], failures: [] };
  }

  async StopTask({ cluster, task: taskArn }: Json) {
    await this.#authorize(cluster, ['ecs:StopTask', taskArn]);
    const task = this.tasks.get(taskArn);
    if (!task || task.request.cluster !== cluster) throw invalid('The referenced task was not found.');
    task.desiredStatus = 'STOPPED';
    return { task: { taskArn } };
  }

  async ListTasks({ cluster, startedBy, nextToken: from }: Json) {
    await this.#authorize(cluster, ['ecs:ListTasks', ecsArn(`container-instance/${cluster}/*`)]);
    const matching = [...this.tasks.values()].filter(
      ({ request, desiredStatus }) =>
        request.cluster === cluster && request.startedBy === startedBy && desiredStatus === 'RUNNING',
    );
    const [page, nextToken] = this.#region.page(matching, from);
    return { taskArns: page.map(({ taskArn }) => taskArn), nextToken };
  }

  async DescribeTasks({ cluster, tasks: arns, include = [] }: Json) {
    if (arns.length < 1 || arns.length > 100) throw invalid('Tasks must have 1 to 100 items');
    for (const taskArn of arns) await this.#authorize(cluster, ['ecs:DescribeTasks', taskArn]);
    const tasks = [...this.tasks.values()]
      .filter(({ taskArn }) => arns.includes(taskArn))
      .map(({ taskArn, desiredStatus, request }) => ({
        taskArn,
        desiredStatus,
        tags: include.includes('TAGS') ? request.tags : undefined,
      }));
    return { tasks, failures: [] };
  }
}
