/** The tenants' people: they push, push the same again, cancel, re-run and review. */
import { keyOf } from '../../../cells/platform/store/item.ts';
import { submitEvent } from '../../../protocol/ci/events.ts';
import { cancelRun, rerun, reviewJob } from '../../../protocol/ci/runs.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { SECOND } from '../core/timeline.ts';
import { type EventSpec, MOVER } from '../scenario/scenario.ts';
import { filesOf } from '../scenario/yaml.ts';
import type { SeenRun } from '../world/history.ts';
import type { Stage, Workload } from './stage.ts';

export const people: Workload = (stage) => {
  const { world, scenario } = stage;
  const { dice, timeline } = world;
  const plans = new Set<{ what: string }>();
  const later = (ms: number, what: string, act: () => Promise<unknown>): void => {
    const plan = { what };
    plans.add(plan);
    timeline.after(ms, () => world.spawn(what, () => act().finally(() => plans.delete(plan))));
  };

  for (const event of scenario.events) {
    later(event.afterMs, `sending ${event.id}`, () => submit(stage, event));
    if (dice.chance(0.25)) {
      later(event.afterMs + dice.spread(1, 60 * SECOND), `repeating ${event.id}`, () => submit(stage, event));
    }
  }

  world.listen((fact) => {
    if (fact.kind === 'approval-wanted') {
      later(dice.spread(50, 20 * SECOND), `reviewing ${fact.job}`, () => review(stage, fact));
    } else if (fact.kind === 'run-created') {
      const { run } = fact;
      if (dice.chance(0.15))
        later(dice.spread(5, 40 * SECOND), `cancelling ${run.id}`, () => cancel(stage, run));
      if (dice.chance(0.25)) later(0, `re-running ${run.id}`, () => runAgain(stage, run));
    }
  });
  return { unfinished: () => [...plans].map(({ what }) => `someone is still ${what}`) };
};

async function submit({ cell, tokens, history }: Stage, event: EventSpec): Promise<void> {
  const { id, repository, ref, sha, priority, fork, workflows } = event;
  const answered = history.asked(event.id);
  await cell.gateway.call(tokens.member(event.tenant), submitEvent, {
    ...{ id, repository, ref, sha, priority, actor: 'someone' },
    event: fork ? 'pull_request' : 'push',
    payload: fork ? { action: 'opened', pull_request: { head: { repo: { full_name: fork } } } } : {},
    ignoreFilters: true,
    files: Object.fromEntries(workflows.flatMap((workflow) => Object.entries(filesOf(workflow)))),
    workflows: workflows.map(({ file }) => file),
  });
  answered();
}

async function cancel(stage: Stage, run: SeenRun): Promise<void> {
  const { cell, tokens, world } = stage;
  const force = world.dice.chance(0.3);
  run.cancelAsked = true;
  await onceItHasArrived(stage, () =>
    cell.gateway.call(tokens.member(run.event.tenant), cancelRun, { run: run.id, force }),
  );
  run.cancelled = force ? 'forced' : 'gently';
}

async function review(
  stage: Stage,
  { run, job, path }: { run: SeenRun; job: string; path: string },
): Promise<void> {
  const { cell, cells, tokens, world } = stage;
  const [, to] = cells;
  // Some leave it until the move has carried the run over.
  if (to && run.event.tenant === MOVER && world.dice.chance(0.7)) {
    const isThere = () => to.dynamodb.items().some((item) => keyOf(item).pk === `run#${MOVER}#${run.id}`);
    while (!isThere()) await world.timeline.sleep(20 * SECOND);
  }
  const approve = world.dice.chance(0.8);
  run.reviews.set(path, approve);
  // The job may have been cancelled meanwhile.
  await onceItHasArrived(stage, () =>
    cell.gateway.call(tokens.member(run.event.tenant), reviewJob, { job, approve }),
  ).catch(unlessConflict);
}

/** A run that a move has suspended takes no command. */
async function onceItHasArrived(stage: Stage, ask: () => Promise<unknown>): Promise<void> {
  try {
    await ask();
  } catch (error) {
    if (!(error instanceof ApiError && error.message.includes('on its way'))) throw error;
    await stage.world.timeline.sleep(20 * SECOND);
    await onceItHasArrived(stage, ask);
  }
}

async function runAgain({ cell, cells, tokens, world, history }: Stage, run: SeenRun): Promise<void> {
  while (!run.conclusion) await world.timeline.sleep(SECOND);
  const failedOnly = run.conclusion !== 'success' && world.dice.chance(0.7);
  run.rerunAsked = { failedOnly };
  const answered = history.asked(`after ${run.id}`);
  const ask = () => cell.gateway.call(tokens.member(run.event.tenant), rerun, { run: run.id, failedOnly });
  // A run of the old cell can be re-run once the move is over.
  while (!(await (cells.length > 1 ? ask().catch(unlessConflict) : ask())))
    await world.timeline.sleep(20 * SECOND);
  answered();
}

export function unlessConflict(error: unknown): undefined {
  if (!(error instanceof ApiError && error.code === 'conflict')) throw error;
}
