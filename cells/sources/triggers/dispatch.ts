/** `workflow_dispatch`. The host is asked at once, so that a wrong name or input is refused to whoever gave it. */

import { basename } from 'node:path/posix';
import type * as z from 'zod';
import { askingForge } from '../../../forge/answers.ts';
import type { dispatchWorkflow, listDispatchable } from '../../../protocol/ci/github.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { userObject } from '../../../protocol/git/github-objects.ts';
import { didYouMean, WorkflowError } from '../../../workflow/core/problem.ts';
import { evaluateString } from '../../../workflow/expressions/evaluate.ts';
import type { Workflow } from '../../../workflow/parse/model.ts';
import { dispatchInputs } from '../../../workflow/plan/trigger.ts';
import { admitEvent, findEvent } from '../../ci/intake/events.ts';
import { requireRoomForRun } from '../../ci/runs/unfinished.ts';
import { workflowIn } from '../../ci/runs/workflows.ts';
import { type Member, pusherOf } from '../../identity/callers.ts';
import type { Cell } from '../../platform/cell.ts';
import { alone } from '../../platform/runtime/turns.ts';
import { findLink, forgeFor } from '../../repositories/forges.ts';
import { gitAddressesOf } from '../../repositories/hosted/addresses.ts';
import { roleOn } from '../../repositories/rights.ts';
import { refuseNewWork } from '../../tenancy/standing.ts';
import { getTenant } from '../../tenancy/tenants.ts';
import { resolveRef } from './commits.ts';
import { prepareAt } from './prepare.ts';
import { isMirror } from './scan.ts';
import { unlessBroken, workflowsAt } from './workflows.ts';

/** Another tenant's repository is as unknown as one that does not exist. */
async function readRepository(cell: Cell, member: Member, name: string, ref: string | undefined) {
  const { tenant } = member;
  const link = await findLink(cell, tenant, name);
  const forge = link && (await forgeFor(cell, tenant, link));
  const info = await forge?.reader(name).describe();
  if (!link || !forge || !info)
    throw new ApiError(
      'not-found',
      `${name} is not hosted here, and is in no installation that is linked to tenant "${tenant}"`,
    );
  // GitHub answers for a former name too, and the caller's role on that says nothing of the present one.
  const isRenamed = !('hosted' in link) && info.name.toLowerCase() !== name.toLowerCase();
  if (isRenamed && (await roleOn(cell, member, undefined)) === 'none')
    throw new ApiError('not-found', `${name} has been renamed on GitHub: use its present name`);
  const target = await resolveRef(forge.reader(info.name), ref ?? info.defaultBranch);
  if ('reason' in target) throw new ApiError('not-found', `${target.reason} in ${info.name}`);
  const context = { cell, tenant, forge, compute: alone };
  const location = { ...link, repository: info.name, repositoryId: info.id };
  return { context, info, location, target, workflows: await workflowsAt(context, info.name, target.sha) };
}

const isDispatchable = ({ on }: Workflow) => on.has('workflow_dispatch');

export async function dispatchable(
  cell: Cell,
  member: Member,
  { repository, ref }: z.output<typeof listDispatchable.input>,
): Promise<z.input<typeof listDispatchable.reply>> {
  const { target, workflows } = await askingForge(readRepository(cell, member, repository, ref));
  return {
    ...target,
    workflows: workflows.parsed.filter(isDispatchable).map(({ file, name = file, dispatchInputs }) => ({
      ...{ file, name },
      inputs: dispatchInputs.map(({ at: _, ...input }) => ({
        ...input,
        default: input.default && unlessBroken(() => evaluateString(input.default, { contexts: {} })),
      })),
    })),
  };
}

export async function dispatch(
  cell: Cell,
  member: Member,
  { id, repository, workflow: named, ref, inputs }: z.output<typeof dispatchWorkflow.input>,
): Promise<void> {
  const { tenant } = member;
  refuseNewWork(await getTenant(cell, tenant));
  await requireRoomForRun(cell, tenant, () => findEvent(cell, tenant, id));
  const { context, info, location, target, workflows } = await askingForge(
    readRepository(cell, member, repository, ref),
  );
  if (info.payload.archived)
    throw new ApiError('forbidden', `${info.name} is archived, and runs no workflows`);
  if (isMirror(info)) throw new ApiError('forbidden', `${info.name} is a mirror, and runs no workflows`);
  const where = `${info.name} at ${target.ref}`;
  const files = Object.keys(workflows.files);
  const file = files.find((file) => file === named || basename(file) === named);
  if (!file) {
    const names = files.map((file) => basename(file));
    const hint =
      didYouMean(basename(named), names) || (names.length > 0 ? ` It has ${names.join(', ')}.` : '');
    throw new ApiError('not-found', `${where} has no workflow ${JSON.stringify(named)}.${hint}`);
  }
  try {
    const workflow = workflowIn(cell, workflows.files, file);
    if (!isDispatchable(workflow))
      throw new ApiError('invalid', `${file} of ${where} has no "on: workflow_dispatch"`);
    dispatchInputs(workflow, inputs);
  } catch (error) {
    throw error instanceof WorkflowError ? new ApiError('invalid', error.message) : error;
  }

  const pusher = pusherOf(member);
  const sender = 'hosted' in location ? userObject(gitAddressesOf(cell, tenant), pusher) : undefined;
  const payload = { ref: target.ref, workflow: file, repository: info.payload, sender };
  const source = { id, location, payload, actor: pusher.login, file, inputs, receivedAt: cell.clock.now() };
  const event = await askingForge(prepareAt(context, { ...source, event: 'workflow_dispatch' }, target));
  if (!('id' in event)) throw new ApiError('invalid', event.reason ?? `${file} did not start`);
  await admitEvent(cell, tenant, event);
}
