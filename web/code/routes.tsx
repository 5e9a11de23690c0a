/** Below a repository the paths are GitHub's, since the git service sends its `html_url`s here. */
import { Compass } from 'lucide-react';
import { Navigate, type RouteObject } from 'react-router';
import { Empty } from '../parts/states.tsx';

type Pages = typeof import('./pages.tsx');

function page(path: string, name: keyof Pages): RouteObject & { index?: false } {
  return { path, lazy: { Component: async () => (await import('./pages.tsx'))[name] } };
}

/** `others` are more pages of a repository. */
export const codeRoutes = (others: RouteObject[]): RouteObject[] => [
  page('code', 'RepositoriesPage'),
  page('search', 'SearchPage'),
  { path: 'code/:owner', element: <Navigate replace to="/code" /> },
  {
    ...page('code/:owner/:repo', 'RepositoryFrame'),
    children: [
      ...['', 'tree/*', 'blob/*'].map((path) => page(path, 'TreePage')),
      page('blame/*', 'BlamePage'),
      page('commits/*', 'HistoryPage'),
      {
        path: 'commit/*',
        lazy: { Component: async () => (await import('./diff/commit-page.tsx')).CommitPage },
      },
      {
        path: 'compare/*',
        lazy: { Component: async () => (await import('./diff/compare-page.tsx')).ComparePage },
      },
      page('branches/*', 'BranchesPage'),
      page('tags', 'TagsPage'),
      page('releases', 'ReleasesPage'),
      ...['releases/latest', 'releases/tag/*'].map((path) => page(path, 'ReleasePage')),
      ...['actions/*', 'actions/runs/:id/*', 'actions/runs/:id/attempts/:attempt'].map((path) =>
        page(path, 'ActionsPage'),
      ),
      ...others,
      { path: '*', element: <Empty icon={Compass} title="A repository has no page at this address" /> },
    ],
  },
];
