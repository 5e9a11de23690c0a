import { CirclePause } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Viewer } from '../../protocol/admin/sessions.ts';
import { type JobView, reviewJob } from '../../protocol/ci/runs.ts';
import { useAction } from '../api/queries.ts';
import { useMay } from '../api/session.ts';
import { Button } from '../parts/buttons.tsx';
import { Failure, Notice } from '../parts/states.tsx';

interface Props {
  needs: Viewer['role'];
  action: { isPending: boolean; isSuccess: boolean; error: Error | null };
  decide: (approve: boolean) => void;
  children: ReactNode;
}

export function Review({ needs, action, decide, children }: Props) {
  const may = useMay(needs);
  const decided = action.isPending || action.isSuccess;
  const buttons = (
    <div className="actions">
      <Button disabled={decided} onClick={() => decide(false)}>
        Reject
      </Button>
      <Button look="primary" disabled={decided} onClick={() => decide(true)}>
        Approve
      </Button>
    </div>
  );
  return (
    <>
      <Notice tone="warn" icon={CirclePause} action={may && buttons}>
        {children} {!may && `Somebody with the role ${needs} can decide.`}
      </Notice>
      <Failure error={action.error} />
    </>
  );
}

export function JobApproval({ job }: { job: JobView }) {
  const review = useAction(reviewJob);
  if (job.awaitsApproval === undefined) return null;
  return (
    <Review
      needs="tenant-admin"
      action={review}
      decide={(approve) => review.mutate({ job: job.id, approve })}
    >
      <strong>{job.name}</strong> waits for approval to deploy to <strong>{job.awaitsApproval}</strong>.
    </Review>
  );
}
