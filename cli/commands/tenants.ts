/** The platform admin's commands about one tenant or all, at a router or at a lone cell. */

import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { putTenant, type TenantSettings } from '../../protocol/admin/admin.ts';
import {
  cancelMove,
  getPlacement,
  moveTenant,
  type Placement,
  placeTenant,
} from '../../protocol/admin/router.ts';
import {
  changeTenant,
  getTenant,
  listTenants,
  removeTenant,
  suspendTenant,
  type TenantView,
} from '../../protocol/admin/tenancy.ts';
import { ApiError, isRetryable } from '../../protocol/core/errors.ts';
import { CANARY } from '../../protocol/core/names.ts';
import { BadInput, EXIT, type ExitCode, validated } from '../core/bad-input.ts';
import { columns, count, oneLine } from '../display/text.ts';
import { describeMove, placementsAt, requireRouter } from '../session/placements.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { asAdmin, type Exit, wholeNumber } from './options.ts';
import { registerExport } from './tenant-export.ts';

type SettingsOptions = RequestOptions & Partial<TenantSettings>;

export function register(program: Command, exit: Exit): void {
  const tenant = program
    .command('tenant')
    .description('add, list, change, move, export, import or remove tenants');
  const onTenant = (name: string) =>
    asAdmin(tenant.command(name)).argument('<NAME>', 'lower-case letters, digits and hyphens');

  withSettings(onTenant('add'), (value) => ` (default: ${value})`)
    .description('create a tenant')
    .option('--cell <NAME>', 'where it is to live (default: the emptiest cell)')
    .action(add);
  asAdmin(tenant.command('list')).description('list the tenants, and their cells').action(list);
  onTenant('show')
    .description("show a tenant's settings, its cell and how far its move has got")
    .action(show);
  withSettings(onTenant('set'), () => '')
    .description('change some settings, and keep the others')
    .action(set);
  onTenant('suspend')
    .description("refuse a tenant's events and hold its queued jobs; running jobs go on")
    .option('--reason <TEXT>', "the tenant's people are shown it")
    .action((name, options) => suspend(name, true, options));
  onTenant('resume')
    .description('end a suspension')
    .action((name, options) => suspend(name, false, options));
  onTenant('move')
    .summary('move a tenant to another cell while it runs jobs')
    .description(
      'move a tenant to another cell while it runs jobs; the router carries on without this command',
    )
    .option('--to <CELL>', 'where to (default: the emptiest other cell)')
    .option('--wait', 'return when all has followed, not as soon as new runs start in the new cell')
    .option('--cancel', 'roll back a move that has not switched yet')
    .action(async (name, options) => exit(await moveTo(name, options)));
  registerExport(tenant);
  onTenant('rm')
    .description('remove a tenant, and delete its runs, logs, secrets, tokens and pools')
    .option('--yes', 'confirm it: nothing can bring the data back')
    .action(remove);
}

function withSettings(command: Command, usual: (value: number) => string): Command {
  return command
    .option('--weight <N>', `its share of a contested pool${usual(1)}`, wholeNumber(1, 1000))
    .option('--cap <N>', `the most jobs that it runs at once${usual(1000)}`, wholeNumber(1, 30_000))
    .option(
      '--event-limit <N>',
      `events started in 10 seconds; the rest wait${usual(3000)}`,
      wholeNumber(1, 100_000),
    );
}

function summary({ name, weight, cap }: TenantSettings & { name: string }, cell?: string): string {
  return `Tenant ${name}${cell ? `, in cell ${cell}` : ''}: weight ${weight}, at most ${count(cap, 'job')} at once`;
}

function standingOf({ standing }: TenantView): string {
  return standing.state === 'suspended' && standing.reason
    ? `suspended (${standing.reason})`
    : standing.state;
}

async function add(name: string, { cell: named, ...options }: SettingsOptions): Promise<void> {
  const { weight, cap, eventLimit } = options;
  const tenant = validated(putTenant.input, { name, weight, cap, eventLimit });
  await refuseToReplace(tenant, options);
  let cell: string | undefined;
  if (await placementsAt(options)) {
    ({ cell } = await ask(options, placeTenant, {
      tenant: name,
      cell: named,
      weight,
      cap,
      eventLimit,
      replace: false,
    }));
  } else if (named) {
    throw new BadInput("--cell needs the router's address, and the server is a cell");
  } else {
    await ask(options, putTenant, { ...tenant, replace: false });
  }
  answer(options, { ...tenant, cell }, [summary(tenant, cell)]);
}

/** The cell refuses it too, but cannot say which command to use. A mere repeat passes. */
async function refuseToReplace(
  tenant: TenantSettings & { name: string },
  options: RequestOptions,
): Promise<void> {
  const found = await ask(options, getTenant, { name: tenant.name }).catch((error: unknown) => {
    if (!(error instanceof ApiError && error.code === 'not-found')) throw error;
  });
  if (!found || found.standing.state === 'removing') return;
  if ((['weight', 'cap', 'eventLimit'] as const).some((setting) => found[setting] !== tenant[setting])) {
    throw new BadInput(
      `there is a tenant "${tenant.name}" already, with other settings. Change it with "waggle tenant set"`,
    );
  }
}

