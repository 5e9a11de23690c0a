/** Whether runs have passed a required check. Pure. */
import { minBy } from 'es-toolkit';
import type { Leg, LegAddress } from '../runs/run.ts';
import { hasFailed, type Tree } from '../runs/tree.ts';
import { checkName, placeOf, withPlace } from './naming.ts';

export interface Verdict {
  state: 'missing' | 'pending' | 'passed' | 'failed';
  /** Why it has that state, where the state does not say all. */
  reason?: string;
  /** The run and the job that decided it. */
  run?: string;
  job?: string;
}

/** A run's latest attempt. Its jobs include those that have yet to be planned. */
export interface TestRun {
  tree: Tree;
  jobs: { address: LegAddress; name: string }[];
  /** Its workflow has another run for the commit, which may have yet to start. */
  secondary?: boolean;
}

/** A run says nothing of a check if it has no such job, or if the job's own `if` left it out. */
type Finding = Omit<Verdict, 'state'> & { state: (typeof WORST_FIRST)[number] };

const WORST_FIRST = ['failed', 'pending', 'missing', 'passed', 'skipped', 'absent'] as const;

export function worstOf<T extends Finding>(findings: T[]): T | undefined {
  return minBy(findings, ({ state }) => WORST_FIRST.indexOf(state));
}

/**
 * The newest run that has something to say decides, so a run that skips a job never hides an earlier failure of it.
 * A job that every run has skipped passes, as on GitHub, since that is how workflows leave out what a change cannot affect.
 */
export function verdictOf(name: string, newestFirst: TestRun[]): Verdict {
  const findings = newestFirst.map((run) => findingOf(name, run));
  for (const { state, ...rest } of findings)
    if (state !== 'skipped' && state !== 'absent') return { ...rest, state };
  if (newestFirst.length > 0 && newestFirst.every(({ secondary }) => secondary)) return { state: 'pending' };
  const skipped = findings.find(({ state }) => state === 'skipped');
  if (skipped) return { ...skipped, state: 'passed' };
  return findings[0] ? { ...findings[0], state: 'failed' } : { state: 'missing' };
}

/** Where several jobs share the name, the worst of them. */
function findingOf(name: string, { tree, jobs }: TestRun): Finding {
  const { run, root } = tree;
  if (name === checkName(run)) return { ...legFinding(root), run: run.id };
  const findings = jobs.flatMap(({ address, name: jobName }) => {
    const own = checkName(run, jobName);
    if (name !== own && name !== withPlace(own, placeOf(tree, address))) return [];
    return { ...jobFinding(tree, address), run: run.id, job: tree.jobId(address) };
  });
  const worst = worstOf(findings);
  if (worst) return worst;
  // A run that has failed may have stopped short of planning the job.
  return root.conclusion === 'success' || root.conclusion === 'skipped'
    ? { state: 'absent', reason: 'its run ended without a job of that name', run: run.id }
    : { ...legFinding(root), run: run.id };
}

function jobFinding(tree: Tree, address: LegAddress): Finding {
  const finding = legFinding(tree.findLeg(address));
  const needed = tree.ancestors(tree.node(address.node)).flatMap(({ legs }) => legs);
  const isBlocked = needed.some((leg) => hasFailed(leg) || leg.conclusion === 'cancelled' || leg.unmatched);
  return finding.state === 'skipped' && isBlocked ? { ...finding, state: 'failed' } : finding;
}

function legFinding(leg: Leg | undefined): Finding {
  if (leg?.state === 'approval') return { state: 'pending', reason: 'it waits for an approval' };
  if (leg?.state !== 'done') return { state: 'pending' };
  const { conclusion, reason, unmatched } = leg;
  if (conclusion === 'success') return { state: 'passed' };
  return { state: conclusion === 'skipped' && !unmatched ? 'skipped' : 'failed', reason };
}
