/** What has happened on a server: runs, admins' actions and runner time. */
import { type AuditPage, dayOf, getUsage, listAudit, totalled } from '../../protocol/ci/records.ts';
import { listRuns, type RunFilter, type RunSummary } from '../../protocol/ci/runs.ts';
import { columns, moment, oneLine } from '../display/text.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';

export interface Paged extends RequestOptions {
  limit: number;
  after?: string;
}

/** The most that the CLI asks for at once. */
const PAGE = 100;

/** A page may be short, or empty, although there is more. */
export async function gather<T>(
  { limit, after: first }: Paged,
  read: (page: { limit: number; after?: string }) => Promise<[T[], next: string | undefined]>,
): Promise<[T[], next: string | undefined]> {
  const all: T[] = [];
  let after = first;
  do {
    const [page, next] = await read({ limit: Math.min(PAGE, limit - all.length), after });
    all.push(...page);
    after = next;
  } while (after !== undefined && all.length < limit);
  return [all, after];
}

export async function runs(
  options: Paged & Omit<RunFilter, 'repository'> & { repo?: string },
): Promise<void> {
  const { repo: repository, branch, state } = options;
  const [runs, next] = await gather<RunSummary>(options, async (page) => {
    const { runs, next } = await ask(options, listRuns, { repository, branch, state, ...page });
    return [runs, next];
  });
  const rows = runs.map((run) => [
    run.id,
    run.conclusion ?? run.state,
    moment(run.createdAt),
    run.repository,
    run.ref.replace(/^refs\/heads\//, ''),
    `${run.title ?? run.workflow} #${run.number}`,
  ]);
  answer(
    options,
    { runs, next },
    columns(['RUN', 'STATE', 'CREATED', 'REPOSITORY', 'REF', 'WORKFLOW'], rows),
  );
}

export async function audit(options: Paged & { tenant?: string; all?: boolean }): Promise<void> {
  const silent = new Set<string>();
  const [records, next] = await gather<AuditPage['records'][number]>(options, async (page) => {
    const input = { tenant: options.tenant, ...page };
    const reply = await ask(options, listAudit, input, options.all ? 'admin' : undefined);
    for (const cell of reply.silent ?? []) silent.add(cell);
    return [reply.records, reply.next];
  });
  const placed = records.some(({ cell }) => cell);
  const rows = records.map(({ at, cell = '-', tenant = '-', actor, outcome, action, details }) => [
    ...[moment(at), ...(placed ? [cell] : []), tenant, actor, outcome, action],
    JSON.stringify(details),
  ]);
  answer(
    options,
    { records, next, ...(silent.size > 0 && { silent: [...silent] }) },
    columns(['WHEN', ...(placed ? ['WHERE'] : []), 'TENANT', 'WHO', 'OUTCOME', 'ACTION', 'DETAILS'], rows),
  );
  for (const cell of silent)
    console.error(oneLine(`Cell ${cell} did not answer, so its records are missing`));
}

export async function usage(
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
