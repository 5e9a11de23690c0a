import { ListTree } from 'lucide-react';
import { useState } from 'react';
import { Link, useLocation, useNavigate } from 'react-router';
import type { FileChange } from '../../../protocol/git/browse.ts';
import { Button } from '../../parts/buttons.tsx';
import { Dialog } from '../../parts/dialog.tsx';
import { Form } from '../../parts/form.tsx';
import { number } from '../../parts/format.ts';
import { revealed } from '../core/text.ts';
import { LineCounts } from './changed-file.tsx';
import { hashOfTarget } from './places.ts';

const MOST_LISTED = 100;

export function FileFinder({ files }: { files: FileChange[] }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button icon={ListTree} onClick={() => setOpen(true)}>
        Go to a file
      </Button>
      {open && <Chooser files={files} onClose={() => setOpen(false)} />}
    </>
  );
}

function Chooser({ files, onClose }: { files: FileChange[]; onClose: () => void }) {
  const [[typed, setTyped], { search }, navigate] = [useState(''), useLocation(), useNavigate()];
  const found = files.filter(({ path }) => path.toLowerCase().includes(typed.trim().toLowerCase()));

  async function takeFirst(): Promise<void> {
    if (!found[0]) return;
    onClose();
    await navigate(search + hashOfTarget(found[0]), { preventScrollReset: true });
  }

  return (
    <Dialog title="Go to a file" onClose={onClose}>
      <Form onSubmit={takeFirst}>
        <input
          type="search"
          aria-label="Find a changed file"
          placeholder="Find a changed file"
          spellCheck={false}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
        <div className="ref-choices">
          {found.slice(0, MOST_LISTED).map((file) => (
            <Link key={file.path} to={search + hashOfTarget(file)} preventScrollReset onClick={onClose}>
              <span className="mono">{revealed(file.path)}</span>
              {!file.binary && <LineCounts {...file} />}
            </Link>
          ))}
          {found.length === 0 && <p className="muted">No changed file matches.</p>}
          {found.length > MOST_LISTED && (
            <p className="muted">Type to find the other {number(found.length - MOST_LISTED)}.</p>
          )}
        </div>
      </Form>
    </Dialog>
  );
}
