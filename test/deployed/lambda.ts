/** One function of a template: its asset in a process of its own, one invocation at a time. */
import { type ChildProcess, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Json } from './assembly.ts';
import type { Role } from './iam.ts';
import type { Resource } from './template.ts';

export class Lambda {
  readonly resource: Resource;
  readonly role: Role;
  readonly accessKey = randomUUID().replaceAll('-', '');
  /** What it printed: logs and metrics. */
  readonly lines: Json[] = [];
  readonly #env: Record<string, string>;
  #child: ChildProcess | undefined;
  #turn: Promise<unknown> = Promise.resolve();
  #stopped = false;

  constructor(resource: Resource, role: Role, cdkOut: string, awsUrl: string) {
    this.resource = resource;
    this.role = role;
    const { Code, Environment, Handler, MemorySize } = resource.properties;
    const region = resource.arn.split(':')[3] ?? '';
    this.#env = {
      ...Environment.Variables,
      // Lambda's own.
      _HANDLER: Handler,
      LAMBDA_TASK_ROOT: join(cdkOut, `asset.${Code.S3Key.replace(/\.zip$/, '')}`),
      AWS_REGION: region,
      AWS_DEFAULT_REGION: region,
      AWS_LAMBDA_FUNCTION_NAME: resource.name,
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(MemorySize),
      AWS_ACCESS_KEY_ID: this.accessKey,
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_SESSION_TOKEN: 'test',
      TZ: ':UTC',
      // The emulators', and a home with no ~/.aws in it.
      AWS_ENDPOINT_URL: awsUrl,
      HOME: cdkOut,
    };
  }

  /** Its time-out is not enforced, since the machine may be slow. It is only told how long it has. */
  invoke(event: object, timeoutSeconds: number = this.resource.properties.Timeout): Promise<Json> {
    const invocation = this.#turn.then(async () => {
      if (this.#stopped) throw new Error(`${this.role.label} has stopped`);
      this.#child ??= this.#start();
      const context = {
        functionName: this.resource.name,
        invokedFunctionArn: this.resource.arn,
        awsRequestId: randomUUID(),
      };
      this.#child.send({ event, context, deadline: Date.now() + timeoutSeconds * 1000 });
      const [{ result, error }] = await once(this.#child, 'message');
      if (error) throw new Error(`${this.role.label}: ${error}`);
      return result;
    });
    this.#turn = invocation.catch(() => undefined);
    return invocation;
  }

  async stop() {
    this.#stopped = true;
    if (this.#child?.kill('SIGKILL')) await once(this.#child, 'exit');
  }

  #start(): ChildProcess {
    const child = fork(join(import.meta.dirname, 'runtime.ts'), {
      env: this.#env,
      cwd: this.#env.LAMBDA_TASK_ROOT,
      execArgv: [],
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    for (const input of [child.stdout, child.stderr].filter((stream) => stream !== null)) {
      createInterface({ input }).on('line', (line) => {
        if (process.env.WAGGLE_DEBUG) console.error(this.role.label, line);
        this.lines.push(line.startsWith('{') ? JSON.parse(line) : { text: line });
      });
    }
    child.once('exit', () => child.emit('message', { error: 'its process ended' }));
    return child;
  }
}
