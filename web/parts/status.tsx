/** One vocabulary for the state of a run, a job or a step. Each has a shape of its own, not just a colour. */
import {
  Ban,
  CircleCheck,
  CircleDashed,
  CircleDot,
  CirclePause,
  CircleSlash,
  CircleX,
  LoaderCircle,
  type LucideIcon,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { JobView } from '../../protocol/ci/runs.ts';
import type { Conclusion } from '../../protocol/core/names.ts';

export type Status = Exclude<JobView['state'], 'completed'> | Conclusion | 'approval';
export type Tone = 'good' | 'bad' | 'busy' | 'warn' | 'quiet';

export const LOOKS: Record<Status, { icon: LucideIcon; label: string; tone: Tone }> = {
  failure: { icon: CircleX, label: 'Failed', tone: 'bad' },
  approval: { icon: CirclePause, label: 'Needs approval', tone: 'warn' },
  running: { icon: LoaderCircle, label: 'Running', tone: 'busy' },
  cancelling: { icon: LoaderCircle, label: 'Cancelling', tone: 'quiet' },
  queued: { icon: CircleDot, label: 'Queued', tone: 'warn' },
  waiting: { icon: CircleDashed, label: 'Waiting', tone: 'quiet' },
  cancelled: { icon: Ban, label: 'Cancelled', tone: 'quiet' },
  success: { icon: CircleCheck, label: 'Passed', tone: 'good' },
  skipped: { icon: CircleSlash, label: 'Skipped', tone: 'quiet' },
};

/** Lower for what needs a look sooner. */
export function urgency(status: Status): number {
  return Object.keys(LOOKS).indexOf(status);
}

interface Stateful extends Pick<JobView, 'state' | 'conclusion' | 'awaitsApproval'> {
  needsApproval?: boolean;
}

export function statusOf({ state, conclusion, awaitsApproval, needsApproval }: Stateful): Status {
  if (state === 'completed') return conclusion ?? 'success';
  return awaitsApproval !== undefined || needsApproval ? 'approval' : state;
}

export function StatusIcon({ status, size = 16 }: { status: Status; size?: number }) {
  const { icon: Icon, label, tone } = LOOKS[status];
  const spins = Icon === LoaderCircle ? 'spins' : '';
  return <Icon className={`status ${tone} ${spins}`} size={size} role="img" aria-label={label} />;
}

export function Badge({ tone, children }: { tone: Tone; children: ReactNode }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}
