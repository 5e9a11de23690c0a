/** A pull request's reviewers and labels. */
import { difference, intersection, partition } from 'es-toolkit';
import { CircleDot, Pencil } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { listTeams, listUsers } from '../../../protocol/admin/people.ts';
import type { PullSummary } from '../../../protocol/pulls/objects.ts';
import {
  addLabels,
  listLabels,
  removeLabel,
  removeReviewers,
  requestReviewers,
} from '../../../protocol/pulls/routes.ts';
import { useApi } from '../../api/queries.ts';
import { shortId } from '../../code/core/addresses.ts';
import { useWrite } from '../../code/core/api.ts';
import { revealed } from '../../code/core/text.ts';
import { IconButton } from '../../parts/buttons.tsx';
import { Label } from '../core/parts.tsx';
import { useMay, usePull, useWhole } from '../core/pull.ts';
import { type Review, standingReviews } from '../core/reviews.ts';
import { useRequirements } from '../merging/requirements.ts';
import { Chooser } from './chooser.tsx';
import { REVIEW_LOOKS } from './timeline.tsx';

/** No login has a space. */
const TEAM = 'team ';

const VERDICTS = {
  approved: 'Approved',
  changes_requested: 'Asked for changes',
  commented: 'Commented',
  dismissed: 'Dismissed',
};

function askedOf({ requested_reviewers, requested_teams }: PullSummary): string[] {
  return [
    ...requested_reviewers.map(({ login }) => login),
    ...requested_teams.map(({ slug }) => TEAM + slug),
  ];
}

function Section({ title, onEdit, children }: { title: string; onEdit?: () => void; children: ReactNode }) {
  return (
    <section>
      <header>
        <h3>{title}</h3>
        {onEdit && <IconButton icon={Pencil} label={`Change the ${title.toLowerCase()}`} onClick={onEdit} />}
      </header>
      {children}
    </section>
  );
}

export function Reviewers({ reviews }: { reviews: Review[] }) {
  const [{ pull }, may] = [usePull(), useMay()];
  const [editing, setEditing] = useState(false);
  const asked = askedOf(pull);
  const given = standingReviews(reviews).filter(({ user }) => user.id !== pull.user.id);
  const counted = useRequirements().data?.approvals.by;

  function whyVoid({ user, state, commit_id }: Review): string | undefined {
    if (state !== 'approved') return undefined;
    if (commit_id !== pull.head.sha) return `Approved the earlier ${shortId(commit_id)}`;
    const isLeftOut = pull.state === 'open' && counted && !counted.includes(user.login);
    return isLeftOut ? 'Approved, which does not count' : undefined;
  }

  return (
    <Section
      title="Reviewers"
      onEdit={may.edit && pull.state === 'open' ? () => setEditing(true) : undefined}
    >
      {given.map((review) => {
        const { id, user, state } = review;
        const { icon: Icon, tone } = REVIEW_LOOKS[state];
        const flaw = whyVoid(review);
        return (
          <p key={id} className="reviewer">
            <Icon size={14} className={`status ${flaw ? 'quiet' : tone}`} />
            {revealed(user.login)}
            <span className="muted">{flaw ?? VERDICTS[state]}</span>
          </p>
        );
      })}
      {asked.map((name) => (
        <p key={name} className="reviewer">
          <CircleDot size={14} className="status warn" />
          {revealed(name)}
          <span className="muted">Asked to review</span>
        </p>
      ))}
      {given.length + asked.length === 0 && <p className="muted">Nobody has been asked</p>}
      {editing && (
        <ReviewerChooser others={given.map(({ user }) => user.login)} onClose={() => setEditing(false)} />
      )}
    </Section>
  );
}

function ReviewerChooser({ others, onClose }: { others: string[]; onClose: () => void }) {
  const [{ pull }, request, remove] = [usePull(), useWrite(requestReviewers), useWrite(removeReviewers)];
  const [users, teams] = [useApi(listUsers, {}).data?.users ?? [], useApi(listTeams, {}).data?.teams ?? []];
  const known = [...others, ...users.map(({ login }) => login), ...teams.map(({ name }) => TEAM + name)];

  function inputOf(names: string[]) {
    const [teams, reviewers] = partition(names, (name) => name.startsWith(TEAM));
    return { number: pull.number, reviewers, team_reviewers: teams.map((name) => name.slice(TEAM.length)) };
  }

  return (
    <Chooser
      title={`Ask for reviews of #${pull.number}`}
      prompt="Find a person or a team, or type a login"
      chosen={askedOf(pull)}
      known={difference(known, [pull.user.login])}
      save={async (added, removed) => {
        if (added.length > 0) await request.mutateAsync(inputOf(added));
        if (removed.length > 0) await remove.mutateAsync(inputOf(removed));
      }}
      onClose={onClose}
    />
  );
}

export function Labels() {
  const [{ labels }, may] = [usePull().pull, useMay()];
  const [editing, setEditing] = useState(false);
  return (
    <Section title="Labels" onEdit={may.write ? () => setEditing(true) : undefined}>
      <div className="labels">
        {labels.map((label) => (
          <Label key={label.id} label={label} />
        ))}
        {labels.length === 0 && <span className="muted">None</span>}
      </div>
      {editing && <LabelChooser onClose={() => setEditing(false)} />}
    </Section>
  );
}

function LabelChooser({ onClose }: { onClose: () => void }) {
  const { number, labels } = usePull().pull;
  const [add, remove] = [useWrite(addLabels), useWrite(removeLabel)];
  const known = useWhole(listLabels, {}).data ?? [];
  const present = labels.map(({ name }) => name);
  return (
    <Chooser
      title={`Labels of #${number}`}
      prompt="Find a label, or type a new one"
      chosen={present}
      known={known.map(({ name }) => name)}
      save={async (added, removed) => {
        for (const name of intersection(removed, present)) await remove.mutateAsync({ number, name });
        if (added.length > 0) await add.mutateAsync({ number, labels: added });
      }}
      onClose={onClose}
    />
  );
}
