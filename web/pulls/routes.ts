import type { RouteObject } from 'react-router';

type Pages = typeof import('./pages.ts');

function page(path: string, name: keyof Pages): RouteObject & { index?: false } {
  return { path, lazy: { Component: async () => (await import('./pages.ts'))[name] } };
}

export const myPullsRoute = page('pulls', 'MyPullsPage');

/** Below a repository. The paths are GitHub's. */
export const pullRoutes: RouteObject[] = [
  page('pulls', 'PullsPage'),
  // Without the first, "new" would be taken for a number.
  ...['pull/new', 'pull/new/*'].map((path) => page(path, 'NewPullPage')),
  {
    ...page('pull/:number', 'PullFrame'),
    children: [
      page('', 'ConversationPage'),
      page('commits', 'CommitsPage'),
      page('checks', 'ChecksPage'),
      page('files', 'FilesPage'),
    ],
  },
  page('queue/*', 'QueuePage'),
  page('settings/branches', 'ProtectionPage'),
];
