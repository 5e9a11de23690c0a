import type { Need } from '../api/rights.ts';

export interface Section {
  path: string;
  label: string;
  /** Pressed after `g`. */
  key: string;
  needs: Need;
}

export const SECTIONS: Section[] = [
  { path: '/runs', label: 'Runs', key: 'r', needs: 'read' },
  { path: '/code', label: 'Code', key: 'd', needs: 'read' },
  { path: '/pulls', label: 'Pulls', key: 'p', needs: 'read' },
  { path: '/usage', label: 'Usage', key: 'u', needs: 'tenant-admin' },
  { path: '/cache', label: 'Cache', key: 'c', needs: 'read' },
  { path: '/secrets', label: 'Secrets', key: 's', needs: 'repository-admin' },
  { path: '/webhooks', label: 'Webhooks', key: 'w', needs: 'repository-admin' },
  { path: '/access', label: 'Access', key: 'a', needs: 'repository-admin' },
  { path: '/members', label: 'Members', key: 'm', needs: 'tenant-admin' },
  { path: '/teams', label: 'Teams', key: 'o', needs: 'tenant-admin' },
  { path: '/cells', label: 'Cells', key: 'c', needs: 'admin' },
];
