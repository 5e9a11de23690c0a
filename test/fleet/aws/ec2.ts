/** The three EC2 calls that the provider makes, over EC2's query protocol. */
import { randomBytes } from 'node:crypto';
import type { Json } from '../../deployed/assembly.ts';
import { ACCOUNT, REGION, Refusal, type Region, tagContext } from './region.ts';

interface Ec2Instance {
  id: string;
  state: 'running' | 'terminated';
  market: 'spot' | 'on-demand';
  type: string;
  subnet: string;
  template: string;
  userData: string;
  tags: Record<string, string>;
}

const arn = (path: string) => `arn:aws:ec2:${REGION}:${ACCOUNT}:${path}`;
const list = (numbered: Json = {}): Json[] => Object.values(numbered);

/** `A.1.B=x` becomes `{ A: { 1: { B: 'x' } } }`. */
function parseQuery(body: string): Json {
  const input: Json = {};
  for (const [name, value] of new URLSearchParams(body)) {
    const path = name.split('.');
    let parent = input;
    for (const step of path.slice(0, -1)) {
      parent[step] ??= {};
      parent = parent[step];
    }
    parent[path.at(-1) ?? ''] = value;
  }
  return input;
}

export function xml(value: Json): string {
  if (Array.isArray(value)) return value.map((item) => xml({ item })).join('');
  if (typeof value !== 'object') return String(value).replace(/[<&]/g, (char) => `&#${char.charCodeAt(0)};`);
  return Object.entries(value)
    .map(([name, inner]) => (inner === undefined ? '' : `<${name}>${xml(inner)}</${name}>`))
    .join('');
}

export class Ec2 {
  readonly instances = new Map<string, Ec2Instance>();
  /** The ids of those with termination protection. */
  readonly protected = new Set<string>();
  /** By id. What a template names is authorized at each launch. */
  readonly templates = new Map<string, { securityGroups: string[]; roleArn: string }>();
  readonly #fleets = new Map<string, { request: string; reply: Json }>();
  readonly #region: Region;

  constructor(region: Region) {
    this.#region = region;
  }

  async handle(body: string): Promise<string> {
    const input = parseQuery(body);
    const action: 'CreateFleet' | 'TerminateInstances' | 'DescribeInstances' = input.Action;
    if (!this.#region.take(action)) throw new Refusal('RequestLimitExceeded', 'Request limit exceeded.', 503);
    return xml({ [`${action}Response`]: await this[action](input) });
  }

  async CreateFleet(input: Json) {
    const [{ LaunchTemplateSpecification: spec, Overrides }] = list(input.LaunchTemplateConfigs) as [Json];
    const { TotalTargetCapacity, DefaultTargetCapacityType: market } = input.TargetCapacitySpecification;
    const userData = Buffer.from(spec.LaunchTemplateSpecificationUserData, 'base64');
    const template = this.templates.get(spec.LaunchTemplateId);
    if (input.Type !== 'instant' || TotalTargetCapacity !== '1')
      throw new Error('only instant fleets of one');
    if (input.ClientToken.length > 64)
      throw new Refusal('InvalidParameterValue', 'The client token is too long');
    if (userData.length > 16_384)
      throw new Refusal('InvalidUserData.Malformed', 'User data is limited to 16 KB');
    if (!spec.Version) throw new Refusal('MissingParameter', 'The launch template needs a version');
    if (!template)
      throw new Refusal('InvalidLaunchTemplateId.NotFound', 'The launch template does not exist');

    const tagged: Record<string, Record<string, string>> = Object.fromEntries(
      list(input.TagSpecification).map(({ ResourceType, Tag }) => [
        ResourceType,
        Object.fromEntries(list(Tag).map(({ Key, Value }) => [Key, Value])),
      ]),
    );
    const choices = list(Overrides).toSorted((a, b) => a.Priority - b.Priority);
    const made = (kind: string) => ({
      resource: arn(`${kind}/*`),
      context: tagContext('Request', tagged[kind] ?? {}),
    });
    const used = [
      arn(`launch-template/${spec.LaunchTemplateId}`),
      `arn:aws:ec2:${REGION}::image/ami-1`,
      ...choices.map(({ SubnetId }) => arn(`subnet/${SubnetId}`)),
    ].map((resource) => ({ resource }));
    await this.#region.authorize('UnauthorizedOperation', [
      ...[...used, ...['fleet', 'instance', 'volume'].map(made)].map((on) => ({
        action: 'ec2:CreateFleet',
        ...on,
      })),
      ...[
        ...used,
        ...template.securityGroups.map((id) => ({ resource: arn(`security-group/${id}`) })),
        ...['instance', 'volume', 'network-interface'].map(made),
      ].map((on) => ({ action: 'ec2:RunInstances', ...on })),
      ...Object.keys(tagged).map((kind) => ({
        action: 'ec2:CreateTags',
        resource: arn(`${kind}/*`),
        context: { 'ec2:CreateAction': 'CreateFleet' },
      })),
      {
        action: 'iam:PassRole',
        resource: template.roleArn,
        context: { 'iam:PassedToService': 'ec2.amazonaws.com' },
      },
    ]);

