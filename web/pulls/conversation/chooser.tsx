import { useMutation } from '@tanstack/react-query';
import { difference, uniq } from 'es-toolkit';
import { useState } from 'react';
import { revealed } from '../../code/core/text.ts';
import { FormDialog } from '../../parts/dialog.tsx';
import { Field } from '../../parts/form.tsx';

interface Props {
  title: string;
  chosen: string[];
  known: string[];
  /** For the field that finds a name or takes a new one. */
  prompt: string;
  /** It gets only what this person has changed, so that it undoes nobody else's change. */
  save(added: string[], removed: string[]): Promise<unknown>;
  onClose: () => void;
}

/** Ticks some names, of labels or of reviewers. */
export function Chooser({ title, chosen, known, prompt, save, onClose }: Props) {
  const [before] = useState(chosen);
  const [ticked, setTicked] = useState(before);
  const [typed, setTyped] = useState('');
  const saving = useMutation({
    mutationFn: () => save(difference(ticked, before), difference(before, ticked)),
    onSuccess: onClose,
  });
  const sought = typed.trim().toLowerCase();
  const found = uniq([...before, ...known, ...ticked]).filter((name) => name.toLowerCase().includes(sought));
  const isNew = sought && !found.some((name) => name.toLowerCase() === sought);
  const names = isNew ? [...found, typed.trim()] : found;
  const toggle = (name: string): void =>
    setTicked(ticked.includes(name) ? difference(ticked, [name]) : [...ticked, name]);
  return (
    <FormDialog title={title} verb="Save" action={saving} onSubmit={() => saving.mutate()} onClose={onClose}>
      <input
        type="search"
        aria-label={prompt}
        placeholder={prompt}
        spellCheck={false}
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
        onKeyDown={(event) => {
          if (event.key !== 'Enter' || !sought) return;
          // It would save without the name that was typed.
          event.preventDefault();
          setTicked(uniq([...ticked, names.find((name) => name.toLowerCase() === sought) ?? typed.trim()]));
          setTyped('');
        }}
      />
      <div className="ref-choices ticks">
        {names.map((name) => (
          <Field
            key={name}
            label={revealed(name)}
            type="checkbox"
            checked={ticked.includes(name)}
            onChange={() => toggle(name)}
          />
        ))}
      </div>
    </FormDialog>
  );
}
