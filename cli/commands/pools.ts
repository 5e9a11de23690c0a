import { type Command, InvalidArgumentError } from 'commander';
import { putPool } from '../../protocol/admin/admin.ts';
import { listCells } from '../../protocol/admin/router.ts';
import {
  ContainerLimits,
  changePool,
  createMachineToken,
  haveSameSettings,
  listPools,
  listUsablePools,
  PoolOrder,
  type PoolSettings,
  type PoolView,
  removePool,
  reusesRunners,
} from '../../protocol/ci/pools.ts';
import { Provision } from '../../protocol/ci/provisions.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { ownerOf } from '../../protocol/core/tokens.ts';
import { BadInput, validated } from '../core/bad-input.ts';
import { columns, moment } from '../display/text.ts';
import { placementsAt } from '../session/placements.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { serverOf } from '../session/server.ts';
import { asCellAdmin, repeatable, wholeNumber } from './options.ts';

interface SettingOptions extends RequestOptions {
  label?: string[];
  provider?: string[];
  min?: number;
  max?: number;
  warm?: number;
  reuse?: boolean;
  limits?: boolean;
  cpus?: number;
  memoryMb?: number;
  disk?: string;
  diskMbps?: number;
  diskIops?: number;
}

type PlacedPool = PoolView & { cell?: string };

export function register(program: Command): void {
  const pool = program.command('pool').description('manage pools of runners, and the machines behind them');
  const command = (name: string, description: string) =>
    asCellAdmin(pool.command(name)).description(description);
  const existing = ['<NAME>', 'as "pool list" prints it'] as const;
  const label = [
    '--label <LABEL>',
    'a runs-on label that it serves, such as "ubuntu-*" (repeatable)',
  ] as const;

  withSettings(
    command('add', 'create a pool; at a router, a shared one in every cell')
      .argument('<NAME>', 'lower-case letters, digits and hyphens')
      .requiredOption(...label, repeatable)
      .option('--tenant <NAME>', 'serve this tenant alone (default: all)')
      .option('--replace', 'if the pool exists, replace all its settings, its tenant included'),
  ).action(addPool);

  command(
    'list',
    "list the pools of every cell, with their machines; with a tenant's token, the pools and labels that its jobs can use",
  ).action(list);

  withSettings(
    command('set', 'change the settings that are named, and keep the others')
      .argument(...existing)
      .option(...label, repeatable)
      .option('--no-limits', "lift the containers' limits, but for those that are named"),
  ).action(setPool);

  command('drain', 'send a pool no new jobs, and let its machines go once those that it has are done')
    .argument(...existing)
    .option('--undo', 'send it jobs again')
    .action(drain);

  command(
    'rm',
    'remove a pool and revoke its tokens; running jobs finish, and queued ones look for another pool',
  )
    .argument(...existing)
    .action(remove);

  command('join', 'print the command with which a machine of your own takes one job')
    .argument('<NAME>', "the pool; a tenant's admin may name only that tenant's own")
    .action(join);
}

function withSettings(command: Command): Command {
  const machines = wholeNumber(0, 100_000);
  const positive = wholeNumber(1, 100_000_000);
  return command
    .option(
      '--provider <SPEC>',
      'where its machines come from, best first, or "none" (repeatable)',
      repeatable,
    )
    .option('--min <N>', 'the fewest machines that it keeps (at first 0)', machines)
    .option('--max <N>', 'the most machines, booting and busy ones included (at first 100)', machines)
    .option(
      '--warm <MINUTES>',
      'how long after its last job it keeps machines ready, up to 15 (at first 15)',
      decimal,
    )
    .option('--reuse', "let a runner take job after job, so that any job can take any other's secrets")
    .option(
      '--no-reuse',
      'take single-use runners only, as a shared pool or one with a provider does by default',
    )
    .option('--cpus <N>', "the most cores for each of a job's containers", decimal)
    .option('--memory-mb <N>', "the most memory for each of a job's containers", positive)
    .option(
      '--disk <DEVICE>',
      "the host's disk, such as /dev/nvme0n1, that --disk-mbps and --disk-iops limit",
    )
    .option('--disk-mbps <N>', 'MB a second that each container may read, and write', positive)
    .option('--disk-iops <N>', 'reads a second for each container, and writes', positive)
    .addHelpText(
      'after',
      `
A provider's SPEC is one of:
  ec2:TYPE[,TYPE...][:spot|:on-demand]                 such as ec2:m7g.large,m6g.large
  fargate:CPUSxGB[:spot|:on-demand][:x64|:arm64]       such as fargate:2x8
  local                                                processes, under "waggle up"`,
    );
}

