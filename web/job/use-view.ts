/** What of a log is unfolded, and where in it the reader is. */
import { useEffect, useMemo, useState } from 'react';
import type { Fold, Log } from './log.ts';
import { type Choices, isOpen, Rows } from './rows.ts';
import type { Destination } from './scroll-pane.tsx';
import type { Reading } from './use-log.ts';

export interface View {
  rows: Rows;
  destination: Destination | undefined;
  /** The line that is lit. */
  picked: number | undefined;
  following: boolean;
  anyFolded: boolean;
  isOpen(fold: Fold): boolean;
  toggle(fold: Fold): void;
  toggleAll(): void;
  pick(line: number): void;
  /** Unfolds what hides a line, and goes there. */
  reveal(line: number): void;
  follow(following: boolean): void;
  scrollTo(line: number): void;
}

interface Opening {
  /** The line that the address names. */
  linked: number | undefined;
  live: boolean;
  failed: boolean;
}

/** An error of a step that passed, or that may fail, is not what the reader came for. */
function firstError(log: Log, ended: boolean): number | undefined {
  const step = log.folds.values().find(({ conclusion }) => conclusion === 'failure');
  if (!step) return ended ? log.errors[0] : undefined;
  return log.errors.find((line) => log.around(line)[0] === step) ?? step.last;
}

export function useView({ log, lines, state }: Reading, { linked, live, failed }: Opening): View {
  const [watchedSince] = useState(() => (live ? Date.now() : Infinity));
  const [choices, setChoices] = useState<Choices>(new Map());
  const [following, setFollowing] = useState(live && linked === undefined);
  const [picked, setPicked] = useState<number>();
  const [aim, setAim] = useState<{ line: number; align: Destination['align'] }>();
  const [moved, setMoved] = useState(false);

  // biome-ignore lint/correctness/useExhaustiveDependencies: the log grows in place
  const rows = useMemo(
    () => new Rows(log, (fold) => isOpen(fold, choices, watchedSince)),
    [log, lines, choices],
  );
  // biome-ignore lint/correctness/useExhaustiveDependencies: new rows must not send the reader there again
  const destination = useMemo(() => aim && { row: rows.rowOf(aim.line), align: aim.align }, [aim]);
  const steps = [...log.folds.values().filter(({ kind }) => kind === 'step')];
  const open = (fold: Fold): boolean => isOpen(fold, choices, watchedSince);
  const anyFolded = !steps.every(open);

  const follow = (on: boolean): void => {
    setFollowing(on);
    setMoved(true);
  };
  const choose = (folds: Fold[], opened: boolean): void => {
    setChoices(new Map([...choices, ...folds.map(({ head }): [number, boolean] => [head, opened])]));
    follow(false);
  };
  const reveal = (line: number): void => {
    choose(log.around(line), true);
    setPicked(line);
    setAim({ line, align: 'center' });
  };

  const arrived = linked !== undefined && linked < lines ? linked : undefined;
  // biome-ignore lint/correctness/useExhaustiveDependencies: once for each address
  useEffect(() => {
    if (arrived !== undefined && arrived !== picked) reveal(arrived);
  }, [arrived]);

  const error = failed && !moved && linked === undefined ? firstError(log, state === 'ended') : undefined;
  // biome-ignore lint/correctness/useExhaustiveDependencies: once, and only if the reader has not gone elsewhere
  useEffect(() => {
    if (error !== undefined) reveal(error);
  }, [error]);

  return {
    ...{ rows, destination, picked, following, anyFolded, reveal, follow },
    isOpen: open,
    toggle: (fold) => choose([fold], !open(fold)),
    toggleAll: () => choose(steps, anyFolded),
    pick(line) {
      setPicked(line);
      follow(false);
    },
    scrollTo: (line) => setAim({ line, align: 'start' }),
  };
}
