/**
 * An instance for each job. Each is an instant fleet of one: its user data holds its own token, and EC2 picks among
 * all of the pool's types and zones in a single call.
 */
import {
  type _InstanceType,
  CreateFleetCommand,
  type CreateFleetRequest,
  DescribeInstancesCommand,
  EC2Client,
  TerminateInstancesCommand,
} from '@aws-sdk/client-ec2';
import * as z from 'zod';
import { architectureOf, Ec2Provision, type Market } from '../../../../protocol/ci/provisions.ts';
import { type Ec2Config, LAUNCHES_PER_SECOND } from '../../../platform/config/providers.ts';
import { batches } from '../../../platform/runtime/batches.ts';
import type { Instance, LaunchLimits, LaunchOrder, Provider } from '../../../platform/runtime/provider.ts';
import { type Account, machineOf } from './account.ts';
import { bootEnvironment, userData } from './boot.ts';
import { Pace } from './pace.ts';
import { refusal, refused, withFallback } from './refusals.ts';
import { TAGS, tagsOf } from './tags.ts';

/** The bucket of a mutating call, such as CreateFleet, in a new account. */
const CALLS = { burst: 50, perSecond: 5 };
const FILTER_VALUES = 200;
const LIVE = ['pending', 'running', 'stopping', 'stopped'];

/** EC2 knows types that are newer than the SDK's list. */
const InstanceType = z.custom<_InstanceType>();

export class Ec2Provider implements Provider {
  readonly limits: LaunchLimits;
  readonly #account: Account;
  readonly #config: Ec2Config;
  readonly #client: EC2Client;
  readonly #launches: Pace;

  constructor(account: Account, config: Ec2Config) {
    const share = config.launchesPerSecond / LAUNCHES_PER_SECOND.ec2;
    const burst = Math.ceil(CALLS.burst * share);
    this.limits = { perOrder: 1, burst, perSecond: config.launchesPerSecond };
    this.#account = account;
    this.#config = config;
    this.#client = new EC2Client(account.clientOptions);
    this.#launches = new Pace(account, 'CreateFleet', burst, CALLS.perSecond * share);
  }

  async launch(order: LaunchOrder): Promise<Instance[]> {
    const { id } = machineOf(order);
    const ref = await withFallback(Ec2Provision.parse(order.provision).market, async (market) => {
      const request = await this.#fleetRequest(order, market);
      await this.#launches.turn();
      const reply = await this.#client.send(new CreateFleetCommand(request)).catch((error: unknown) => {
        // The order was placed before, with URLs that were signed at another time.
        if (isNamed(error, /^IdempotentParameterMismatch$/)) return undefined;
        return refused(error);
      });
      if (!reply) return this.#launchedBefore(id);
      const [started] = reply.Instances?.flatMap(({ InstanceIds = [] }) => InstanceIds) ?? [];
      if (started) return started;
      throw refusal(
        (reply.Errors ?? []).map(({ ErrorCode, ErrorMessage }) => `${ErrorCode}: ${ErrorMessage}`),
      );
    });
    return [{ id, ref }];
  }

  async terminate(refs: string[]): Promise<void> {
    for (const batch of batches(refs, FILTER_VALUES)) {
      await this.#end(batch).catch(async (error: unknown) => {
        // One unknown id fails the whole call, and may fail it as unauthorized, since it has no tag to allow it by.
        if (!isNamed(error, /^(InvalidInstanceID|UnauthorizedOperation)/)) refused(error);
        const live = await this.#find('instance-id', batch);
        if (live.length > 0) await this.#end(live.map(({ ref }) => ref)).catch(refused);
      });
    }
  }

  list(pool: string): Promise<Instance[]> {
    return this.#find(`tag:${TAGS.pool}`, [pool]);
  }

  async #fleetRequest(order: LaunchOrder, market: Market): Promise<CreateFleetRequest> {
    const { templates, subnets, metadataUrl } = this.#config;
    const { size } = Ec2Provision.parse(order.provision);
    const { id, token } = machineOf(order);
    const architecture = architectureOf(size);
    const script = userData({
      ...(await bootEnvironment(this.#account, architecture, token)),
      WAGGLE_PROVIDER: 'ec2',
      ...(market === 'spot' && {
        WAGGLE_SPOT_TOKEN_URL: `${metadataUrl}/latest/api/token`,
        WAGGLE_SPOT_NOTICE_URL: `${metadataUrl}/latest/meta-data/spot/instance-action`,
      }),
    });
    const Tags = tagsOf(this.#account.cell, order.pool, id).map(([Key, Value]) => ({ Key, Value }));
    return {
      Type: 'instant',
      ClientToken: `${order.clientToken}-${market}`,
      TargetCapacitySpecification: { TotalTargetCapacity: 1, DefaultTargetCapacityType: market },
      ...(market === 'spot'
        ? { SpotOptions: { AllocationStrategy: 'price-capacity-optimized' } }
        : { OnDemandOptions: { AllocationStrategy: 'prioritized' } }),
      LaunchTemplateConfigs: [
        {
          LaunchTemplateSpecification: {
            LaunchTemplateId: templates[architecture].id,
            Version: templates[architecture].version,
            LaunchTemplateSpecificationUserData: Buffer.from(script).toString('base64'),
          },
          Overrides: size.flatMap((type, Priority) =>
            subnets.map((SubnetId) => ({ InstanceType: InstanceType.parse(type), SubnetId, Priority })),
          ),
        },
      ],
      TagSpecifications: [
        { ResourceType: 'instance', Tags },
        { ResourceType: 'volume', Tags },
      ],
    };
  }

  /** One that somebody has protected fails the call for its whole zone. It is left, and the audit reports it as a leak. */
  async #end(InstanceIds: string[]): Promise<void> {
    try {
      await this.#client.send(new TerminateInstancesCommand({ InstanceIds, SkipOsShutdown: true }));
    } catch (error) {
      if (!isNamed(error, /^OperationNotPermitted$/)) throw error;
      if (InstanceIds.length === 1) return;
      for (const half of batches(InstanceIds, Math.ceil(InstanceIds.length / 2))) await this.#end(half);
    }
  }

  async #launchedBefore(id: string): Promise<string> {
    const [found] = await this.#find(`tag:${TAGS.machine}`, [id]);
    if (!found) throw new Error(`machine ${id} was ordered before, and EC2 does not list it`);
    return found.ref;
  }

  /** Among this cell's live instances. */
  async #find(Name: string, Values: string[]): Promise<Instance[]> {
    const Filters = [
      { Name: `tag:${TAGS.cell}`, Values: [this.#account.cell] },
      { Name: 'instance-state-name', Values: LIVE },
      { Name, Values },
    ];
    const found: Instance[] = [];
    let NextToken: string | undefined;
    do {
      const command = new DescribeInstancesCommand({ Filters, MaxResults: 1000, NextToken });
      const page = await this.#client.send(command).catch(refused);
      for (const { InstanceId, Tags } of page.Reservations?.flatMap(({ Instances = [] }) => Instances) ??
        []) {
        const id = Tags?.find(({ Key }) => Key === TAGS.machine)?.Value;
        if (id && InstanceId) found.push({ id, ref: InstanceId });
      }
      NextToken = page.NextToken;
    } while (NextToken);
    return found;
  }
}

function isNamed(error: unknown, name: RegExp): boolean {
  return error instanceof Error && name.test(error.name);
}
