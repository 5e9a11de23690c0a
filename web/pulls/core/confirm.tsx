import { type ReactNode, useState } from 'react';
import type { BrowserRoute } from '../../../protocol/git/browse.ts';
import { type Input, useWrite } from '../../code/core/api.ts';
import { FormDialog } from '../../parts/dialog.tsx';

interface Question<R extends BrowserRoute> {
  /** It names what is acted on. */
  title: string;
  verb: string;
  danger?: boolean;
  /** What will come of it. */
  explanation: ReactNode;
  route: R;
  input: Input<R>;
}

/** Returns the dialog, and what opens it. A question stays as it was asked, whatever changes behind it. */
export function useConfirmation(): [ReactNode, <R extends BrowserRoute>(question: Question<R>) => void] {
  const [dialog, setDialog] = useState<ReactNode>();
  return [
    dialog,
    (question) => setDialog(<Confirmation {...question} onClose={() => setDialog(undefined)} />),
  ];
}

function Confirmation<R extends BrowserRoute>(props: Question<R> & { onClose: () => void }) {
  const { route, input, explanation, ...dialog } = props;
  const write = useWrite(route);
  return (
    <FormDialog {...dialog} action={write} onSubmit={() => write.mutate(input, { onSuccess: props.onClose })}>
      <p>{explanation}</p>
    </FormDialog>
  );
}
