import { createToken, Grant } from '../../protocol/admin/admin.ts';
import {
  listTokens,
  revokeToken,
  type TokenScope,
  type TokenView,
  whoAmI,
} from '../../protocol/admin/tenancy.ts';
import { BadInput, validated } from '../core/bad-input.ts';
import { columns, moment } from '../display/text.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';

type Options = RequestOptions & TokenScope;

export async function create(
  options: Options & { role?: string; name?: string; expires?: number },
): Promise<void> {
  const { pool, name, expires, role = pool ? 'runner' : 'write' } = options;
  if (role === 'runner' ? !pool || options.tenant : pool) {
    throw new BadInput(`a ${role} token takes ${role === 'runner' ? '--pool and no --tenant' : 'no --pool'}`);
  }
  const tenant = pool ? undefined : (options.tenant ?? (await ownTenant(options)));
  const created = await ask(options, createToken, {
    grant: validated(Grant, pool ? { role, pool } : { role, tenant }),
    name,
    expiresAt: expires && Date.now() + expires,
  });
  answer(options, created, [created.token]);
}

async function ownTenant(options: Options): Promise<string> {
  const identity = await ask(options, whoAmI, {});
  if ('grant' in identity && 'tenant' in identity.grant) return identity.grant.tenant;
  throw new BadInput('say whose token it is, with --tenant or --pool');
}

export async function list(options: Options): Promise<void> {
  const listed = await ask(options, listTokens, { tenant: options.tenant, pool: options.pool });
  const rows = listed.tokens.map((token) => {
    const { id, grant, createdAt, name = '' } = token;
    return [
      id,
      'pool' in grant ? `runner of ${grant.pool}` : grant.role,
      moment(createdAt),
      lifeOf(token),
      name,
    ];
  });
  answer(options, listed, columns(['ID', 'ROLE', 'CREATED', 'STATE', 'NAME'], rows));
}

function lifeOf({ revokedAt, expiresAt }: TokenView): string {
  if (revokedAt !== undefined) return `revoked ${moment(revokedAt)}`;
  if (expiresAt === undefined) return 'never expires';
  return `${expiresAt > Date.now() ? 'expires' : 'expired'} ${moment(expiresAt)}`;
}

export async function revoke(id: string, options: Options): Promise<void> {
  const revoked = await ask(options, revokeToken, { id, tenant: options.tenant, pool: options.pool });
  answer(options, revoked, [`Revoked ${id}`]);
}
