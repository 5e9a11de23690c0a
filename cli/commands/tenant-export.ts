/** `waggle tenant export` and `waggle tenant import`. */
import type { Command } from 'commander';
import { getTenant } from '../../protocol/admin/tenancy.ts';
import { count, moment, oneLine } from '../display/text.ts';
import { placementsAt } from '../session/placements.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { connect } from '../session/server.ts';
import { asAdmin } from './options.ts';

const PASSPHRASE_HELP = `
The passphrase comes from WAGGLE_PASSPHRASE, or else from a prompt or standard input.`;

export function registerExport(tenant: Command): void {
  asAdmin(tenant.command('export'))
    .description('write all that a tenant has to a folder, sealed under a passphrase; it goes on working')
    .argument('<NAME>', 'the tenant')
    .argument('<DIR>', 'a folder that is new or empty')
    .addHelpText('after', PASSPHRASE_HELP)
    .action(exportTo);
  asAdmin(tenant.command('import'))
    .description('create a tenant from an export; repeat it to finish one that was interrupted')
    .argument('<DIR>', 'the folder of an export')
    .option('--cell <NAME>', 'where it is to live (default: the emptiest cell)')
    .addHelpText('after', PASSPHRASE_HELP)
    .action(importFrom);
}

const onProgress = (news: string) => console.error(oneLine(news));

async function exportTo(tenant: string, dir: string, options: RequestOptions): Promise<void> {
  const [{ exportTenant }, { readNewPassphrase }] = await Promise.all([
    import('../backup/export.ts'),
    import('../backup/passphrase.ts'),
  ]);
  await ask(options, getTenant, { name: tenant });
  const cell = (await placementsAt(options))?.find((placement) => placement.tenant === tenant)?.cell;
  const client = connect({ ...options, cell }, 'admin');
  const summary = await exportTenant({ client, tenant, dir, askPassphrase: readNewPassphrase, onProgress });
  const { items, objects, bundles, leftOut } = summary;
  answer(options, { tenant, dir, ...summary }, [
    `Exported tenant ${tenant} to ${dir}: ${count(items, 'item')}, ${count(objects, 'object')} and ${count(bundles.length, 'bundle')}`,
    ...leftOut.map((why) => `  Left out: ${why}`),
  ]);
}

async function importFrom(dir: string, { cell, ...options }: RequestOptions): Promise<void> {
  const [{ importTenant }, { readPassphrase }] = await Promise.all([
    import('../backup/import.ts'),
    import('../backup/passphrase.ts'),
  ]);
  const clientOf = (cell?: string) => connect({ ...options, cell }, 'admin');
  const summary = await importTenant({ clientOf, dir, cell, askPassphrase: readPassphrase, onProgress });
  answer(options, summary, [
    `Imported tenant ${summary.tenant} into cell ${summary.cell}, as it was at ${moment(summary.exportedAt)}`,
    ...summary.notes.map((note) => `  ${note}`),
  ]);
}
