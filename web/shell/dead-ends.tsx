import { Bug, Compass, Lock } from 'lucide-react';
import { Link, Outlet, useRouteError } from 'react-router';
import type { Viewer } from '../../protocol/admin/sessions.ts';
import { useMay } from '../api/session.ts';
import { Page } from '../parts/page.tsx';
import { Empty } from '../parts/states.tsx';

export function NotFound() {
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="There is no page at this address">
        Check the link, or go to <Link to="/">the first page</Link>.
      </Empty>
    </Page>
  );
}

const WHO: Record<Viewer['role'], string> = {
  read: 'a tenant’s people. The operator belongs to no tenant',
  write: 'those with the role write',
  'tenant-admin': 'a tenant’s admins',
  admin: 'the operator',
};

export function Only({ needs }: { needs: Viewer['role'] }) {
  if (useMay(needs)) return <Outlet />;
  return (
    <Page title="No access">
      <Empty icon={Lock} title={`This page is for ${WHO[needs]}`}>
        Sign out and in again with such a token, or go to <Link to="/">the first page</Link>.
      </Empty>
    </Page>
  );
}

export function Crashed() {
  const error = useRouteError();
  return (
    <Page title="Something broke">
      <Empty icon={Bug} title={error instanceof Error ? error.message : 'The page failed'}>
        <a href={location.pathname + location.search}>Load it again</a>. A new release may have replaced it.
      </Empty>
    </Page>
  );
}
