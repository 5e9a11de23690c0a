import type { Viewer } from '../../protocol/admin/sessions.ts';

export interface Section {
  path: string;
  label: string;
  /** Pressed after `g`. */
  key: string;
  needs: Viewer['role'];
}

export const SECTIONS: Section[] = [
  { path: '/runs', label: 'Runs', key: 'r', needs: 'read' },
  { path: '/usage', label: 'Usage', key: 'u', needs: 'tenant-admin' },
  { path: '/cache', label: 'Cache', key: 'c', needs: 'read' },
  { path: '/secrets', label: 'Secrets', key: 's', needs: 'tenant-admin' },
  { path: '/webhooks', label: 'Webhooks', key: 'w', needs: 'tenant-admin' },
  { path: '/cells', label: 'Cells', key: 'c', needs: 'admin' },
];
