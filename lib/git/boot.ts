/** The command of a git service's task. The image is a public one, so the bundle comes from CDK's assets. */
import { hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import type { Construct } from 'constructs';
import { ConfigError } from '../parts/config.ts';
import { BUNDLES, type Owner } from '../parts/function.ts';

/** Where ECS serves a task's credentials, unless the SDKs' own variable names another place. */
const CREDENTIALS =
  '${AWS_CONTAINER_CREDENTIALS_FULL_URI:-http://169.254.170.2$AWS_CONTAINER_CREDENTIALS_RELATIVE_URI}';

/** Makes curl's options of them, so that they are in no process's arguments. */
const AS_CURL_OPTIONS = `const { AccessKeyId, SecretAccessKey, Token } = JSON.parse(fs.readFileSync(0));
['user = "' + AccessKeyId + ':' + SecretAccessKey + '"', 'header = "x-amz-security-token: ' + Token + '"'].join(os.EOL)`;

export const BOOT_SCRIPT = `set -euo pipefail
read -r -d '' options <<'END' || true
${AS_CURL_OPTIONS}
END
fetch() { curl --fail --silent --show-error --retry 5 --retry-all-errors --max-time 60 "$@"; }
cd "$HOME"
credentials=$(fetch "${CREDENTIALS}" | node --print "$options")
while read -r file sha256 url; do
  fetch --config - --aws-sigv4 "aws:amz:$AWS_REGION:s3" --header 'x-amz-content-sha256: ${hash('sha256', '')}' \\
    --output "$file" "$url" <<<"$credentials"
  sha256sum --check --quiet <<<"$sha256  $file"
done <<<"$WAGGLE_BUNDLE"
exec node index.mjs
`;

/** Returns the ARNs of the bundle's files, and the variable that the script reads, which has a line for each. */
export function publishBundle(
  scope: Construct,
  cell: Owner,
): { arns: string[]; environment: Record<string, string> } {
  const folder = join(cell.bundles ?? BUNDLES, '../services/git');
  if (!existsSync(join(folder, 'index.mjs')))
    throw new ConfigError(`${folder} has no index.mjs. In a checkout, "npm run build" makes it`);
  const files = readdirSync(folder).map((file) => {
    const path = join(folder, file);
    const sha256 = hash('sha256', readFileSync(path));
    const asset = new Asset(scope, `bundle-${file}`, { path, assetHash: sha256 });
    return { arn: asset.bucket.arnForObjects(asset.s3ObjectKey), line: `${file} ${sha256} ${asset.httpUrl}` };
  });
  return {
    arns: files.map(({ arn }) => arn),
    environment: { WAGGLE_BUNDLE: files.map(({ line }) => line).join('\n') },
  };
}
