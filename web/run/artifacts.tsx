import { useQuery } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import { downloadArtifact, fileNameOf, listArtifacts } from '../../protocol/ci/artifacts.ts';
import type { RunView } from '../../protocol/ci/runs.ts';
import { size } from '../../protocol/core/numbers.ts';
import { queryOf, useAction } from '../api/queries.ts';
import { IconButton } from '../parts/buttons.tsx';
import { download } from '../parts/download.ts';
import { Card } from '../parts/page.tsx';
import { Failure } from '../parts/states.tsx';
import { Table } from '../parts/table.tsx';

export function Artifacts({ run }: { run: RunView }) {
  const ended = run.jobs.filter(({ state }) => state === 'completed').length;
  const { data, error } = useQuery({
    ...queryOf(listArtifacts, { run: run.id }),
    // Asked for again whenever a job ends.
    queryKey: [listArtifacts.path, run.id, ended],
    placeholderData: (previous) => previous,
  });
  const link = useAction(downloadArtifact);
  if (!data?.artifacts.length) return <Failure error={error} />;

  const save = (name: string): void =>
    link.mutate(
      { run: run.id, name },
      { onSuccess: ({ url, artifact }) => download(url, fileNameOf(artifact)) },
    );
  return (
    <Card title="Artifacts">
      <Failure error={link.error} />
      <Table
        label="artifacts"
        rows={data.artifacts}
        keyOf={({ id }) => id}
        columns={[
          { head: 'Name', kind: 'wide', cell: ({ name }) => <strong>{name}</strong> },
          {
            head: 'Job',
            cell: ({ job }) => run.jobs.find(({ id }) => id === job)?.name ?? 'Of another attempt',
          },
          { head: 'Size', kind: 'number', cell: ({ bytes }) => size(bytes) },
          {
            head: 'Kept until',
            cell: ({ expiresAt }) =>
              new Date(expiresAt).toLocaleDateString(undefined, { dateStyle: 'medium' }),
          },
          {
            head: 'Download',
            kind: 'actions',
            cell: ({ name }) => (
              <IconButton icon={Download} label={`Download ${name}`} onClick={() => save(name)} />
            ),
          },
        ]}
      />
    </Card>
  );
}
