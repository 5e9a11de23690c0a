/** The pull request that the page is about, and its conversation. */
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { createContext, use } from 'react';
import type * as z from 'zod';
import { SECOND_MS } from '../../../protocol/core/time.ts';
import type { BrowserRoute } from '../../../protocol/git/browse.ts';
import type { PullObject } from '../../../protocol/pulls/objects.ts';
import { getTimeline, listThreads } from '../../../protocol/pulls/routes.ts';
import { userOf, useViewer } from '../../api/session.ts';
import { call, type Input } from '../../code/core/api.ts';
import { useRepository } from '../../code/core/repository.ts';

export const POLL_MS = 5 * SECOND_MS;
const CONVERSATION_POLL_MS = 10 * SECOND_MS;
const PER_PAGE = 100;

/** The two ends of a pull request's own changes, and the branch that they are for. */
export interface Revision {
  base: string;
  head: string;
  branch: string;
}

interface Shown {
  pull: PullObject;
  /** What the page shows, reviews and merges. It follows a push only when the reader says so. */
  seen: Revision;
}

export const PullContext = createContext<Shown | undefined>(undefined);

export function usePull(): Shown {
  const shown = use(PullContext);
  if (!shown) throw new Error('this page is about no pull request');
  return shown;
}

export function revisionOf({ diff_base_sha, head, base }: PullObject): Revision {
  return { base: diff_base_sha, head: head.sha, branch: base.ref };
}

export function useIsMe(): (account: { login: string; type: string }) => boolean {
  const me = userOf(useViewer());
  return ({ login, type }) => type === 'User' && login === me?.login;
}

/** What the viewer is offered in the repository. It is the server that decides. */
export function useRights(): Record<'comment' | 'write' | 'administer', boolean> {
  const { permissions, archived, mirror_url } = useRepository();
  const comment = !archived && !mirror_url;
  return { comment, write: comment && permissions.push, administer: comment && permissions.admin };
}

/** The same, and whether they may edit this pull request. */
export function useMay(): ReturnType<typeof useRights> & { edit: boolean } {
  const [may, { pull }, isMe] = [useRights(), usePull(), useIsMe()];
  return { ...may, edit: may.write || (may.comment && isMe(pull.user)) };
}

/** For a list that a page needs whole. */
export function useWhole<In extends z.ZodType, Item>(
  route: BrowserRoute<In, z.ZodType<Item[]>>,
  input: Input<typeof route>,
  everyMs?: number,
): UseQueryResult<Item[]> {
  const { id, full_name } = useRepository();
  return useQuery({
    queryKey: [route.path, id, 'every page', input],
    async queryFn({ signal }) {
      const items: Item[] = [];
      for (let page = 1; items.length === (page - 1) * PER_PAGE; page++)
        items.push(...(await call(full_name, route, { ...input, page, per_page: PER_PAGE }, signal)));
      return items;
    },
    refetchInterval: everyMs,
  });
}

export function useTimeline() {
  return useWhole(getTimeline, { number: usePull().pull.number }, CONVERSATION_POLL_MS);
}

export function useThreads() {
  return useWhole(listThreads, { number: usePull().pull.number }, CONVERSATION_POLL_MS);
}
