/** What stands before every page: a sign-in link to spend, a tenant to follow elsewhere, or the form. */
import { useMutation } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { useLocation, useNavigate, useSearchParams } from 'react-router';
import { getSite, type Viewer } from '../../protocol/admin/sessions.ts';
import { SIGN_IN_FRAGMENT } from '../../protocol/core/pages.ts';
import { tenantNamedBy } from '../../protocol/core/tokens.ts';
import { goTo, samePageAt } from '../api/elsewhere.ts';
import { isRefusal, useApi } from '../api/queries.ts';
import { beginSession, tenantOf, useSession } from '../api/session.ts';
import { Frame } from './frame.tsx';
import { ConfirmSwitch, SignIn } from './sign-in.tsx';

interface SignInLink {
  pending: boolean;
  error: Error | null;
  /** Its code, while it waits for `decide`. */
  held: string | undefined;
  decide: (accept: boolean) => void;
}

/**
 * Any site, or a job's summary, can send a browser to a link of somebody else's tenant, which would then get the
 * secrets that are typed in. So such a link replaces a session only with consent.
 */
function useSignInLink(viewer: Viewer | undefined): SignInLink {
  const { hash, pathname, search } = useLocation();
  const navigate = useNavigate();
  const code = hash.startsWith(SIGN_IN_FRAGMENT) ? hash.slice(SIGN_IN_FRAGMENT.length) : undefined;
  const [held, setHeld] = useState<string>();
  const { mutate, isPending, error } = useMutation({
    mutationFn: beginSession,
    onError: (error, code) => isRefusal(error, 'moved') && goTo(error.url, SIGN_IN_FRAGMENT + code),
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: once for each code
  useEffect(() => {
    if (code === undefined) return;
    if (viewer && tenantOf(viewer) !== tenantNamedBy(code)) setHeld(code);
    else mutate(code);
    void navigate({ pathname, search }, { replace: true });
  }, [code]);
  const decide = (accept: boolean): void => {
    if (accept && held) mutate(held);
    setHeld(undefined);
  };
  const pending = code !== undefined || held !== undefined || isPending || isRefusal(error, 'moved');
  return { pending, error, held, decide };
}

export function Gate() {
  const session = useSession();
  const link = useSignInLink(session?.viewer);
  const wanted = useSearchParams()[0].get('tenant') ?? undefined;
  const foreign = wanted !== undefined && wanted !== tenantOf(session?.viewer);
  const site = useApi(getSite, { tenant: wanted }, { enabled: foreign && !link.pending });
  const home = foreign ? site.data?.tenantUrl : undefined;
  useEffect(() => void goTo(home), [home]);

  if (link.held !== undefined) {
    return (
      <ConfirmSwitch from={tenantOf(session?.viewer)} to={tenantNamedBy(link.held)} decide={link.decide} />
    );
  }
  if (link.pending || site.isLoading || samePageAt(home)) return null;
  if (!session || foreign) return <SignIn tenant={wanted} linkError={link.error} />;
  return <Frame key={session.key} linkError={link.error} />;
}
