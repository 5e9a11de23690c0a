import { createHash } from 'node:crypto';
import { CfnResource, Duration, type IInspectable, Lazy, Stack, TreeInspector } from 'aws-cdk-lib';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import { Construct, type IConstruct } from 'constructs';
import { CANARY_VARIABLE, type CanaryConfig } from '../../canary/config.ts';
import type { AdminToken } from './admin-token.ts';
import type { CellOptions } from './config.ts';
import { createFunction } from './function.ts';

export const CANARY_PERIOD = Duration.minutes(5);

/** The gate tries again for as long as the function may run. */
const TIMEOUT_SECONDS = 300;

/** A cell's canary. It runs on a schedule, and whenever the cell changes, where a failure rolls the stack back. */
export class Canary extends Construct {
  readonly function: lambda.Function;

  /** It guards what `cell` holds so far. */
  constructor(cell: Construct, options: CellOptions, url: string, adminToken: AdminToken) {
    const parts = cell.node.children;
    super(cell, 'canary');
    const config: CanaryConfig = {
      cell: options.name,
      url,
      adminSecret: adminToken.arn,
      patienceSeconds: options.canarySeconds,
    };
    this.function = createFunction(this, options, {
      name: 'canary',
      timeoutSeconds: TIMEOUT_SECONDS,
      memoryMb: 256,
      statements: adminToken.reading,
      config: [CANARY_VARIABLE, config],
    });

    const gate = new CfnResource(this, 'gate', {
      type: 'Custom::WaggleCanary',
      properties: { ServiceToken: this.function.functionArn, ServiceTimeout: 2 * TIMEOUT_SECONDS },
    });
    gate.node.addDependency(...parts);
    // Each change makes a new resource. An update would run the canary again in a rollback, which could then stick.
    const release = () => fingerprint(Stack.of(this), [...parts, this.function]);
    gate.overrideLogicalId(Lazy.string({ produce: () => `CanaryGate${release()}` }));

    const schedule = new Rule(this, 'schedule', {
      schedule: Schedule.rate(CANARY_PERIOD),
      targets: [new LambdaFunction(this.function)],
    });
    schedule.node.addDependency(gate);
  }
}

function fingerprint(stack: Stack, parts: IConstruct[]): string {
  const properties = parts
    .flatMap((part) => part.node.findAll())
    .filter((construct): construct is IConstruct & IInspectable => 'inspect' in construct)
    .map((resource) => {
      const inspector = new TreeInspector();
      resource.inspect(inspector);
      return inspector.attributes;
    });
  return createHash('sha256')
    .update(JSON.stringify(stack.resolve(properties)))
    .digest('hex')
    .slice(0, 16);
}
