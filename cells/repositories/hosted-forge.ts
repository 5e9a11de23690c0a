/** The cell itself as a git host. A forge is bound to one repository by its id, so it goes on working after a rename. */
import { LRUCache } from 'lru-cache';
import { ForgeRefused } from '../../forge/errors.ts';
import type { Forge, RepositoryInfo, RepositoryReader } from '../../forge/forge.ts';
import { addressesOf } from '../../forge/github/addresses.ts';
import { type Api, apiOf, orNone, type Signer } from '../../forge/github/api.ts';
import { ContentCache } from '../../forge/github/contents.ts';
import { readerOf } from '../../forge/github/reader.ts';
import { signerOf } from '../../forge/github/signers.ts';
import { GITHUB_COM } from '../../protocol/ci/github.ts';
import { repositoryObject } from '../../protocol/git/github-objects.ts';
import { rulesFor } from '../../protocol/git/protection.ts';
import { JOB_LOGIN } from '../../protocol/git/refs.ts';
import { fullNameOf } from '../../protocol/git/repositories.ts';
import { perCell } from '../platform/cached.ts';
import type { Cell } from '../platform/cell.ts';
import { viewApp } from './github-app.ts';
import { gitAddressesOf } from './hosted/addresses.ts';
import { findHosted, type RepositoryRecord } from './hosted/catalog.ts';
import { hostedChecks } from './hosted/checks.ts';
import { mintReadToken } from './hosted/read-tokens.ts';
import { refOf } from './scope.ts';
import { mayUse } from './sharing.ts';

const contents = perCell(() => new ContentCache());
/** By repository. Each holds a token. */
const signers = perCell(() => new LRUCache<number, Signer>({ max: 1000 }));

/** The git service's API, with a token that reads this repository alone. */
export function hostedApi(cell: Cell, { tenant, id }: RepositoryRecord): Api {
  const serverUrl = cell.config.git?.serviceUrl ?? gitAddressesOf(cell, tenant).server;
  const host = { serverUrl, name: 'the git service', now: () => cell.clock.now() };
  const signer = signers(cell).get(id) ?? signerOf(host, () => mintReadToken(cell, { tenant, id }));
  signers(cell).set(id, signer);
  return apiOf(host, signer);
}

export function hostedForge(cell: Cell, record: RepositoryRecord): Forge {
  const { tenant } = record;
  const own = hostedReader(cell, record);
  return {
    addresses: addressesOf(gitAddressesOf(cell, tenant).server),
    jobActor: JOB_LOGIN,
    lags: false,
    identity: refOf(record),
    describeCovered: own.describe,
    reader: () => own,
    async callable(name, { restricted }) {
      // Whoever has the tenant's name on GitHub may be a stranger, so that is never asked for it.
      if (!name.toLowerCase().startsWith(`${tenant}/`)) return publicOnGitHub(cell, name);
      const used = await findHosted(cell, tenant, name);
      return used && (await mayUse(cell, record, used, { isNamed: true, restricted }))
        ? hostedReader(cell, used)
        : undefined;
    },
    isProtected: (ref) => rulesFor(record, ref) !== undefined,
    checks: () => hostedChecks(cell, record),
    tokens: () => ({
      // A job's token comes with its assignment, so only a runner that does not know that asks for one.
      issue: () =>
        Promise.reject(new ForgeRefused(403, 'this runner is too old for hosted repositories: upgrade it')),
    }),
  };
}

function hostedReader(cell: Cell, record: RepositoryRecord): RepositoryReader {
  const { id, tenant, defaultBranch } = record;
  const name = fullNameOf(record);
  const describe = async (): Promise<RepositoryInfo> => {
    const payload = repositoryObject(gitAddressesOf(cell, tenant), record);
    return { id, name, defaultBranch, private: !record.public, payload };
  };
  return { ...readerOf(hostedApi(cell, record), name, contents(cell), id), describe };
}

/** Read without a credential, from the App's GitHub if there is an App. */
async function publicOnGitHub(cell: Cell, name: string): Promise<RepositoryReader | undefined> {
  const serverUrl = (await viewApp(cell))?.url ?? GITHUB_COM;
  const api = apiOf({ serverUrl, now: () => cell.clock.now() }, (send) => send(undefined));
  const reader = readerOf(api, name, contents(cell), 0);
  // An Enterprise Server may show nothing to a stranger.
  return (await orNone(reader.describe(), [401])) && reader;
}
