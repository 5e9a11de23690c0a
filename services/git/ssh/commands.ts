/** What an SSH client may run: git's two commands, and the one by which Git LFS finds its HTTP endpoint. */
import { addAbortListener } from 'node:events';
import { identifyGitCaller } from '../../../cells/access/git-access.ts';
import type { Cell } from '../../../cells/platform/cell.ts';
import { findTenant } from '../../../cells/tenancy/tenants.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { TenantName } from '../../../protocol/core/names.ts';
import { advertiseRefs, receivePack } from '../commands/receive-pack.ts';
import { answerFetch, CAPABILITIES_V2, converseV0 } from '../commands/upload-pack.ts';
import { authorizeContents, repositoryNamedBy } from '../core/access.ts';
import { accountOf } from '../core/budget.ts';
import { type Call, CLIENT_LEFT } from '../core/call.ts';
import type { SshBackend, SshCommand, SshKey } from '../core/relay.ts';
import { STOPPING, type Transport } from '../core/transport.ts';
import { issueTicket } from '../lfs/tickets.ts';
import { parseFetchRequest, versionOf } from '../wire/fetch-request.ts';
import { Peer } from '../wire/peer.ts';
import { FLUSH, oneLine } from '../wire/pkt-line.ts';

/** No shell sees it. Git quotes the path, and Git LFS may not. */
const COMMAND =
  /^git[- ](upload-pack|receive-pack|lfs-authenticate) +('?)([^\s']+)\2(?: +(upload|download))?$/;

export function localBackend(transport: Transport): SshBackend {
  const { cell } = transport.instance;
  return {
    async checkKey(key) {
      await checkUser(cell, key);
      await identifyGitCaller(cell, { kind: 'ssh-key', ...key });
    },
    run: (key, command, { input, output, stderr, signal }) =>
      transport.run(async (call) => {
        using _listener = addAbortListener(signal, () => call.abort(CLIENT_LEFT));
        try {
          if (transport.draining) throw STOPPING;
          await checkUser(cell, key);
          await run(call, key, command, new Peer(call, input, output));
          return 0;
        } catch (error) {
          stderr.write(`waggle: ${oneLine(call.refusalFor(error).message)}\n`);
          return 1;
        }
      }),
  };
}

async function checkUser(cell: Cell, { tenant }: SshKey): Promise<void> {
  if (TenantName.safeParse(tenant).success && (await findTenant(cell, tenant))) return;
  throw new ApiError(
    'not-found',
    `the SSH user must be your tenant's name, not "${tenant.slice(0, 100)}": ssh://TENANT@HOST/TENANT/NAME.git`,
  );
}

async function run(call: Call, key: SshKey, { line, protocol }: SshCommand, peer: Peer): Promise<void> {
  const credential = { kind: 'ssh-key', ...key } as const;
  const [, program, , path = '', direction] = COMMAND.exec(line) ?? [];
  if (!program || (program === 'lfs-authenticate') !== Boolean(direction)) {
    const caller = await identifyGitCaller(call.cell, credential);
    throw new ApiError(
      'forbidden',
      `you are ${caller?.pusher.login} of tenant "${key.tenant}". This server has no shell: it runs only git-upload-pack and git-receive-pack`,
    );
  }
  call.note({ command: program });
  const name = repositoryNamedBy(path);
  if (!name) throw new ApiError('not-found', "a repository's path is TENANT/NAME.git");
  const role = direction === 'upload' ? 'write' : 'read';
  const wanted = program === 'receive-pack' ? 'push' : role;
  const first = await authorizeContents(call, credential, name, wanted);
  const { repository } = first;
  // A client may wait for minutes before its next request, and its rights may end meanwhile.
  const authorize = async () => {
    const access = await authorizeContents(call, credential, name, wanted);
    if (access.repository.id !== repository.id)
      throw new ApiError('conflict', `${name} is now another repository`);
    return access;
  };
  const awaitRequest = async () => {
    await call.admit(accountOf(first), 'session');
    await peer.awaitRequest();
  };

  if (program === 'lfs-authenticate') {
    await peer.write(Buffer.from(await issueTicket(call.instance, repository, { key, role })));
  } else if (program === 'receive-pack') {
    await call.admit(accountOf(first), 'listing');
    await peer.write(await advertiseRefs(call, repository));
    await awaitRequest();
    await receivePack(call, authorize, peer);
  } else if (versionOf(protocol) === 0) {
    await converseV0(call, first, peer);
  } else {
    await peer.write(CAPABILITIES_V2);
    for (;;) {
      await awaitRequest();
      const body = await peer.readSection();
      if (!body || body.equals(FLUSH)) return;
      const request = parseFetchRequest(2, body);
      await answerFetch(call, await authorize(), request, (chunk) => peer.write(chunk));
    }
  }
}
