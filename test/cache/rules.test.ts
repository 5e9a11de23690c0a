import { describe, expect, test } from 'vitest';
import { joined, left, NO_BLOB } from '../../cells/ci/archives/blob.ts';
import { eventNames } from '../../workflow/parse/events.ts';
import { cacheScopes, evictions, MAX_CACHE_ENTRIES, matchesOf } from '../../workflow/plan/cache.ts';

const [MAIN, TOPIC, BASE, PULL, TAG] = [
  'heads/main',
  'heads/topic',
  'heads/base',
  'pull/7/merge',
  'tags/v1',
].map((ref) => `refs/${ref}`);
const payload = {
  repository: { default_branch: 'main' },
  pull_request: { base: { ref: 'base' } },
  merge_group: { base_ref: BASE },
};
const scopes = (event, ref, facts = {}, policy = {}) =>
  cacheScopes(
    { event, ref, payload, trusted: true, ...facts },
    { releases: false, defaultBranch: null, ...policy },
  );

describe('scopes', () => {
  test.each([
    ['push', MAIN, MAIN, [MAIN]],
    ['push', TOPIC, TOPIC, [TOPIC, MAIN]],
    ['pull_request', PULL, PULL, [PULL, BASE, MAIN]],
    ['pull_request', MAIN, `pull::${MAIN}`, [`pull::${MAIN}`, BASE, MAIN]],
    ['merge_group', TOPIC, TOPIC, [TOPIC, BASE, MAIN]],
    ['push', TAG, TAG, [TAG]],
    ['release', MAIN, `release:${MAIN}`, [`release:${MAIN}`]],
    ['pull_request_target', BASE, undefined, [MAIN]],
    ['issue_comment', MAIN, undefined, [MAIN]],
    ['workflow_run', MAIN, undefined, [MAIN]],
    ['an_event_of_next_year', MAIN, undefined, [MAIN]],
  ])('%s on %s writes %s', (event, ref, write, read) => {
    expect(scopes(event, ref)).toEqual({ write, read });
  });

  test("a repository can let its releases read the default branch's, and can name that branch", () => {
    expect(scopes('push', TAG, {}, { releases: true, defaultBranch: 'base' })).toEqual({
      write: TAG,
      read: [TAG, BASE],
    });
  });

  test("whatever the event, neither a mere claim nor a fork writes a branch's scope", () => {
    for (const event of eventNames()) {
      for (const facts of [{ trusted: false }, { fork: 'eve/app' }]) {
        expect(scopes(event, MAIN, facts).write ?? '').not.toMatch(/^refs\/heads\//);
      }
      expect(scopes(event, TOPIC).write).not.toBe(MAIN);
    }
  });
});

test('a key finds itself first, and then what starts with it, newest first', () => {
  const entries = [
    ['a-1', 2],
    ['a', 1],
    ['b', 4],
    ['a-2', 3],
  ].map(([key, createdAt]) => ({ key, createdAt }));
  expect(matchesOf('a', entries).map(({ key }) => key)).toEqual(['a', 'a-2', 'a-1']);
});

test('eviction takes the idle, and the least recently used beyond the size and the count', () => {
  const DAY = 24 * 3600_000;
  const used = (days) => ({ bytes: 4, usedAt: -days * DAY });
  const entries = [used(3), used(7), used(1), used(2)];
  expect(evictions(entries, { maxBytes: 100, idleDays: 7 }, 0)).toEqual([used(7)]);
  expect(evictions(entries, { maxBytes: 8, idleDays: 30 }, 0)).toEqual([used(3), used(7)]);
  const many = [used(2), ...Array(MAX_CACHE_ENTRIES).fill(used(1))];
  expect(evictions(many, { maxBytes: 1e9, idleDays: 7 }, 0)).toEqual([used(2)]);
});

test("in any order of joining and leaving, a blob's copy is never a spare, and in the end every upload is", () => {
  const explore = (blob, gone, depth) => {
    const spares = blob.spares.map(({ copy }) => copy);
    expect(blob.copy !== undefined).toBe(blob.holders.length > 0);
    expect(spares).not.toContain(blob.copy);
    if (gone.size === 3) expect(spares.toSorted()).toEqual(['a', 'b', 'c']);
    if (depth === 0) return;
    for (const id of ['a', 'b', 'c']) {
      if (!gone.has(id)) explore(joined(blob, id, 0, 1), gone, depth - 1);
      explore(left(blob, id, 0), new Set([...gone, id]), depth - 1);
    }
  };
  explore(NO_BLOB, new Set(), 5);
});