function decimal(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a number, such as 2 or 0.5.');
}

async function addPool(
  name: string,
  options: SettingOptions & { tenant?: string; replace?: boolean },
): Promise<void> {
  const pool = validated(PoolOrder, {
    name,
    tenant: options.tenant,
    ...settingsIn(options),
    containers: limitsIn(options),
  });
  const { replace = false } = options;
  if (!replace) await refuseToReplace(pool, options);
  await ask(options, putPool, { ...pool, replace });
  answer(options, pool, describe(pool));
}

/** Each cell refuses it too, but a router would by then have made the pool in its other cells. A mere repeat passes. */
async function refuseToReplace(pool: PoolOrder, options: RequestOptions): Promise<void> {
  // A router puts a tenant's pool in that tenant's cell alone.
  const placements = pool.tenant && !options.cell ? await placementsAt(options) : undefined;
  const cell = options.cell ?? placements?.find(({ tenant }) => tenant === pool.tenant)?.cell;
  const other = (await poolsNamed(pool.name, { ...options, cell })).find(
    (found) => !haveSameSettings(found, pool),
  );
  if (!other) return;
  throw new BadInput(
    `there is a pool "${pool.name}" already, ${whose(other)}. Change it with "waggle pool set", or replace all its settings with --replace`,
  );
}

/** A router passes a change on to every cell that has a pool of that name. */
async function refuseSeveralOwners(name: string, options: RequestOptions): Promise<void> {
  if (options.cell) return;
  const pools = await poolsNamed(name, options);
  if (new Set(pools.map(({ tenant }) => tenant)).size > 1)
    throw new BadInput(
      `"${name}" names different pools: ${pools.map(whose).join(', ')}. Say which with --cell`,
    );
}

async function poolsNamed(name: string, options: RequestOptions): Promise<PlacedPool[]> {
  return (await poolsAt(options)).filter((pool) => pool.name === name);
}

function whose({ tenant = 'all tenants', cell }: PlacedPool): string {
  return `for ${tenant}${cell ? ` in cell ${cell}` : ''}`;
}

async function setPool(name: string, options: SettingOptions): Promise<void> {
  const change = {
    ...settingsIn(options),
    containers: options.limits === false ? {} : undefined,
    containerChanges: limitsIn(options),
  };
  if (Object.values(change).every((value) => value === undefined))
    throw new BadInput('name a setting to change: see waggle pool set --help');
  await refuseSeveralOwners(name, options);
  const pool = await ask(options, changePool, { name, ...change });
  answer(options, pool, describe(pool));
}

async function drain(name: string, options: RequestOptions & { undo?: boolean }): Promise<void> {
  await refuseSeveralOwners(name, options);
  const pool = await ask(options, changePool, { name, draining: !options.undo });
  answer(options, pool, [`Pool ${name} ${pool.draining ? 'gets no new jobs' : 'gets jobs again'}`]);
}

async function remove(name: string, options: RequestOptions): Promise<void> {
  await refuseSeveralOwners(name, options);
  const reply = await ask(options, removePool, { name });
  if (!reply.removed) throw new BadInput(`there is no pool "${name}"`);
  answer(options, reply, [`Removed pool ${name}`]);
}

async function join(pool: string, options: RequestOptions): Promise<void> {
  const reply = await ask({ ...options, pool }, createMachineToken, { pool });
  if (!options.json) console.error(`Good for one job. Start it before ${moment(reply.expiresAt)}:`);
  answer(options, reply, [`waggle runner --url ${reply.url} --token ${reply.token}`]);
}

/** A router of several cells asks which is meant, and is then asked for each. */
async function poolsAt(options: RequestOptions): Promise<PlacedPool[]> {
  try {
    return (await ask(options, listPools, {})).pools;
  } catch (error) {
    if (options.cell || !(error instanceof ApiError && error.code === 'invalid')) throw error;
  }
  const { cells } = await ask(options, listCells, {});
  const inCell = async (cell: string) =>
    (await ask({ ...options, cell }, listPools, {})).pools.map((pool) => ({ cell, ...pool }));
  return (await Promise.all(cells.map(({ name }) => inCell(name)))).flat();
}