interface Row extends Partial<Omit<Placement, 'tenant'>> {
  name: string;
  view?: TenantView;
}

/** A cell that does not answer leaves its tenants' settings out, and no more. */
async function rowsOf(options: RequestOptions, placements: Placement[]): Promise<Row[]> {
  const inCell = async ([cell, own]: [string, Placement[]]): Promise<Row[]> => {
    const { tenants } = await ask({ ...options, cell }, listTenants, {}).catch((error: unknown) => {
      if (!isRetryable(error)) throw error;
      return { tenants: [] };
    });
    const views = new Map(tenants.map((view) => [view.name, view]));
    return own.map(({ tenant, ...placement }) => ({ name: tenant, ...placement, view: views.get(tenant) }));
  };
  const rows = await Promise.all([...Map.groupBy(placements, ({ cell }) => cell)].map(inCell));
  return rows.flat().sort((a, b) => (a.name < b.name ? -1 : 1));
}

async function list(options: RequestOptions): Promise<void> {
  const placements = await placementsAt(options);
  const rows: Row[] = placements
    ? await rowsOf(options, placements)
    : (await ask(options, listTenants, {})).tenants
        .filter(({ name }) => name !== CANARY)
        .map((view) => ({ name: view.name, view }));
  const cells = ({ name, cell = '-', move, view }: Row) => [
    name,
    cell,
    view ? standingOf(view) : 'no word from its cell',
    String(view?.weight ?? '-'),
    String(view?.cap ?? '-'),
    move ? `${move.from} to ${move.to}: ${move.stage}` : '',
  ];
  answer(
    options,
    { tenants: rows.map(({ view, ...row }) => ({ ...view, ...row })) },
    columns(['TENANT', 'CELL', 'STANDING', 'WEIGHT', 'CAP', 'MOVE'], rows.map(cells)),
  );
}

async function show(name: string, options: RequestOptions): Promise<void> {
  const view = await ask(options, getTenant, { name });
  const placement = (await placementsAt(options))?.find(({ tenant }) => tenant === name);
  const { tenant: _, ...where } = placement ?? {};
  const move = placement && describeMove(placement);
  answer(options, { ...view, ...where }, [
    summary(view, placement?.cell),
    `  ${standingOf(view)}, ${count(view.eventLimit, 'event')} in 10 seconds`,
    ...(move ? [`  ${move}`] : []),
  ]);
}

async function set(name: string, options: SettingsOptions): Promise<void> {
  const { weight, cap, eventLimit } = options;
  if ((weight ?? cap ?? eventLimit) === undefined)
    throw new BadInput('name what to set: --weight, --cap or --event-limit');
  const view = await ask(options, changeTenant, { name, weight, cap, eventLimit });
  answer(options, view, [summary(view)]);
}

async function suspend(
  name: string,
  suspended: boolean,
  options: RequestOptions & { reason?: string },
): Promise<void> {
  const view = await ask(options, suspendTenant, { name, suspended, reason: options.reason });
  answer(options, view, [`Tenant ${name} is ${standingOf(view)}`]);
}

async function remove(name: string, options: RequestOptions & { yes?: boolean }): Promise<void> {
  if (!options.yes) throw new BadInput(`this deletes all of tenant "${name}" for good. Add --yes to go on`);
  const view = await ask(options, removeTenant, { name });
  answer(options, view, [`Tenant ${name} is removed. Its cell deletes its data in the background.`]);
}

interface MoveOptions extends RequestOptions {
  to?: string;
  wait?: boolean;
  cancel?: boolean;
}

const POLL_MS = 300;

async function moveTo(tenant: string, options: MoveOptions): Promise<ExitCode> {
  const { to, wait, cancel } = options;
  if (cancel && to) throw new BadInput('--cancel takes no --to');
  await requireRouter(options);
  let placement = await (cancel
    ? ask(options, cancelMove, { tenant })
    : ask(options, moveTenant, { tenant, to }));
  const goal = placement.move?.to;

  // A rollback may wait long for a cell that is down, and has thawed the tenant's settings before that.
  const goesOn = ({ cell, move }: Placement) => move && (wait || (cell !== move.to && move.stage !== 'undo'));
  for (let said: string | undefined; goesOn(placement); ) {
    const news = describeMove(placement);
    if (news && news !== said) console.error(oneLine(`${tenant}: ${news}`));
    said = news;
    await sleep(POLL_MS);
    placement = await ask(options, getPlacement, { tenant });
  }

  const rest = describeMove(placement);
  answer(options, placement, [
    `Tenant ${tenant} starts its runs in cell ${placement.cell}`,
    ...(rest ? [`  ${rest}`] : []),
  ]);
  return cancel || goal === undefined || placement.cell === goal ? EXIT.success : EXIT.failure;
}
