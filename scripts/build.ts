/** `build.ts` makes all of `dist/` afresh. `build.ts functions` makes only the Lambda bundles. */
import { rm } from 'node:fs/promises';
import { bundleCli, bundleConstructs, bundleFunctions, DIST } from './bundle.ts';

if (process.argv[2] === 'functions') {
  await bundleFunctions();
} else {
  await rm(DIST, { recursive: true, force: true });
  await Promise.all([bundleCli(), bundleConstructs(), bundleFunctions()]);
}