    const request = JSON.stringify(input);
    const earlier = this.#fleets.get(input.ClientToken);
    if (earlier && earlier.request !== request) {
      throw new Refusal('IdempotentParameterMismatch', 'The client token was used with other parameters');
    }
    const instance = {
      market,
      template: spec.LaunchTemplateId,
      userData: userData.toString(),
      tags: tagged.instance ?? {},
    };
    const reply = earlier?.reply ?? this.#launch(instance, choices);
    this.#fleets.set(input.ClientToken, { request, reply });
    return reply;
  }

  /** An instant fleet answers 200, with an error for each choice that it tried in vain. */
  #launch(instance: Omit<Ec2Instance, 'id' | 'state' | 'type' | 'subnet'>, choices: Json[]) {
    const errorSet = [];
    for (const { InstanceType: type, SubnetId: subnet } of choices) {
      const errorCode = this.#obstacle(instance.market, type, subnet);
      if (errorCode) {
        errorSet.push({ errorCode, errorMessage: `No ${type} in ${subnet}`, lifecycle: instance.market });
        continue;
      }
      const id = `i-${randomBytes(9).toString('hex').slice(1)}`;
      this.instances.set(id, { ...instance, id, state: 'running', type, subnet });
      this.#region.quota[instance.market]--;
      return { errorSet, fleetInstanceSet: [{ instanceIds: [id], instanceType: type }] };
    }
    return { errorSet, fleetInstanceSet: [] };
  }

  #obstacle(market: Ec2Instance['market'], type: string, subnet: string) {
    const { soldOut, quota } = this.#region;
    if (!/\.\d*x?large$/.test(type)) return 'InvalidFleetConfiguration';
    if (quota[market] <= 0) return market === 'spot' ? 'MaxSpotInstanceCountExceeded' : 'VcpuLimitExceeded';
    if (soldOut.has(market) || soldOut.has(`${market} ${type} ${subnet}`))
      return 'InsufficientInstanceCapacity';
    return this.#region.take('instances') ? undefined : 'RequestLimitExceeded';
  }

  async TerminateInstances(input: Json) {
    const ids: string[] = list(input.InstanceId);
    if (ids.length < 1 || ids.length > 1000)
      throw new Refusal('InvalidParameterCombination', '1 to 1000 instances');
    await this.#region.authorize(
      'UnauthorizedOperation',
      ids.map((id) => ({
        action: 'ec2:TerminateInstances',
        resource: arn(`instance/${id}`),
        context: tagContext('Resource', this.instances.get(id)?.tags ?? {}),
      })),
    );
    const unknown = ids.find((id) => !this.instances.has(id));
    if (unknown)
      throw new Refusal('InvalidInstanceID.NotFound', `The instance ID '${unknown}' does not exist`);
    // As if all were in one zone.
    const kept = ids.find((id) => this.protected.has(id));
    if (kept) throw new Refusal('OperationNotPermitted', `The instance '${kept}' may not be terminated`);
    for (const id of ids) Object.assign(this.instances.get(id) ?? {}, { state: 'terminated' });
    return { instancesSet: ids.map((instanceId) => ({ instanceId })) };
  }

  async DescribeInstances(input: Json) {
    await this.#region.authorize('UnauthorizedOperation', [
      { action: 'ec2:DescribeInstances', resource: '*' },
    ]);
    const filters = list(input.Filter).map(({ Name, Value }) => ({ name: Name, values: list(Value) }));
    if (filters.some(({ values }) => values.length > 200))
      throw new Refusal('FilterLimitExceeded', '200 at most');
    const field = ({ id, state, tags }: Ec2Instance, name: string) =>
      name.startsWith('tag:')
        ? tags[name.slice(4)]
        : { 'instance-id': id, 'instance-state-name': state }[name];
    // EC2 filters each page, so one may be empty and yet not the last.
    const [page, nextToken] = this.#region.page([...this.instances.values()], input.NextToken);
    const reservationSet = page
      .filter((instance) => filters.every(({ name, values }) => values.includes(field(instance, name))))
      .map(({ id, tags }) => ({
        instancesSet: [
          { instanceId: id, tagSet: Object.entries(tags).map(([key, value]) => ({ key, value })) },
        ],
      }));
    return { reservationSet, nextToken };
  }
}
