/** What the stand-ins for EC2 and ECS share: time, token buckets, capacity and permissions. */
import type { Access } from '../../deployed/iam.ts';

export const ACCOUNT = '111111111111';
export const REGION = 'us-east-1';

export class Refusal extends Error {
  readonly code: string;
  readonly status: number;
  readonly extra: object;

  constructor(code: string, message: string, status = 400, extra = {}) {
    super(message);
    this.code = code;
    this.status = status;
    this.extra = extra;
  }
}

/** A new account's, from AWS's pages on request throttling: size, and refill in a second. */
const BUCKETS = {
  CreateFleet: [50, 5],
  instances: [1000, 2],
  TerminateInstances: [100, 5],
  DescribeInstances: [100, 20],
  RunTask: [20, 20],
  tasks: [100, 20],
  StopTask: [100, 40],
  ListTasks: [100, 20],
  DescribeTasks: [100, 20],
} as const;
type BucketName = keyof typeof BUCKETS;

export class Region {
  #now = 1_800_000_000_000;
  /** Time passes only when somebody sleeps. */
  readonly clock = {
    now: () => this.#now,
    sleep: async (ms: number) => {
      this.#now += Math.ceil(ms);
    },
  };
  /** Each is a market, alone or with an instance type and a subnet: `spot`, `spot m7g.large subnet-a`. */
  readonly soldOut = new Set<string>();
  /** How many more machines the account's quota allows. */
  quota = { spot: Infinity, 'on-demand': Infinity };
  pageSize = 100;
  throttled = 0;
  allows: (access: Access) => boolean | Promise<boolean> = () => true;
  readonly #buckets = new Map<BucketName, { tokens: number; at: number }>();

  take(name: BucketName): boolean {
    const [size, perSecond] = BUCKETS[name];
    const { tokens, at } = this.#buckets.get(name) ?? { tokens: size, at: this.#now };
    const left = Math.min(size, tokens + ((this.#now - at) * perSecond) / 1000) - 1;
    if (left < -1e-9) {
      this.throttled++;
      return false;
    }
    this.#buckets.set(name, { tokens: left, at: this.#now });
    return true;
  }

  /** As somebody else in the account might. */
  drain(name: BucketName) {
    this.#buckets.set(name, { tokens: 0, at: this.#now });
  }

  async authorize(code: string, accesses: Access[]) {
    for (const access of accesses) {
      if (!(await this.allows(access))) {
        throw new Refusal(code, `not authorized to perform: ${access.action} on ${access.resource}`, 403);
      }
    }
  }

  page<T>(all: T[], token: string | undefined): [page: T[], next: string | undefined] {
    const end = Number(token ?? 0) + this.pageSize;
    return [all.slice(Number(token ?? 0), end), end < all.length ? String(end) : undefined];
  }
}

export function tagContext(kind: 'Request' | 'Resource', tags: Record<string, string>) {
  return Object.fromEntries(Object.entries(tags).map(([key, value]) => [`aws:${kind}Tag/${key}`, value]));
}
