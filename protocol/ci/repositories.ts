import * as z from 'zod';
import { route } from '../core/route.ts';

export const listRepositories = route({
  summary: "The repositories and branches of the tenant's last 2,000 runs, the most recently run first",
  method: 'GET',
  path: '/v1/repositories',
  access: 'read',
  input: z.strictObject({}),
  reply: z.object({ repositories: z.array(z.object({ name: z.string(), branches: z.array(z.string()) })) }),
});
