import { useState } from 'react';
import { type BreakerMode, getBreaker, setBreaker } from '../../protocol/admin/admin.ts';
import { useAction, useApi } from '../api/queries.ts';
import { Choice } from '../parts/buttons.tsx';
import { FormDialog } from '../parts/dialog.tsx';
import { Card } from '../parts/page.tsx';
import { Loaded } from '../parts/states.tsx';
import { Badge } from '../parts/status.tsx';
import { Table } from '../parts/table.tsx';
import { Ago } from '../parts/time.tsx';

export const BREAKER_BADGES = {
  closed: <Badge tone="good">Closed</Badge>,
  ramping: <Badge tone="warn">Ramping up</Badge>,
  'half-open': <Badge tone="warn">Half open</Badge>,
  open: <Badge tone="bad">Open</Badge>,
};

const MODES: [BreakerMode, string][] = [
  ['auto', 'Automatic'],
  ['open', 'Force open'],
  ['closed', 'Force closed'],
];

const EFFECTS = {
  auto: 'It opens by itself while the table is slow or the orchestrator is behind.',
  open: 'New events of every tenant wait, and none is lost. Runs that have begun go on.',
  closed: 'Events start runs even while the table is slow.',
};

export function BreakerCard({ cell }: { cell: string | undefined }) {
  const breaker = useApi(getBreaker, {}, { cell, every: 5000 });
  const force = useAction(setBreaker, cell);
  const [wanted, setWanted] = useState<BreakerMode>();
  const close = (): void => setWanted(undefined);
  return (
    <Card
      title="Intake breaker"
      note={breaker.data && BREAKER_BADGES[breaker.data.state]}
      actions={
        breaker.data && <Choice label="Mode" value={breaker.data.mode} options={MODES} onChange={setWanted} />
      }
    >
      <Loaded query={breaker}>
        {({ mode, workers }) => (
          <>
            <p className="muted padded">{EFFECTS[mode]}</p>
            {workers.length > 0 && (
              <Table
                label="intake workers"
                rows={workers}
                keyOf={({ worker }) => worker}
                columns={[
                  { head: 'Worker', cell: ({ worker }) => <span className="mono">{worker}</span> },
                  { head: 'State', cell: ({ state }) => BREAKER_BADGES[state] },
                  { head: 'Last opened by', kind: 'wide', cell: ({ cause }) => cause },
                  { head: 'Reported', cell: ({ at }) => <Ago at={at} /> },
                ]}
              />
            )}
          </>
        )}
      </Loaded>
      {wanted && (
        <FormDialog
          title="Change the intake breaker?"
          verb="Change it"
          danger={wanted !== 'auto'}
          action={force}
          onSubmit={() => force.mutate({ mode: wanted }, { onSuccess: close })}
          onClose={close}
        >
          <p>{EFFECTS[wanted]}</p>
        </FormDialog>
      )}
    </Card>
  );
}
