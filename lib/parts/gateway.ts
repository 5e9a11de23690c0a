import { AccessLogFormat } from 'aws-cdk-lib/aws-apigateway';
import {
  CfnStage,
  DomainName,
  HttpApi,
  HttpMethod,
  HttpRoute,
  HttpRouteKey,
  type HttpStage,
  LogGroupLogDestination,
  SecurityPolicy,
} from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import { Certificate } from 'aws-cdk-lib/aws-certificatemanager';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { CfnRecordSet } from 'aws-cdk-lib/aws-route53';
import { Construct } from 'constructs';
import { acknowledge } from './acknowledge.ts';
import type { FrontLimit } from './concurrency.ts';
import type { Domain } from './config.ts';
import { createLogGroup, type Owner, prefixOf } from './function.ts';

const ACCESS_LOG =
  '$context.requestId $context.identity.sourceIp $context.httpMethod $context.path $context.status $context.responseLatency';

/** The HTTP API of the router or of a cell. */
export class Gateway extends Construct {
  readonly api: HttpApi;
  readonly domain: DomainName | undefined;
  /** The custom domain's, if there is one. */
  readonly url: string;
  readonly #stage: HttpStage;

  /** `limit` holds for the default route, which anyone can call. Runners' routes are not throttled. */
  constructor(scope: Construct, owner: Owner & { domain?: Domain }, limit: FrontLimit) {
    super(scope, 'gateway');
    this.api = new HttpApi(this, 'api', { apiName: prefixOf(owner), createDefaultStage: false });
    this.domain = owner.domain && this.#createDomain(owner.domain);
    this.url = owner.domain ? `https://${owner.domain.name}` : this.api.apiEndpoint;
    this.#stage = this.api.addStage('stage', {
      stageName: '$default',
      autoDeploy: true,
      domainMapping: this.domain && { domainName: this.domain },
      accessLogSettings: {
        destination: new LogGroupLogDestination(createLogGroup(this, owner, 'access')),
        format: AccessLogFormat.custom(ACCESS_LOG),
      },
    });
    const { requestsPerSecond } = limit;
    this.#cfnStage.routeSettings = {
      $default: { ThrottlingRateLimit: requestsPerSecond, ThrottlingBurstLimit: requestsPerSecond },
    };
  }

  get #cfnStage(): CfnStage {
    const resource = this.#stage.node.defaultChild;
    if (!(resource instanceof CfnStage)) throw new Error('the stage has no CloudFormation resource');
    return resource;
  }

  route(prefixes: string[], fn: IFunction): void {
    const integration = new HttpLambdaIntegration(fn.node.id, fn);
    for (const prefix of prefixes) {
      const routeKey =
        prefix === '/' ? HttpRouteKey.DEFAULT : HttpRouteKey.with(`${prefix}{proxy+}`, HttpMethod.ANY);
      const route = new HttpRoute(this, `route${prefix}`, { httpApi: this.api, routeKey, integration });
      acknowledge(route, 'APIG4');
      // A stage cannot be given settings for a route that is not there yet.
      if (prefix === '/') this.#cfnStage.node.addDependency(route);
    }
  }

  #createDomain({ name, certificateArn, hostedZoneId }: Domain): DomainName {
    const domain = new DomainName(this, 'domain', {
      domainName: name,
      certificate: Certificate.fromCertificateArn(this, 'certificate', certificateArn),
      securityPolicy: SecurityPolicy.TLS_1_2,
    });
    if (hostedZoneId) {
      const aliasTarget = { dnsName: domain.regionalDomainName, hostedZoneId: domain.regionalHostedZoneId };
      new CfnRecordSet(this, 'alias', { hostedZoneId, name, type: 'A', aliasTarget });
    }
    return domain;
  }
}
