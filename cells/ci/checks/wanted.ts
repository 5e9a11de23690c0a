/** What a check should say now, read from its run and its job. */
import type { Check } from '../../../forge/forge.ts';
import type { BrokenFile } from '../../../protocol/ci/checks.ts';
import type { ForgeLink } from '../../../protocol/ci/github.ts';
import { JobId, splitJobId } from '../../../protocol/core/names.ts';
import { type Page, pageUrl } from '../../../protocol/core/pages.ts';
import type { Cell } from '../../platform/cell.ts';
import { findTenant } from '../../tenancy/tenants.ts';
import { getReport } from '../jobs/reports.ts';
import { readJob } from '../jobs/store.ts';
import type { LegAddress } from '../runs/run.ts';
import { readRun } from '../runs/store.ts';
import { Tree } from '../runs/tree.ts';
import { planOf, viewOf } from '../views/view.ts';
import { type Holder, isTaken } from './names.ts';
import { placeOf } from './naming.ts';
import type { CheckId } from './store.ts';
import { brokenCheck, jobCheck, runCheck, type Wording } from './wording.ts';

export interface Wanted {
  repository: string;
  forge: ForgeLink;
  holder: Holder;
  stage: number;
  check: Check;
}

export async function wantedFor(
  cell: Cell,
  { tenant, id }: CheckId,
  broken: BrokenFile | undefined,
): Promise<Wanted | undefined> {
  if (broken) {
    const { stage, ...check } = brokenCheck(broken);
    const { repository, forge, foundAt: since } = broken;
    return { repository, forge, holder: { job: '', since }, stage, check: { ...check, externalId: id } };
  }

  const address = JobId.safeParse(id).success ? splitJobId(id) : undefined;
  const run = await readRun(cell, tenant, address?.run ?? id);
  if (!run?.forge) return undefined;
  const tree = new Tree(run);
  const wording = await (address ? wordJob(cell, tree, address) : wordRun(cell, tree, run.forge));
  if (!wording) return undefined;

  const { stage, ...check } = wording;
  const url = await urlOf(cell, tenant, address ? { job: id } : { run: id });
  const link = url ? `\n\n[${address ? 'Log' : 'The run'} on Waggle](${url})` : '';
  return {
    repository: run.repository,
    forge: run.forge,
    holder: { job: address ? placeOf(tree, address) : '', since: run.createdAt },
    stage,
    check: { ...check, externalId: id, url, summary: check.summary + link },
  };
}

async function wordJob(cell: Cell, tree: Tree, address: LegAddress): Promise<Wording | undefined> {
  const [stored, plan] = await Promise.all([
    readJob(cell, { tenant: tree.run.tenant, id: tree.jobId(address) }),
    planOf(cell, tree, tree.node(address.node)),
  ]);
  return jobCheck(tree.run, viewOf(tree, address, plan, stored?.value), await getReport(cell, stored?.value));
}

async function wordRun(cell: Cell, { run, root }: Tree, forge: ForgeLink): Promise<Wording | undefined> {
  const wording = runCheck(run, root);
  if (!wording?.routine) return wording;
  return (await isTaken(cell, { tenant: run.tenant, ...forge }, wording.name)) ? wording : undefined;
}

/** The router's address outlasts a move. */
async function urlOf(cell: Cell, tenant: string, page: Page): Promise<string | undefined> {
  const base = (await findTenant(cell, tenant))?.issuerUrl ?? cell.config.dashboardUrl;
  return base && pageUrl(base, tenant, page);
}
