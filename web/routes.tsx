/** Every page. Those with a heavy library load when they are first opened. */
import { Navigate, type RouteObject } from 'react-router';
import { CALLBACK_PATHS, DEVICE_PATH } from '../protocol/core/pages.ts';
import { useViewer } from './api/session.ts';
import { codeRoutes } from './code/routes.tsx';
import { JobPage } from './job/job-page.tsx';
import { CellsPage } from './operator/cells-page.tsx';
import { AccessPage } from './people/access-page.tsx';
import { AccountPage } from './people/account-page.tsx';
import { MembersPage } from './people/members-page.tsx';
import { TeamsPage } from './people/teams-page.tsx';
import { myPullsRoute, pullRoutes } from './pulls/routes.ts';
import { RunPage } from './run/run-page.tsx';
import { RunsPage } from './runs/runs-page.tsx';
import { Crashed, NotFound, Only } from './shell/dead-ends.tsx';
import { Gate } from './shell/gate.tsx';
import { CallbackPage } from './sign-in/callback-page.tsx';
import { DeviceEntrance, DevicePage } from './sign-in/device-page.tsx';
import { CachePage } from './tenant/cache-page.tsx';
import { SecretsPage } from './tenant/secrets-page.tsx';
import { WebhooksPage } from './tenant/webhooks-page.tsx';

function Home() {
  return <Navigate replace to={useViewer().role === 'admin' ? '/cells' : '/runs'} />;
}

const forMembers: RouteObject[] = [
  { path: 'runs', Component: RunsPage },
  { path: 'runs/:run', Component: RunPage },
  { path: 'jobs/:job', Component: JobPage },
  { path: 'cache', Component: CachePage },
  ...codeRoutes(pullRoutes),
  myPullsRoute,
];

const forTenantAdmins: RouteObject[] = [
  { path: 'usage', lazy: { Component: async () => (await import('./tenant/usage-page.tsx')).UsagePage } },
  { path: 'members', Component: MembersPage },
  { path: 'teams/:team?', Component: TeamsPage },
];

const forRepositoryAdmins: RouteObject[] = [
  { path: 'secrets', Component: SecretsPage },
  { path: 'webhooks/:hook?', Component: WebhooksPage },
  { path: 'access', Component: AccessPage },
];

const forOperators: RouteObject[] = [
  { path: 'cells', Component: CellsPage },
  {
    path: 'cells/:cell',
    lazy: { Component: async () => (await import('./operator/cell-page.tsx')).CellPage },
  },
];

export const routes: RouteObject[] = [
  { path: CALLBACK_PATHS.tenant(':tenant'), element: <CallbackPage method="oidc" /> },
  { path: CALLBACK_PATHS.admin, element: <CallbackPage method="oidc" /> },
  { path: CALLBACK_PATHS.github, element: <CallbackPage method="github" /> },
  {
    path: DEVICE_PATH,
    Component: DeviceEntrance,
    ErrorBoundary: Crashed,
    children: [{ Component: Gate, children: [{ index: true, Component: DevicePage }] }],
  },
  {
    Component: Gate,
    ErrorBoundary: Crashed,
    HydrateFallback: () => null,
    children: [
      {
        ErrorBoundary: Crashed,
        children: [
          { index: true, Component: Home },
          { element: <Only needs="read" />, children: forMembers },
          { element: <Only needs="person" />, children: [{ path: 'account', Component: AccountPage }] },
          { element: <Only needs="repository-admin" />, children: forRepositoryAdmins },
          { element: <Only needs="tenant-admin" />, children: forTenantAdmins },
          { element: <Only needs="admin" />, children: forOperators },
          { path: '*', Component: NotFound },
        ],
      },
    ],
  },
];
