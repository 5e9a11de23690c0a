/** Text is shown plain at once, and gains its colours if and when a worker has found them. */
import { useQuery } from '@tanstack/react-query';
import { MINUTE_MS } from '../../../protocol/core/time.ts';
import { stoppableThread } from '../../parts/thread.ts';
import type { Source, Token } from './tokens.ts';

/** The build fills it in. */
declare const HIGHLIGHT_WORKER_URL: string;

const highlight = stoppableThread<Source, Token[][]>(
  () => new Worker(HIGHLIGHT_WORKER_URL, { type: 'module' }),
);

/** For a query whose answer a worker has computed, which is large and never changes. */
export const COMPUTED = { staleTime: 'static', gcTime: MINUTE_MS, structuralSharing: false } as const;

/** `id` must change when the source does. */
export function useTokens(id: string, source: Source, enabled = true): Token[][] | undefined {
  const { data } = useQuery({
    ...COMPUTED,
    queryKey: ['tokens', id],
    queryFn: ({ signal }) => highlight(source, signal),
    enabled,
  });
  return data ?? undefined;
}

export function Tokens({ tokens }: { tokens: Token[] }) {
  return tokens.map(({ text, className }, n) =>
    className ? (
      // biome-ignore lint/suspicious/noArrayIndexKey: tokens have no identity, and never move
      <span key={n} className={className}>
        {text}
      </span>
    ) : (
      text
    ),
  );
}
