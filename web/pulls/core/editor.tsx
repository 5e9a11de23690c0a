/** Where people write Markdown. The text is a draft until the server has it. */
import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { Button, Choice } from '../../parts/buttons.tsx';
import { Failure } from '../../parts/states.tsx';
import { useDraft, useDrafts } from './drafts.ts';
import { Prose } from './parts.tsx';

const MODES: [boolean, string][] = [
  [false, 'Write'],
  [true, 'Preview'],
];

interface FieldProps {
  /** The draft's name. */
  draft: string;
  label: string;
  /** The text while there is no draft. */
  initial?: string;
  readOnly?: boolean;
  /** For Ctrl-Enter. */
  onSend?: () => void;
}

export function MarkdownField({ draft, label, initial = '', readOnly, onSend }: FieldProps) {
  const [drafts, text] = [useDrafts(), useDraft(draft) ?? initial];
  const [previewing, setPreviewing] = useState(false);
  return (
    <div className="markdown-field">
      <Choice
        label={`Mode of the field “${label}”`}
        value={previewing}
        options={MODES}
        onChange={setPreviewing}
      />
      {previewing ? (
        <Prose text={text.trim() || 'Nothing has been written.'} />
      ) : (
        <textarea
          ref={(field) => void (field && drafts.takeFocus(draft) && field.focus())}
          aria-label={label}
          placeholder={label}
          value={text}
          readOnly={readOnly}
          onChange={({ target }) => drafts.set(draft, target.value)}
          onKeyDown={({ key, ctrlKey, metaKey }) => key === 'Enter' && (ctrlKey || metaKey) && onSend?.()}
        />
      )}
    </div>
  );
}

export interface Way {
  verb: string;
  send(text: string): Promise<unknown>;
}

interface Props extends Pick<FieldProps, 'draft' | 'label'> {
  /** The last is the main one. */
  ways: Way[];
  mayBeEmpty?: boolean;
  /** It is there only while it has a draft, which can be discarded. */
  closable?: boolean;
  /** Other buttons. */
  children?: ReactNode;
}

export function Editor({ draft, label, ways, mayBeEmpty, closable, children }: Props) {
  const [drafts, text] = [useDrafts(), useDraft(draft) ?? ''];
  const sending = useMutation({
    mutationFn: (way: Way) => way.send(text),
    onSuccess: () => drafts.set(draft, undefined),
  });
  const [main, disabled] = [ways.at(-1), sending.isPending || (!mayBeEmpty && !text.trim())];
  return (
    <div className="editor">
      <MarkdownField
        draft={draft}
        label={label}
        readOnly={sending.isPending}
        onSend={() => main && !disabled && sending.mutate(main)}
      />
      <div className="actions">
        {children}
        {closable && (
          <Button disabled={sending.isPending} onClick={() => drafts.set(draft, undefined)}>
            Discard
          </Button>
        )}
        {ways.map((way) => (
          <Button
            key={way.verb}
            look={way === main ? 'primary' : undefined}
            disabled={disabled}
            onClick={() => sending.mutate(way)}
          >
            {way.verb}
          </Button>
        ))}
      </div>
      <Failure error={sending.error} />
    </div>
  );
}
