/** The `cache` benchmark's step: the calls that `@actions/cache` makes to save or restore an archive it has ready. */
import { statSync } from 'node:fs';
import { getInput, setOutput } from '@actions/core';

const internal = (path: string) =>
  import(new URL(`internal/${path}`, import.meta.resolve('@actions/cache')).href);
const { saveCache, downloadCache } = await internal('cacheHttpClient.js');
const twirp = (await internal('shared/cacheTwirpClient.js')).internalCacheTwirpClient();
const [name, file] = [{ key: getInput('key'), version: 'bench' }, getInput('file')];

const start = performance.now();
if (getInput('verb') === 'save') {
  const archiveSizeBytes = statSync(file).size;
  const { signedUploadUrl } = await twirp.CreateCacheEntry(name);
  const options = {
    useAzureSdk: true,
    uploadChunkSize: 64 * 2 ** 20,
    uploadConcurrency: 8,
    archiveSizeBytes,
  };
  await saveCache(-1, file, signedUploadUrl, options);
  const { ok, message } = await twirp.FinalizeCacheEntryUpload({
    ...name,
    sizeBytes: String(archiveSizeBytes),
  });
  if (!ok) throw new Error(message);
} else {
  const { signedDownloadUrl } = await twirp.GetCacheEntryDownloadURL({ ...name, restoreKeys: [] });
  await downloadCache(signedDownloadUrl, file, { useAzureSdk: true });
}
setOutput('ms', performance.now() - start);
process.exit();
