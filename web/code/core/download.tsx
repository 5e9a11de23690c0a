import { useMutation } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import type * as z from 'zod';
import { type BrowserRoute, type DownloadLink, linkToArchive } from '../../../protocol/git/browse.ts';
import { noticeEndedSession } from '../../api/queries.ts';
import { Button } from '../../parts/buttons.tsx';
import { download } from '../../parts/download.ts';
import { Failure } from '../../parts/states.tsx';
import { call, type Input } from './api.ts';
import { useRepository } from './repository.ts';

type LinkRoute = BrowserRoute<z.ZodType, typeof DownloadLink>;

/** The file comes from another origin, as an attachment, by an address that is signed at the click. */
export function DownloadButton<R extends LinkRoute>(props: { route: R; input: Input<R>; children: string }) {
  const { full_name } = useRepository();
  const link = useMutation<z.infer<typeof DownloadLink>>({
    mutationFn: () => call(full_name, props.route, props.input),
    onSuccess: ({ url }) => download(url, ''),
    onError: noticeEndedSession,
  });
  return (
    <>
      <Button icon={Download} disabled={link.isPending} onClick={() => link.mutate()}>
        {props.children}
      </Button>
      <Failure error={link.error} />
    </>
  );
}

export function Archives({ of }: { of: string }) {
  return linkToArchive.input.shape.format.options.map((format) => (
    <DownloadButton key={format} route={linkToArchive} input={{ ref: of, format }}>
      {format}
    </DownloadButton>
  ));
}
