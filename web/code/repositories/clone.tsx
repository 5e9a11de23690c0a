/** How to get a repository, and how to fill a new one. */
import { Terminal } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'react-router';
import { useMay } from '../../api/rights.ts';
import { Button } from '../../parts/buttons.tsx';
import { Dialog } from '../../parts/dialog.tsx';
import { Field } from '../../parts/form.tsx';
import { Card } from '../../parts/page.tsx';
import { CopyButton, Title } from '../core/parts.tsx';
import { useRepository } from '../core/repository.ts';

function Addresses() {
  const [{ clone_url, ssh_url }, may] = [useRepository(), useMay()];
  const addresses = [
    [clone_url.startsWith('https:') ? 'HTTPS' : 'HTTP', clone_url],
    ['SSH', ssh_url],
  ] as const;
  return (
    <>
      {addresses.map(([label, address]) => (
        <div key={label} className="copyable">
          <Field
            label={label}
            className="mono"
            readOnly
            value={address}
            onFocus={({ target }) => target.select()}
          />
          <CopyButton what={`the ${label} address`} text={address} />
        </div>
      ))}
      <p className="muted">
        A token is the password, with any user name, and SSH takes a key.{' '}
        {may.person && <Link to="/account">Add yours to your account.</Link>}
      </p>
    </>
  );
}

export function CloneButton() {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button icon={Terminal} look="primary" onClick={() => setOpen(true)}>
        Clone
      </Button>
      {open && (
        <Dialog title="Clone this repository" onClose={() => setOpen(false)}>
          <div className="form">
            <Addresses />
          </div>
        </Dialog>
      )}
    </>
  );
}

/** A branch's name may hold what a shell would run. */
function quoted(word: string): string {
  return /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function FirstPush() {
  const { clone_url, default_branch, permissions, archived, mirror_url } = useRepository();
  const commands = `git remote add waggle ${clone_url}\ngit push waggle ${quoted(default_branch)}`;
  const note = `Its files appear here after the first ${mirror_url ? `sync with ${mirror_url}` : 'push'}`;
  return (
    <Card title="This repository is empty" note={note}>
      <Title of="" />
      <div className="form padded">
        {permissions.push && !archived && !mirror_url && (
          <div className="copyable">
            <div className="field">
              <span>Push a repository that you have</span>
              <pre className="commands">{commands}</pre>
            </div>
            <CopyButton what="the commands" text={commands} />
          </div>
        )}
        <Addresses />
      </div>
    </Card>
  );
}
