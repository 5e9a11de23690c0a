/** Names in a file's text, which lead to their definitions and uses. The chosen one is kept in the address. */
import { type MouseEvent, type ReactNode, useState } from 'react';
import { useHotkeys } from 'react-hotkeys-hook';
import { useLocation, useNavigate } from 'react-router';
import type { Location } from '../../../protocol/git/browse.ts';
import { FormDialog } from '../../parts/dialog.tsx';
import { Field } from '../../parts/form.tsx';
import type { Token } from '../highlight/tokens.ts';
import { NamePanel } from './name-panel.tsx';

const NAME = /((?<![\p{L}\p{N}_])[\p{L}_$][\p{L}\p{M}\p{N}_$]*)/u;
const NOT_CODE = /hljs-(keyword|comment|doctag|string|regexp|number|literal)/;
const NAME_CHARACTERS = 200;
/** Each name becomes an element, so a line of minified code has none. */
const LINE_CHARACTERS = 500;

export function withNames(tokens: Token[], chosen: string | undefined): Token[] {
  if (tokens.reduce((sum, { text }) => sum + text.length, 0) > LINE_CHARACTERS) return tokens;
  return tokens.flatMap((token) => {
    const { text, className = '' } = token;
    if (NOT_CODE.test(className)) return token;
    return text.split(NAME).flatMap((piece, n) => {
      if (n % 2 === 0) return piece ? { text: piece, className } : [];
      return { text: piece, className: `${className} name ${piece === chosen ? 'same-name' : ''}` };
    });
  });
}

interface Names {
  chosen: string | undefined;
  /** For the element that holds the text. */
  onClick: (event: MouseEvent) => void;
  overlay: ReactNode;
}

export function useNames(at: Location): Names {
  const [{ search, hash }, navigate] = [useLocation(), useNavigate()];
  const chosen = new URLSearchParams(search).get('name')?.slice(0, NAME_CHARACTERS) || undefined;
  const [edge, setEdge] = useState<'top' | 'bottom'>('bottom');
  const [asking, setAsking] = useState(false);
  useHotkeys('n', () => setAsking(true), { preventDefault: true });

  function choose(name: string | undefined): void {
    setAsking(false);
    const params = new URLSearchParams(search);
    if (name) params.set('name', name);
    else params.delete('name');
    void navigate({ search: `${params}`, hash }, { replace: true, preventScrollReset: true });
  }

  function onClick({ target, clientY }: MouseEvent): void {
    if (!(target instanceof Element && target.matches('.name')) || !getSelection()?.isCollapsed) return;
    // Away from the pointer, so that the second click of a double click cannot land on one of its links.
    setEdge(clientY > innerHeight / 2 ? 'top' : 'bottom');
    choose(target.textContent);
  }

  const overlay = (
    <>
      {chosen && <NamePanel name={chosen} at={at} edge={edge} onClose={() => choose(undefined)} />}
      {asking && (
        <FormDialog
          title="Find a name’s definitions and uses"
          verb="Find"
          action={{ isPending: false, error: null }}
          onSubmit={({ name }) => choose(name?.trim())}
          onClose={() => setAsking(false)}
        >
          <Field
            label="Name"
            name="name"
            defaultValue={`${getSelection()}`.trim() || chosen}
            maxLength={NAME_CHARACTERS}
            required
          />
        </FormDialog>
      )}
    </>
  );
  return { chosen, onClick, overlay };
}
