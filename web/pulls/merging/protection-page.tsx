/** The rules that protect a repository's branches and tags. */
import { Pencil, Plus, Shield } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'react-router';
import { LIMITS } from '../../../protocol/core/limits.ts';
import type { Protection } from '../../../protocol/git/protection.ts';
import {
  listProtections,
  ProtectionOrder,
  protect,
  unprotect,
} from '../../../protocol/git/protection-routes.ts';
import type { RepositoryPath } from '../../../protocol/git/repository-routes.ts';
import { useAction, useApi } from '../../api/queries.ts';
import { Title } from '../../code/core/parts.tsx';
import { usePathTo, useRepository } from '../../code/core/repository.ts';
import { revealed } from '../../code/core/text.ts';
import { Button, Choice, IconButton } from '../../parts/buttons.tsx';
import { FormDialog } from '../../parts/dialog.tsx';
import { Field, Labelled, type Values } from '../../parts/form.tsx';
import { count, refName } from '../../parts/format.ts';
import { Card } from '../../parts/page.tsx';
import { RemoveButton } from '../../parts/remove-button.tsx';
import { Empty, Loaded } from '../../parts/states.tsx';
import { Badge } from '../../parts/status.tsx';
import { SingleClicks } from '../core/parts.tsx';
import { useRights } from '../core/pull.ts';

const [BRANCHES, TAGS] = ['refs/heads/', 'refs/tags/'];
const KINDS: [string, string][] = [
  [BRANCHES, 'Branches'],
  [TAGS, 'Tags'],
];

function nameOf({ pattern }: Protection): string {
  return `${pattern.startsWith(TAGS) ? 'tag' : 'branch'} ${revealed(refName(pattern))}`;
}

function demandsOf({ pattern, approvals, codeOwners, checks }: Protection): string {
  if (pattern.startsWith(TAGS)) return 'Cannot be moved or deleted';
  const demands = [
    approvals > 0 && count(approvals, 'approval'),
    codeOwners && 'the code owners’ approval',
    ...checks,
  ];
  return `Needs ${['a pull request', ...demands].filter(Boolean).join(', ')}`;
}

export function ProtectionPage() {
  const [to, { full_name }] = [usePathTo(), useRepository()];
  const [owner = '', repo = ''] = full_name.split('/');
  const listing = useApi(listProtections, { owner, repo });
  const [editing, setEditing] = useState<{ given?: Protection }>();
  const mayEdit = useRights().administer;
  return (
    <SingleClicks>
      <Title of="Protection" />
      <Card
        title="Protection"
        note="Where several rules match, the strictest of each holds"
        actions={
          mayEdit && (
            <Button icon={Plus} disabled={!listing.data} onClick={() => setEditing({})}>
              New rule
            </Button>
          )
        }
      >
        <Loaded query={listing}>
          {({ protections }) =>
            protections.length === 0 ? (
              <Empty icon={Shield} title="No branch or tag is protected">
                Whoever may write can push to any of them.
              </Empty>
            ) : (
              <ul className="code-rows queue">
                {protections.map((rule) => (
                  <li key={rule.pattern} className="code-row">
                    <div className="run-title">
                      <strong className="mono">{revealed(refName(rule.pattern))}</strong>
                      <span className="muted">{revealed(demandsOf(rule))}</span>
                    </div>
                    {rule.pattern.startsWith(TAGS) && <Badge tone="quiet">Tag</Badge>}
                    {rule.queue &&
                      (rule.pattern.includes('*') ? (
                        <Badge tone="quiet">Merge queue</Badge>
                      ) : (
                        <Link to={to('queue', refName(rule.pattern))}>Merge queue</Link>
                      ))}
                    {mayEdit && (
                      <>
                        <IconButton
                          icon={Pencil}
                          label={`Change the rule for ${nameOf(rule)}`}
                          onClick={() => setEditing({ given: rule })}
                        />
                        <RemoveButton
                          what={`the rule for ${nameOf(rule)}`}
                          route={unprotect}
                          input={{ owner, repo, pattern: rule.pattern }}
                        >
                          Unless another rule matches, whoever may write can then push to it, force-push and
                          delete it.
                        </RemoveButton>
                      </>
                    )}
                  </li>
                ))}
              </ul>
            )
          }
        </Loaded>
      </Card>
      {editing && (
        <RuleDialog
          repository={{ owner, repo }}
          given={editing.given}
          onClose={() => setEditing(undefined)}
        />
      )}
    </SingleClicks>
  );
}

interface DialogProps {
  repository: RepositoryPath;
  given?: Protection;
  onClose: () => void;
}

function RuleDialog({ repository, given, onClose }: DialogProps) {
  const save = useAction(protect);
  const [kind, setKind] = useState(given?.pattern.startsWith(TAGS) ? TAGS : BRANCHES);
  const [problem, setProblem] = useState<Error>();

  function submit({ name = '', approvals = '0', checks = '', queue, codeOwners }: Values): void {
    const rule = {
      pattern: given?.pattern ?? kind + name.trim(),
      approvals: Number(approvals),
      checks: checks
        .split('\n')
        .map((check) => check.trim())
        .filter(Boolean),
      queue: queue !== undefined,
      codeOwners: codeOwners !== undefined,
    };
    const refusal = ProtectionOrder.safeParse(rule).error?.issues.at(-1)?.message;
    setProblem(refusal ? new Error(refusal) : undefined);
    if (!refusal)
      save.mutate({ ...repository, ...rule, replace: given !== undefined }, { onSuccess: onClose });
  }

  return (
    <FormDialog
      title={given ? `Change the rule for ${nameOf(given)}` : 'New rule'}
      verb="Save"
      action={{ isPending: save.isPending, error: problem ?? save.error }}
      onSubmit={submit}
      onClose={onClose}
    >
      {!given && (
        <>
          <Choice label="It protects" value={kind} options={KINDS} onChange={setKind} />
          <Field
            label="Name or pattern"
            name="name"
            required
            maxLength={240}
            hint="* stands for any part of a name, and ** also crosses slashes."
          />
        </>
      )}
      <fieldset className="form" disabled={kind === TAGS}>
        <Field
          label="Approvals"
          name="approvals"
          type="number"
          min={0}
          max={LIMITS.requiredApprovals}
          required
          defaultValue={given?.approvals ?? 0}
        />
        <Field
          label="The code owners must approve"
          name="codeOwners"
          type="checkbox"
          defaultChecked={given?.codeOwners}
        />
        <Labelled label="Required checks" hint="One name on each line, such as ci.yml / test.">
          <textarea name="checks" rows={3} spellCheck={false} defaultValue={given?.checks.join('\n')} />
        </Labelled>
        <Field
          label="Changes land through a merge queue"
          name="queue"
          type="checkbox"
          defaultChecked={given?.queue}
        />
      </fieldset>
    </FormDialog>
  );
}
