import { useMutation } from '@tanstack/react-query';
import { Link, useLocation } from 'react-router';
import { createSignInCode } from '../../protocol/admin/sessions.ts';
import { tenantNamedBy } from '../../protocol/core/tokens.ts';
import { goTo } from '../api/elsewhere.ts';
import { isRefusal } from '../api/queries.ts';
import { beginSession, clientWith, tenantOf, useSession } from '../api/session.ts';
import { Button } from '../parts/buttons.tsx';
import { Field, Form } from '../parts/form.tsx';
import { Failure, Notice } from '../parts/states.tsx';

/** The token is not taken along to another origin, so the form there says why it asks again. */
const REDIRECTED = '#redirected';

export function SignIn({ tenant, linkError }: { tenant?: string; linkError: Error | null }) {
  const session = useSession();
  const { hash } = useLocation();
  const signIn = useMutation({
    async mutationFn(token: string) {
      if (!/^[!-~]+$/.test(token))
        throw new Error('that is not a token: it has a space or a special character');
      if (tenant !== undefined && tenantNamedBy(token) !== tenant) {
        throw new Error(`this page needs a token of tenant "${tenant}"`);
      }
      await beginSession((await clientWith(token).call(createSignInCode, {})).code);
    },
    onError: (error) => isRefusal(error, 'moved') && goTo(error.url, REDIRECTED),
    gcTime: 0,
  });

  return (
    <main className="sign-in">
      <title>Sign in · Waggle</title>
      <div className="card">
        <span className="logo large" />
        <h1>Sign in to {tenant ?? 'Waggle'}</h1>
        {hash === REDIRECTED && <Notice>This is your tenant’s cell. Enter the token once more.</Notice>}
        {session && (
          <Notice>
            This page belongs to {tenant}, and you are signed in as{' '}
            <Link to="/">{tenantOf(session.viewer) ?? 'the operator'}</Link>.
          </Notice>
        )}
        <Failure error={signIn.error ?? linkError} />
        <Form onSubmit={({ token = '' }) => signIn.mutate(token.trim())}>
          <Field label="Token" name="token" type="password" placeholder="wgl_tenant_…" required autoFocus />
          <button type="submit" className="button primary" disabled={signIn.isPending}>
            Sign in
          </button>
        </Form>
        <p className="muted">
          Or run <code>waggle dashboard</code> for a link that signs you in. The browser does not keep the
          token.
        </p>
      </div>
    </main>
  );
}

interface Switch {
  /** Tenants. The operator has none. */
  from: string | undefined;
  to: string | undefined;
  decide: (accept: boolean) => void;
}

export function ConfirmSwitch({
  from = 'the operator’s pages',
  to = 'the operator’s pages',
  decide,
}: Switch) {
  return (
    <main className="sign-in">
      <title>Sign in · Waggle</title>
      <div className="card">
        <span className="logo large" />
        <h1>Sign in to {to}?</h1>
        <Notice tone="warn">
          This link signs you out of {from}. Follow it only if you asked for it: what you enter afterwards
          goes to {to}.
        </Notice>
        <Button look="primary" onClick={() => decide(false)}>
          Stay in {from}
        </Button>
        <Button onClick={() => decide(true)}>Switch to {to}</Button>
      </div>
    </main>
  );
}
