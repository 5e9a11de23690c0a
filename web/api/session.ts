/** Who is signed in at this origin. Every tab shares it. The session's other half is an HttpOnly cookie. */
import { useSyncExternalStore } from 'react';
import { SessionView, signIn, signOut, type Viewer } from '../../protocol/admin/sessions.ts';
import { Client } from '../../protocol/client/client.ts';

const ITEM = 'waggle-session';
/** It outlasts the session, so that signing in again takes one click. */
const TENANT_ITEM = 'waggle-tenant';

const listeners = new Set<() => void>();
let current = stored();
let lapsed = false;

function stored(): SessionView | undefined {
  return SessionView.safeParse(JSON.parse(localStorage.getItem(ITEM) ?? 'null')).data;
}

function reload(): void {
  current = stored();
  for (const listener of listeners) listener();
}

function store(session: SessionView | undefined): void {
  if (session) localStorage.setItem(ITEM, JSON.stringify(session));
  else localStorage.removeItem(ITEM);
  reload();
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

export function sessionKey(): string | undefined {
  return current?.key;
}

export function spendCode(code: string): Promise<SessionView> {
  return clientWith(code).call(signIn, {});
}

/** For a session that this browser does not use. */
export async function discardSession({ key }: SessionView): Promise<void> {
  await clientWith(key).call(signOut, {}).catch(console.warn);
}

export async function adoptSession(session: SessionView): Promise<void> {
  const earlier = current;
  lapsed = false;
  rememberTenant(tenantOf(session.viewer));
  store(session);
  // Only now, or another tab would take the refusal of the earlier one for the end of this one.
  if (earlier) await discardSession(earlier);
}

/** An admin may make the viewer an admin, or take that back, in the middle of a session. */
export function updateViewer(viewer: Viewer): void {
  if (current && current.viewer.role !== viewer.role) store({ ...current, viewer });
}

export async function endSession(): Promise<void> {
  await client().call(signOut, {});
  // It has the comments that were not sent. They outlast only a session that ends by itself.
  sessionStorage.clear();
  store(undefined);
}

/** For a session that the server has refused. */
export function forgetSession(): void {
  lapsed ||= current !== undefined;
  store(undefined);
}

/** Whether this page had a session that has ended by itself. */
export function hasLapsed(): boolean {
  return lapsed;
}

export function rememberTenant(tenant: string | undefined): void {
  if (tenant) localStorage.setItem(TENANT_ITEM, tenant);
}

export function lastTenant(): string | undefined {
  return localStorage.getItem(TENANT_ITEM) ?? undefined;
}

export function currentViewer(): Viewer | undefined {
  return current?.viewer;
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

/** Nothing for a platform admin, or in a session that a service token began. */
export function userOf(viewer: Viewer | undefined): { id: string; login: string } | undefined {
  return viewer && 'user' in viewer ? viewer.user : undefined;
}
