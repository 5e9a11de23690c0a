import type { Command } from 'commander';
import { dayOf, getUsage, totalled } from '../../protocol/ci/records.ts';
import { columns } from '../display/text.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { asTenantAdmin } from './options.ts';

export function register(program: Command): void {
  asTenantAdmin(program.command('usage'))
    .description("sum a tenant's runner minutes by day and pool")
    .option('--from <DAY>', "such as 2027-01-01, in UTC (default: the first of --to's month)")
    .option('--to <DAY>', 'the last day to include (default: today)')
    .action(usage);
}

async function usage(
  options: RequestOptions & { tenant?: string; from?: string; to?: string },
): Promise<void> {
  const { to = dayOf(Date.now()), from = `${to.slice(0, 7)}-01` } = options;
  const read = (after?: string) => ask(options, getUsage, { tenant: options.tenant, from, to, after });
  let page = await read();
  let rows = page.usage;
  while (page.next !== undefined) {
    page = await read(page.next);
    rows = totalled([...rows, ...page.usage]);
  }

  const sum = (field: 'attempts' | 'ms') => rows.reduce((total, row) => total + row[field], 0);
  const total = { attempts: sum('attempts'), ms: sum('ms'), minutes: minutes(sum('ms')) };
  const usage = rows.map((row) => ({ ...row, minutes: minutes(row.ms) }));
  const lines = [...usage, { day: 'total', pool: '', ...total }].map(({ day, pool, attempts, minutes }) => [
    ...[day, pool, String(attempts)],
    minutes.toFixed(2),
  ]);
  answer(
    options,
    { tenant: page.tenant, from, to, usage, total },
    columns(['DAY', 'POOL', 'ATTEMPTS', 'MINUTES'], lines),
  );
}

function minutes(ms: number): number {
  return Math.round(ms / 600) / 100;
}