async function listForTenant(options: RequestOptions): Promise<void> {
  const listed = await ask(options, listUsablePools, {}, 'admin');
  const rows = listed.pools.map((pool) => [
    ...[pool.name, pool.shared ? 'all tenants' : 'this tenant', pool.labels.join(',')],
    (['draining', 'reuse'] as const).filter((note) => pool[note]).join(','),
  ]);
  answer(options, listed, columns(['POOL', 'FOR', 'LABELS', 'NOTES'], rows));
}

async function list(options: RequestOptions): Promise<void> {
  if (ownerOf(serverOf(options, 'admin').token)) return listForTenant(options);
  const pools = await poolsAt(options);
  const heads = [
    ...(pools.some(({ cell }) => cell) ? ['CELL'] : []),
    'POOL',
    'TENANT',
    'LABELS',
    'PROVIDERS',
    'MIN',
    'MAX',
    'BOOTING',
    'IDLE',
    'BUSY',
    'QUEUED',
    'NOTES',
  ];
  answer(options, { pools }, [
    ...columns(
      heads,
      pools.map((pool) => [...(pool.cell ? [pool.cell] : []), ...rowOf(pool)]),
    ),
    ...pools.flatMap(({ cell, name, breakers }) =>
      breakers.map(
        ({ provider, cause, until }) =>
          `${name}${cell ? ` in cell ${cell}` : ''}: ${provider} ${cause}. Next try at ${moment(until)}`,
      ),
    ),
  ]);
}

function rowOf(pool: PoolView): string[] {
  const { name, tenant = '(all)', labels, providers, min, max, machines, queued } = pool;
  const counts = [min, max, machines.booting, machines.idle, machines.busy, queued];
  const notes = (['draining', 'reuse', 'declared'] as const).filter((note) => pool[note]);
  return [
    ...[name, tenant, labels.join(','), providers.map(spell).join(' ') || '-'],
    ...counts.map((count) => (providers.length > 0 ? String(count) : '-')),
    notes.join(','),
  ];
}

function describe(pool: PoolSettings & { name: string }): string[] {
  const { name, labels, tenant, providers, min, max } = pool;
  const lines = [`Pool ${name}: ${labels.join(', ')}, for ${tenant ?? 'all tenants'}`];
  if (providers.length > 0)
    lines.push(`${min} to ${max} machines, from ${providers.map(spell).join(', then ')}`);
  else if (!reusesRunners(pool))
    lines.push(`Each runner takes one job. Bring one with: waggle pool join ${name}`);
  return lines;
}

function settingsIn(options: SettingOptions) {
  const { label, provider, min, max, warm: warmMinutes, reuse } = options;
  return {
    ...{ min, max, warmMinutes, reuse },
    labels: label?.flatMap((list) => list.split(',').map((label) => label.trim())),
    providers: provider?.filter((spec) => spec !== 'none').map(provisionIn),
  };
}

function limitsIn({ cpus, memoryMb, disk, diskMbps, diskIops }: SettingOptions): ContainerLimits | undefined {
  if (disk === undefined && (diskMbps ?? diskIops))
    throw new BadInput('a limit on I/O needs --disk, the device');
  const io =
    disk === undefined ? undefined : { device: disk, mbPerSecond: diskMbps, operationsPerSecond: diskIops };
  if ((cpus ?? memoryMb ?? io) === undefined) return undefined;
  return validated(ContainerLimits, { cpus, memoryMb, io });
}

function provisionIn(spec: string): Provision {
  const [provider, size, ...words] = spec.split(':');
  const wrong = () =>
    new BadInput(`--provider ${spec}: write it like ec2:m7g.large,m6g.large:spot, fargate:2x8 or local`);
  const choices = Object.fromEntries(
    words.map((word) => [/64$/.test(word) ? 'architecture' : 'market', word]),
  );
  if (Object.keys(choices).length < words.length) throw wrong();
  if (provider === 'local' && size === undefined) return { provider };
  if (provider === 'ec2' && size)
    return validated(Provision, { provider, size: size.split(','), ...choices });
  const [, cpus, memoryGb] = /^([\d.]+)x([\d.]+)$/.exec(size ?? '') ?? [];
  if (provider !== 'fargate' || !cpus) throw wrong();
  return validated(Provision, {
    provider,
    size: { cpus: Number(cpus), memoryGb: Number(memoryGb) },
    ...choices,
  });
}

function spell(provision: Provision): string {
  switch (provision.provider) {
    case 'ec2':
      return `ec2:${provision.size.join(',')}:${provision.market}`;
    case 'fargate':
      return `fargate:${provision.size.cpus}x${provision.size.memoryGb}:${provision.market}:${provision.architecture}`;
    case 'local':
      return 'local';
  }
}
