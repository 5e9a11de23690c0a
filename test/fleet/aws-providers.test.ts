/** The EC2 and Fargate providers, with the real SDK, against a stand-in that refuses as AWS does. */
import { describe, expect, test } from 'vitest';
import { NoCapacity, ProviderFault, Throttled } from '../../cells/platform/runtime/provider.ts';
import { architectureOf, Provision } from '../../protocol/ci/provisions.ts';
import { ecsArn } from './aws/ecs.ts';
import { type StandIn, startStandIn } from './aws/stand-in.ts';
import { orderOf, providerContract } from './provider-contract.ts';

const SUBJECTS = {
  ec2: {
    provision: Provision.parse({ provider: 'ec2', size: ['m7g.large', 'c7g.large'] }),
    unknownRef: 'i-00000000000000000',
    bucket: 'CreateFleet',
    machines: ({ ec2 }: StandIn) => [...ec2.instances.values()],
    given: ({ ec2 }: StandIn, ref: string) => ec2.instances.get(ref),
  },
  fargate: {
    provision: Provision.parse({ provider: 'fargate', size: { cpus: 2, memoryGb: 4 }, market: 'spot' }),
    unknownRef: ecsArn(`task/waggle-one/${'0'.repeat(32)}`),
    bucket: 'RunTask',
    machines: ({ ecs }: StandIn) => [...ecs.tasks.values()],
    given: ({ ecs }: StandIn, ref: string) => ecs.tasks.get(ref),
  },
} as const;

async function start(name: 'ec2' | 'fargate', options?: { maxAttempts: number }) {
  const aws = await startStandIn();
  const config = aws.addCell('one');
  const provider = (await aws.connect(config, options))[name];
  const markets = () => SUBJECTS[name].machines(aws).map(({ market }) => market);
  const launch = (changes = {}) => provider.launch(orderOf({ ...SUBJECTS[name].provision, ...changes }));
  return { aws, region: aws.region, config, provider, markets, launch };
}

describe.each(['ec2', 'fargate'] as const)('%s', (name) => {
  const { provision, unknownRef, bucket, given } = SUBJECTS[name];

  providerContract(name, async () => {
    const { aws, provider } = await start(name);
    const neighbour = (await aws.connect(aws.addCell('two')))[name];
    return { provider, provision, unknownRef, neighbour, given: (ref) => JSON.stringify(given(aws, ref)) };
  });

  test('spot falls back to on-demand when it is sold out or past its quota, and comes back', async () => {
    const { region, launch, markets } = await start(name);
    region.soldOut.add('spot');
    await launch();
    region.soldOut.clear();
    region.quota.spot = 1;
    await launch();
    await launch();
    expect(markets()).toEqual(['on-demand', 'spot', 'on-demand']);
  });

  test('an order for on-demand never gets spot', async () => {
    const { region, launch, markets } = await start(name);
    await launch({ market: 'on-demand' });
    region.soldOut.add('on-demand');
    await expect(launch({ market: 'on-demand' })).rejects.toThrow(NoCapacity);
    expect(markets()).toEqual(['on-demand']);
  });

  test("with no machine in either market, it gives AWS's reason", async () => {
    const { region, launch } = await start(name);
    region.quota = { spot: 0, 'on-demand': 0 };
    await expect(launch()).rejects.toMatchObject({
      name: 'NoCapacity',
      message: expect.stringMatching(/vcpu/i),
    });
  });

  test('throttling is told apart from failure, and buys no on-demand machine', async () => {
    const { region, launch, markets } = await start(name);
    region.drain(bucket);
    await expect(launch()).rejects.toThrow(Throttled);
    await region.clock.sleep(1000);
    region.drain(name === 'ec2' ? 'instances' : 'tasks');
    await expect(launch()).rejects.toThrow(Throttled);
    expect(markets()).toEqual([]);
  });

  test('a missing permission is a fault that names it', async () => {
    const { region, provider, launch } = await start(name);
    const refs = (await launch()).map(({ ref }) => ref);
    region.allows = ({ action }) => !/PassRole|Terminate|StopTask/.test(action);
    await expect(launch()).rejects.toMatchObject({
      name: 'ProviderFault',
      message: expect.stringMatching(/PassRole/),
    });
    await expect(provider.terminate(refs)).rejects.toThrow(ProviderFault);
  });

  test('a lost reply is asked for again, and starts no second machine', async () => {
    const { aws, launch, markets } = await start(name, { maxAttempts: 2 });
    aws.faults.repliesToLose = 1;
    expect(await launch()).toHaveLength(1);
    expect(markets()).toEqual(['spot']);
  });

  test('a reply that stays lost is a passing error, and does not fall back', async () => {
    const { aws, launch, markets } = await start(name);
    aws.faults.repliesToLose = 1;
    await expect(launch()).rejects.toMatchObject({ name: 'Error' });
    expect(markets()).toEqual(['spot']);
  });

  test.each(['spot', 'on-demand'])(
    'an order that got %s is the same order when signed afresh',
    async (market) => {
      const { aws, region, config, provider, markets } = await start(name);
      const order = orderOf(provision);
      if (market === 'on-demand') region.soldOut.add('spot');
      const first = await provider.launch(order);
      region.soldOut.clear();
      const later = (await aws.connect(config, { accessKeyId: 'second' }))[name];
      expect(await later.launch(order)).toEqual(first);
      expect(markets()).toEqual([market]);
    },
  );

  test('a whole burst that falls back is never throttled, and is listed and ended page by page', async () => {
    const { region, provider, launch } = await start(name);
    region.soldOut.add('spot');
    region.pageSize = 30;
    for (let machine = 0; machine < provider.limits.burst; machine++) await launch();
    const listed = await provider.list('linux');
    expect(listed).toHaveLength(provider.limits.burst);
    await provider.terminate(listed.map(({ ref }) => ref));
    expect(await provider.list('linux')).toEqual([]);
    expect(region.throttled).toBe(0);
  });

  test("a cell's limits are its share of the account's", async () => {
    const { aws, config, provider } = await start(name);
    config.providers[name].launchesPerSecond /= 2;
    const { burst, perSecond } = (await aws.connect(config))[name].limits;
    expect([burst * 2, perSecond * 2]).toEqual([provider.limits.burst, provider.limits.perSecond]);
  });
});

