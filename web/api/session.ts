/** Who is signed in at this origin. Every tab shares it. The session's other half is an HttpOnly cookie. */
import { useSyncExternalStore } from 'react';
import { SessionView, signIn, signOut, type Viewer } from '../../protocol/admin/sessions.ts';
import { Client } from '../../protocol/client/client.ts';

const ITEM = 'waggle-session';

const ROLES = {
  read: ['read', 'write', 'tenant-admin'],
  write: ['write', 'tenant-admin'],
  'tenant-admin': ['tenant-admin'],
  admin: ['admin'],
} satisfies Record<Viewer['role'], Viewer['role'][]>;

const listeners = new Set<() => void>();
let current = stored();

function stored(): SessionView | undefined {
  return SessionView.safeParse(JSON.parse(localStorage.getItem(ITEM) ?? 'null')).data;
}

function reload(): void {
  current = stored();
  for (const listener of listeners) listener();
}

addEventListener('storage', ({ key }) => key === ITEM && reload());

export function onSessionChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** The page may call its own origin alone, so it is the browser that follows a tenant to another cell. */
export function clientWith(token: string | undefined, cell?: string): Client {
  return new Client({ url: location.origin, token, cell, stays: true });
}

export function client(cell?: string): Client {
  return clientWith(current?.key, cell);
}

export async function beginSession(code: string): Promise<void> {
  const session = await clientWith(code).call(signIn, {});
  const earlier = current;
  localStorage.setItem(ITEM, JSON.stringify(session));
  reload();
  // Only now, or another tab would take the refusal of the earlier one for the end of this one.
  if (earlier) await clientWith(earlier.key).call(signOut, {}).catch(console.warn);
}

export async function endSession(): Promise<void> {
  await client().call(signOut, {});
  forgetSession();
}

export function forgetSession(): void {
  localStorage.removeItem(ITEM);
  reload();
}

export function useSession(): SessionView | undefined {
  return useSyncExternalStore(onSessionChange, () => current);
}

/** For the pages behind the gate. */
export function useViewer(): Viewer {
  const session = useSession();
  if (!session) throw new Error('nobody is signed in');
  return session.viewer;
}

export function tenantOf(viewer: Viewer | undefined): string | undefined {
  return viewer && 'tenant' in viewer ? viewer.tenant : undefined;
}

export function hasRole(viewer: Viewer, needed: Viewer['role']): boolean {
  return ROLES[needed].some((role) => role === viewer.role);
}

export function useMay(needed: Viewer['role']): boolean {
  return hasRole(useViewer(), needed);
}
