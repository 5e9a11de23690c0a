/** A Fargate task for each job, in a cluster that is the cell's own. One call starts one, with its own token. */
import {
  ConflictException,
  DescribeTasksCommand,
  ECSClient,
  InvalidParameterException,
  ListTasksCommand,
  RunTaskCommand,
  type RunTaskRequest,
  StopTaskCommand,
  type Task,
} from '@aws-sdk/client-ecs';
import pMap from 'p-map';
import { FargateProvision, type Market } from '../../../../protocol/ci/provisions.ts';
import { CONTAINER, type FargateConfig, LAUNCHES_PER_SECOND } from '../../../platform/config/providers.ts';
import { batches, FAN_OUT } from '../../../platform/runtime/batches.ts';
import {
  type Instance,
  type LaunchLimits,
  type LaunchOrder,
  NoCapacity,
  type Provider,
} from '../../../platform/runtime/provider.ts';
import { type Account, machineOf } from './account.ts';
import { bootEnvironment } from './boot.ts';
import { bookInMemory, Pace } from './pace.ts';
import { refusal, refused, withFallback } from './refusals.ts';
import { TAGS, tagsOf } from './tags.ts';

/** In a new account. RunTask's own bucket holds only a second's calls. */
const TASK_BURST = 100;
/** The most tasks that one call lists or describes. */
const PAGE = 100;

const CAPACITY_PROVIDERS: Record<Market, string> = { spot: 'FARGATE_SPOT', 'on-demand': 'FARGATE' };

export class FargateProvider implements Provider {
  readonly limits: LaunchLimits;
  readonly #account: Account;
  readonly #config: FargateConfig;
  readonly #client: ECSClient;
  readonly #launches: Pace;
  readonly #stops: Pace;

  constructor(account: Account, config: FargateConfig) {
    const perSecond = config.launchesPerSecond;
    const burst = Math.ceil((TASK_BURST * perSecond) / LAUNCHES_PER_SECOND.fargate);
    this.limits = { perOrder: 1, burst, perSecond };
    this.#account = account;
    this.#config = config;
    this.#client = new ECSClient(account.clientOptions);
    this.#launches = new Pace(account, 'RunTask', perSecond, perSecond);
    // Two evaluations may stop the same tasks, and in one queue each would only hold up the other.
    this.#stops = new Pace({ ...account, book: bookInMemory() }, 'StopTask', burst, perSecond);
  }

  async launch(order: LaunchOrder): Promise<Instance[]> {
    const ref = await withFallback(FargateProvision.parse(order.provision).market, async (market) => {
      const request = await this.#taskRequest(order, market);
      await this.#launches.turn();
      const reply = await this.#client
        .send(new RunTaskCommand(request))
        .catch((error: unknown) => (error instanceof ConflictException ? error : refused(error)));
      if (reply instanceof ConflictException) return launchedBefore(reply);
      const started = reply.tasks?.[0]?.taskArn;
      if (started) return started;
      throw refusal((reply.failures ?? []).map(({ reason, detail }) => [reason, detail].join(' ').trim()));
    });
    return [{ id: machineOf(order).id, ref }];
  }

  async terminate(refs: string[]): Promise<void> {
    const stop = async (task: string) => {
      await this.#stops.turn();
      const command = new StopTaskCommand({ cluster: this.#config.cluster, task, reason: 'Ended by Waggle' });
      await this.#client.send(command).catch((error: unknown) => {
        if (!(error instanceof InvalidParameterException && /not found/i.test(error.message))) refused(error);
      });
    };
    // Most have stopped by themselves, and each StopTask would take a call from RunTask's bucket.
    for (const batch of batches(refs, PAGE)) {
      const stopped = (await this.#describe(batch)).filter(
        ({ desiredStatus }) => desiredStatus === 'STOPPED',
      );
      await pMap(new Set(batch).difference(new Set(stopped.map(({ taskArn }) => taskArn))), stop, FAN_OUT);
    }
  }

  async list(pool: string): Promise<Instance[]> {
    const { cluster } = this.#config;
    const found: Instance[] = [];
    let nextToken: string | undefined;
    do {
      // ECS cannot filter by tag.
      const listing = new ListTasksCommand({
        cluster,
        startedBy: startedBy(pool),
        maxResults: PAGE,
        nextToken,
      });
      const page = await this.#client.send(listing).catch(refused);
      nextToken = page.nextToken;
      if (!page.taskArns?.length) continue;
      for (const { taskArn, desiredStatus, tags } of await this.#describe(page.taskArns)) {
        const id = tags?.find(({ key }) => key === TAGS.machine)?.value;
        if (id && taskArn && desiredStatus !== 'STOPPED') found.push({ id, ref: taskArn });
      }
    } while (nextToken);
    return found;
  }

  async #describe(tasks: string[]): Promise<Task[]> {
    const command = new DescribeTasksCommand({ cluster: this.#config.cluster, tasks, include: ['TAGS'] });
    return (await this.#client.send(command).catch(refused)).tasks ?? [];
  }

  async #taskRequest(order: LaunchOrder, market: Market): Promise<RunTaskRequest> {
    const { cluster, taskDefinitions, subnets, securityGroups, publicIp } = this.#config;
    const { size, architecture } = FargateProvision.parse(order.provision);
    const { id, token } = machineOf(order);
    const environment = Object.entries({
      ...(await bootEnvironment(this.#account, architecture, token)),
      WAGGLE_PROVIDER: 'fargate',
    });
    return {
      cluster,
      taskDefinition: taskDefinitions[architecture],
      clientToken: `${order.clientToken}-${market}`,
      startedBy: startedBy(order.pool),
      capacityProviderStrategy: [{ capacityProvider: CAPACITY_PROVIDERS[market], weight: 1 }],
      networkConfiguration: {
        awsvpcConfiguration: {
          subnets,
          securityGroups,
          assignPublicIp: publicIp ? 'ENABLED' : 'DISABLED',
        },
      },
      overrides: {
        cpu: String(size.cpus * 1024),
        memory: String(size.memoryGb * 1024),
        containerOverrides: [
          { name: CONTAINER, environment: environment.map(([name, value]) => ({ name, value })) },
        ],
      },
      // Those of the CDK app.
      propagateTags: 'TASK_DEFINITION',
      tags: tagsOf(this.#account.cell, order.pool, id).map(([key, value]) => ({ key, value })),
    };
  }
}

function startedBy(pool: string): string {
  return `waggle/${pool}`;
}

/** The order was placed before, with URLs that were signed at another time. ECS says what came of it. */
function launchedBefore({ resourceIds: [task] = [] }: ConflictException): string {
  if (!task) throw new NoCapacity('Fargate started no task when this order was first placed');
  return task;
}
