/** For tests that play the runner themselves, so that they decide when and how each job ends. */
import { completeJob, heartbeat } from '../../protocol/ci/runner.ts';
import { explainJob, getRun, type RunView } from '../../protocol/ci/runs.ts';
import { type TestPool, type TestStack, type TestTenant, until } from '../support/stack.ts';

export type Claimed = Awaited<ReturnType<TestPool['claim']>>;

const STEPS = { 'runs-on': 'ubuntu-latest', steps: [{ run: 'true' }] };

/** JSON is YAML. Jobs get a runner and a step unless they call a workflow. */
export function workflow(jobs: Record<string, object>, rest: object = {}) {
  const filled = Object.entries(jobs).map(([key, job]) => [key, 'uses' in job ? job : { ...STEPS, ...job }]);
  return JSON.stringify({ on: 'push', ...rest, jobs: Object.fromEntries(filled) });
}

export function matrixOf(size: number, strategy: object = {}) {
  return { strategy: { ...strategy, matrix: { n: Array.from({ length: size }, (_, n) => n) } } };
}

export function finish(
  job: Claimed,
  conclusion: 'success' | 'failure' | 'cancelled' = 'success',
  outputs = {},
) {
  return job.lease.call(completeJob, { outcome: { conclusion }, report: { outputs } });
}

/** Heartbeats until the cell says to stop, and returns its reason. */
export async function toldToCancel(job: Claimed) {
  return (
    await until(
      () => job.lease.call(heartbeat, {}),
      ({ cancel }) => cancel,
    )
  ).cancel;
}

export function conclusions(view: RunView) {
  return Object.fromEntries(view.jobs.map(({ name, conclusion }) => [name, conclusion]));
}

/** A tenant with a pool of its own, so that tests can share one cell. */
export async function team(stack: TestStack, settings = {}, poolSettings = {}) {
  const tenant = await stack.addTenant(settings);
  const pool = await stack.addPool({ tenant: tenant.name, ...poolSettings });
  return { ...tenant, pool, ...inquiries(tenant) };
}

export function inquiries(tenant: TestTenant) {
  const view = (run: string) => tenant.client.call(getRun, { run });
  const jobNamed = async (run: string, name: string) => {
    const { jobs } = await tenant.waitForRun(run, ({ jobs }) => jobs.some((job) => job.name === name));
    return jobs.filter((job) => job.name === name)[0];
  };
  /** Waits until the job is held up by `cause`, and returns the words for it. */
  const why = async (run: string, name: string, cause: string) => {
    const job = (await jobNamed(run, name)).id;
    return (
      await until(
        () => tenant.client.call(explainJob, { job }),
        (why) => why.cause === cause,
      )
    ).message;
  };
  return { view, jobNamed, why };
}
