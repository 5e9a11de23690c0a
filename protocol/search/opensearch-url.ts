import * as z from 'zod';

/** The address of an OpenSearch cluster. It goes into a cell's config, which holds no secret. */
export const OpenSearchUrl = z
  .url({
    protocol: /^https?$/,
    abort: true,
    error: 'not the address of a cluster, such as http://127.0.0.1:9200',
  })
  .refine((url) => !/[@?#]/.test(url), "a cluster's address has no user, password or query")
  .transform((url) => url.replace(/\/+$/, ''));
