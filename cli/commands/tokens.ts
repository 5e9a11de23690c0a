import { type Command, InvalidArgumentError, Option } from 'commander';
import { createToken, Grant } from '../../protocol/admin/admin.ts';
import {
  listTokens,
  revokeToken,
  type TokenScope,
  type TokenView,
  whoAmI,
} from '../../protocol/admin/tenancy.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../protocol/core/time.ts';
import { BadInput, validated } from '../core/bad-input.ts';
import { columns, moment } from '../display/text.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { asTenantAdmin } from './options.ts';

type Options = RequestOptions & TokenScope;

export function register(program: Command): void {
  const token = program.command('token').description('create, list or revoke tokens');
  const onTokens = (name: string) =>
    asTenantAdmin(token.command(name)).option('--pool <NAME>', "a pool's runners");
  onTokens('create')
    .description('create a token, and print it; the cell keeps only its hash')
    .addOption(
      new Option('--role <ROLE>', 'what it may do; by default write, or with --pool runner').choices([
        'tenant-admin',
        'write',
        'read',
        'runner',
      ]),
    )
    .option('--name <TEXT>', 'what it is for')
    .option('--expires <TIME>', 'how long it lasts, such as 30m, 12h or 90d (default: for ever)', lifetime)
    .addHelpText(
      'after',
      `
Roles:
  read          sees a tenant's runs and logs
  write         also starts, cancels and re-runs them
  tenant-admin  also manages its tokens, secrets, environments and hooks
  runner        takes the jobs of one pool`,
    )
    .action(create);
  onTokens('list').description("list a tenant's or a pool's tokens").action(list);
  onTokens('revoke')
    .description('revoke a token')
    .argument('<ID>', 'as "token list" prints it')
    .action(revoke);
}

const UNIT_MS: Record<string, number> = { m: MINUTE_MS, h: HOUR_MS, d: DAY_MS };

function lifetime(text: string): number {
  const [, number, unit = ''] = /^([1-9]\d{0,3})([mhd])$/.exec(text) ?? [];
  const ms = UNIT_MS[unit];
  if (!ms) throw new InvalidArgumentError('Write it as 30m, 12h or 90d.');
  return Number(number) * ms;
}

async function create(options: Options & { role?: string; name?: string; expires?: number }): Promise<void> {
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

async function list(options: Options): Promise<void> {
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

async function revoke(id: string, options: Options): Promise<void> {
  const revoked = await ask(options, revokeToken, { id, tenant: options.tenant, pool: options.pool });
  answer(options, revoked, [`Revoked ${id}`]);
}
