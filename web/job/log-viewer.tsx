import { ChevronsDown, ChevronsDownUp, ChevronsUpDown, CircleX, Clock, Download } from 'lucide-react';
import { useMemo, useState } from 'react';
import { useHotkeys } from 'react-hotkeys-hook';
import { useLocation, useNavigate } from 'react-router';
import { rawText } from '../../protocol/ci/log-lines.ts';
import type { JobView } from '../../protocol/ci/runs.ts';
import { tenantOf, useViewer } from '../api/session.ts';
import { Button, IconButton } from '../parts/buttons.tsx';
import { download } from '../parts/download.ts';
import { count } from '../parts/format.ts';
import { Badge } from '../parts/status.tsx';
import type { Fold, Log } from './log.ts';
import { Line, StepHead } from './log-row.tsx';
import { ScrollPane } from './scroll-pane.tsx';
import { neighbour, Search } from './search.ts';
import { SearchBox } from './search-box.tsx';
import type { Reading } from './use-log.ts';
import { useView } from './use-view.ts';

/** A string has a largest size, and a file has none. */
const LINES_A_PART = 10_000;

function save({ lines, attempt }: Log, job: string): void {
  const parts = Array.from({ length: Math.ceil(lines.length / LINES_A_PART) }, (_, part) =>
    rawText(lines.slice(part * LINES_A_PART, (part + 1) * LINES_A_PART)),
  );
  const url = URL.createObjectURL(new Blob(parts, { type: 'text/plain' }));
  download(url, `${job}-attempt-${attempt}.log`);
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export function LogViewer({ job, reading }: { job: JobView; reading: Reading }) {
  const { log, lines, state } = reading;
  const [navigate, { hash }, tenant] = [useNavigate(), useLocation(), tenantOf(useViewer())];
  const live = (job.state === 'running' || job.state === 'cancelling') && log.attempt >= job.attempts;
  const linked = /^#L[1-9]\d*$/.test(hash) ? Number(hash.slice(2)) - 1 : undefined;
  const view = useView(reading, { linked, live, failed: job.conclusion === 'failure' });
  const [times, setTimes] = useState(false);
  const [sought, setSought] = useState('');
  const search = useMemo(() => (sought === '' ? undefined : new Search(log, sought)), [log, sought]);

  const nextError = (): void => {
    const line = neighbour(log.errors, view.picked ?? -1, 1);
    if (line !== undefined) view.reveal(line);
  };
  useHotkeys('e', nextError);
  useHotkeys('f', () => view.follow(!view.following));
  useHotkeys('x', view.toggleAll);
  useHotkeys('t', () => setTimes(!times));

  const pattern = search?.pattern;
  const cutAt = state === 'ended' || state === 'waiting' ? log.lines.at(-1)?.at : undefined;
  const headOf = (step: Fold, onToggle: () => void) => {
    const line = log.lines[step.head];
    return line && <StepHead {...{ line, step, pattern, live, cutAt, onToggle }} open={view.isOpen(step)} />;
  };

  const row = (at: number) => {
    const index = view.rows.lineAt(at);
    const [line, fold] = [log.lines[index], log.folds.get(index)];
    const className = `row is-${line?.kind ?? 'output'} ${index === view.picked ? 'picked' : ''}`;
    if (fold?.kind === 'step')
      return { key: index, className, content: headOf(fold, () => view.toggle(fold)) };
    const href = `?tenant=${tenant}&attempt=${log.attempt}#L${index + 1}`;
    const group = fold && { open: view.isOpen(fold), onToggle: () => view.toggle(fold) };
    const onPick = (): void => {
      view.pick(index);
      void navigate(href, { replace: true, preventScrollReset: true });
    };
    return {
      key: index,
      className,
      content: line && <Line {...{ line, pattern, group, times, href, onPick }} />,
    };
  };

  const pinned = (at: number) => {
    const [step] = log.around(view.rows.lineAt(at));
    if (step?.kind !== 'step' || !view.isOpen(step)) return null;
    return headOf(step, () => {
      view.toggle(step);
      view.scrollTo(step.head);
    });
  };

  return (
    <div className="log card">
      <div className="toolbar">
        <SearchBox search={search} view={view} onSearch={setSought} />
        <span className="muted figure line-count">{count(lines, 'line')}</span>
        {state === 'reconnecting' && <Badge tone="warn">Reconnecting</Badge>}
        {['loading', 'streaming', 'polling'].includes(state) && (
          <Badge tone="busy">{live ? 'Live' : 'Loading'}</Badge>
        )}
        <div className="actions">
          {log.errors.length > 0 && (
            <Button icon={CircleX} look="danger" onClick={nextError}>
              {count(log.errors.length, 'error')}
            </Button>
          )}
          <IconButton
            icon={view.anyFolded ? ChevronsUpDown : ChevronsDownUp}
            label={view.anyFolded ? 'Unfold all steps' : 'Fold all steps'}
            onClick={view.toggleAll}
          />
          <IconButton icon={Clock} label="Show times" pressed={times} onClick={() => setTimes(!times)} />
          <IconButton
            icon={ChevronsDown}
            label="Follow the end"
            pressed={view.following}
            onClick={() => view.follow(!view.following)}
          />
          <IconButton
            icon={Download}
            label="Download the log"
            disabled={reading.error !== undefined || (!live && state !== 'ended')}
            onClick={() => save(log, job.id)}
          />
        </div>
      </div>
      <ScrollPane
        label="Log"
        count={view.rows.count}
        destination={view.destination}
        following={view.following}
        onFollow={view.follow}
        onTurn={(row) => view.reveal(view.rows.lineAt(row))}
        {...{ row, pinned }}
      />
    </div>
  );
}