test("EC2 tries every zone for a pool's first type, and then its next", async () => {
  const { aws, region, launch } = await start('ec2');
  for (const soldOut of ['m7g.large subnet-a', 'm7g.large subnet-b']) {
    region.soldOut.add(`on-demand ${soldOut}`);
    await launch({ market: 'on-demand' });
  }
  expect([...aws.ec2.instances.values()]).toMatchObject([
    { type: 'm7g.large', subnet: 'subnet-b' },
    { type: 'c7g.large', subnet: 'subnet-a' },
  ]);
});

test('an instance that somebody has protected saves no other, and holds nothing up', async () => {
  const { aws, provider, launch } = await start('ec2');
  const machines = [...(await launch()), ...(await launch()), ...(await launch())];
  aws.ec2.protected.add(machines[1].ref);
  await provider.terminate(machines.map(({ ref }) => ref));
  expect(await provider.list('linux')).toEqual([machines[1]]);
});

test('a type that EC2 does not have is a fault, unless the others are only sold out', async () => {
  const { region, launch } = await start('ec2');
  await expect(launch({ size: ['m7g.lrage'] })).rejects.toThrow(ProviderFault);
  region.soldOut.add('spot').add('on-demand');
  await expect(launch({ size: ['m7g.lrage', 'm7g.large'] })).rejects.toThrow(NoCapacity);
});

test("an instance gets its architecture's template and Node, and only spot watches for a notice", async () => {
  const { aws, launch } = await start('ec2');
  await launch();
  await launch({ size: ['m7i.large'], market: 'on-demand' });
  const seen = [...aws.ec2.instances.values()].map(({ template, userData }) => [
    template,
    /NODE_URL=.*\/assets\/([a-z]+64)/.exec(userData)?.[1],
    userData.includes('export WAGGLE_SPOT_NOTICE_URL='),
  ]);
  expect(seen).toEqual([
    ['lt-arm64', 'arm64', true],
    ['lt-x64', 'x64', false],
  ]);
});

test("a task gets its pool's size and architecture", async () => {
  const { aws, launch } = await start('fargate');
  await launch({ size: { cpus: 0.5, memoryGb: 3 }, architecture: 'arm64' });
  expect([...aws.ecs.tasks.values()][0]?.request).toMatchObject({
    taskDefinition: expect.stringContaining('arm64'),
    overrides: { cpu: '512', memory: '3072' },
  });
});

test('Arm is told from the name of an instance type', () => {
  const arm = ['a1.large', 't4g.nano', 'c7gn.xlarge', 'g5g.xlarge', 'im4gn.large', 'x2gd.metal'];
  const x64 = ['m7i-flex.large', 'g4dn.xlarge', 'g5.xlarge', 'c7a.large', 'gr6.4xlarge', 'u-6tb1.metal'];
  expect([...arm, ...x64].filter((type) => architectureOf([type]) === 'arm64')).toEqual(arm);
});

test.each([
  [{ provider: 'ec2', size: ['m7g.large', 'm7i.large'] }, 'all x64 or all Arm'],
  [{ provider: 'ec2', size: ['m7g.large', 'm7g.large'] }, 'named twice'],
  [{ provider: 'fargate', size: { cpus: 3, memoryGb: 8 } }, 'one of 0.25, 0.5, 1, 2, 4, 8, 16 CPUs'],
  [{ provider: 'fargate', size: { cpus: 8, memoryGb: 18 } }, '16 to 60 GB, in steps of 4'],
])('a size that AWS would refuse is refused at once: %j', (provision, reason) => {
  expect(() => Provision.parse(provision)).toThrow(reason);
});
