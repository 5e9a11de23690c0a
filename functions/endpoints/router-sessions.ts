/** The platform admin signs in at the router. A tenant's people are sent to their cell. */
import { randomBytes } from 'node:crypto';
import { refuseSession } from '../../cells/access/identify.ts';
import { isAdminToken } from '../../cells/identity/admin-token.ts';
import { createCode } from '../../cells/identity/sessions.ts';
import { createSignInCode, getSite, signIn, signOut } from '../../protocol/admin/sessions.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { ownerOf } from '../../protocol/core/tokens.ts';
import { audited } from '../../router/audit.ts';
import { addressOf } from '../../router/cells.ts';
import { homeOf } from '../../router/directory.ts';
import { sendHome } from '../../router/forward.ts';
import type { Router } from '../../router/router.ts';
import type { Endpoint } from '../adapters/http.ts';
import { inputOf, tokenOf } from '../adapters/request.ts';
import { answerSignIn, answerSignOut } from './sessions.ts';

async function sendOwnedHome(router: Router, token: string): Promise<void> {
  const owner = ownerOf(token);
  if (owner) await sendHome(router, owner, token);
}

export const routerSessionEndpoints: Endpoint<Router>[] = [
  {
    route: createSignInCode,
    async answer(router, event) {
      const token = tokenOf(event);
      refuseSession(token);
      await sendOwnedHome(router, token);
      if (!(await isAdminToken(router, token))) {
        throw new ApiError('unauthenticated', 'the router does not know that token');
      }
      const create = () => createCode(router, randomBytes, { role: 'admin' });
      return audited(router, 'admin', { route: createSignInCode, input: {} }, create);
    },
  },
  {
    route: signIn,
    async answer(router, event) {
      await sendOwnedHome(router, tokenOf(event));
      return answerSignIn(router, randomBytes, event);
    },
  },
  { route: signOut, answer: answerSignOut },
  {
    route: getSite,
    async answer(router, event, params) {
      const { tenant } = inputOf(getSite, event, params);
      const cell = tenant && (await homeOf(router, { tenant }));
      return { tenantUrl: cell && (await addressOf(router, cell)).url };
    },
  },
];
