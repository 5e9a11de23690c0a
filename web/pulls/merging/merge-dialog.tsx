/** The last step before a merge. It says what it will do to which head, and none of that changes while it is open. */
import { useState } from 'react';
import { MergeMethod, requestMerge } from '../../../protocol/pulls/merging.ts';
import type { PullObject } from '../../../protocol/pulls/objects.ts';
import { shortId } from '../../code/core/addresses.ts';
import { useWrite } from '../../code/core/api.ts';
import { revealed } from '../../code/core/text.ts';
import { Choice } from '../../parts/buttons.tsx';
import { FormDialog } from '../../parts/dialog.tsx';
import { Field, Labelled, type Values } from '../../parts/form.tsx';
import { Notice } from '../../parts/states.tsx';

export type Intent = 'merge' | 'enqueue' | 'auto' | 'bypass';

export interface MergeQuestion {
  intent: Intent;
  pull: PullObject;
  /** The head that the person has seen. */
  sha: string;
  hasQueue: boolean;
  /** Each is a clause. */
  blockers: string[];
}

export const VERBS: Record<Intent, string> = {
  merge: 'Merge',
  enqueue: 'Add to the queue',
  auto: 'Merge when ready',
  bypass: 'Bypass the rules and merge',
};

const METHODS: Record<MergeMethod, { label: string; effect: string }> = {
  merge: { label: 'Merge commit', effect: 'Its commits are kept, and joined to the base by a merge commit.' },
  squash: { label: 'Squash', effect: 'Its changes become one new commit on the base.' },
  rebase: { label: 'Rebase', effect: 'Each of its commits is made again on top of the base.' },
};

const METHOD_ITEM = 'waggle-merge-method';

function Consequence({ intent, pull, sha, hasQueue, blockers }: MergeQuestion) {
  const [head, base] = [
    <code key="head">{shortId(sha)}</code>,
    <code key="base">{revealed(pull.base.ref)}</code>,
  ];
  switch (intent) {
    case 'merge':
      return (
        <p>
          This merges {head} into {base} now.
        </p>
      );
    case 'enqueue':
      return (
        <p>
          The queue tests {head} on top of {base} and the entries ahead of it, and merges it if that passes.
        </p>
      );
    case 'auto':
      return (
        <p>
          It {hasQueue ? 'enters the queue of' : 'is merged into'} {base} by itself once nothing blocks it.
          Its head is {head}.
        </p>
      );
    case 'bypass':
      return (
        <Notice tone="warn">
          This merges {head} into {base} now{hasQueue && ', without the queue'}
          {blockers.length > 0 && `, although ${revealed(blockers.join(', and '))}`}. The audit log records
          it.
        </Notice>
      );
  }
}

export function MergeDialog({ question, onClose }: { question: MergeQuestion; onClose: () => void }) {
  const { intent, pull, sha, hasQueue } = question;
  const [method, setMethod] = useState(() =>
    MergeMethod.catch('merge').parse(localStorage.getItem(METHOD_ITEM)),
  );
  const merge = useWrite(requestMerge);

  function submit({ title, message, urgent, deleteBranch }: Values): void {
    localStorage.setItem(METHOD_ITEM, method);
    merge.mutate(
      {
        pull_number: pull.number,
        sha,
        base: pull.base.ref,
        method,
        title: title?.trim() || undefined,
        message: message?.trim() || undefined,
        auto: intent === 'auto',
        bypass: intent === 'bypass',
        urgent: urgent !== undefined,
        deleteBranch: deleteBranch !== undefined,
      },
      { onSuccess: onClose },
    );
  }

  return (
    <FormDialog
      title={`#${pull.number} ${revealed(pull.title)}`}
      verb={VERBS[intent]}
      danger={intent === 'bypass'}
      action={merge}
      onSubmit={submit}
      onClose={onClose}
    >
      <Consequence {...question} />
      <div className="field">
        <Choice
          label="Method"
          value={method}
          options={MergeMethod.options.map((each) => [each, METHODS[each].label])}
          onChange={setMethod}
        />
        <small>{METHODS[method].effect}</small>
      </div>
      <Field
        label="Commit title"
        name="title"
        placeholder="By default, from the pull request"
        disabled={method === 'rebase'}
      />
      <Labelled label="Commit message">
        <textarea name="message" rows={3} disabled={method === 'rebase'} />
      </Labelled>
      {hasQueue && intent !== 'bypass' && (
        <Field label="It is urgent, and goes first in the queue" name="urgent" type="checkbox" />
      )}
      {!pull.head.repo.fork && (
        <Field
          label={`Delete ${revealed(pull.head.ref)} once it has merged`}
          name="deleteBranch"
          type="checkbox"
        />
      )}
    </FormDialog>
  );
}
