/** CloudFront before a cell or the router, as `protocol/ci/edge.ts` describes it: the dashboard and its API on one origin. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Aws, Duration, Fn, Names, Stack } from 'aws-cdk-lib';
import { Certificate } from 'aws-cdk-lib/aws-certificatemanager';
import * as cloudfront from 'aws-cdk-lib/aws-cloudfront';
import { FunctionUrlOrigin, HttpOrigin, S3BucketOrigin } from 'aws-cdk-lib/aws-cloudfront-origins';
import { FunctionUrlAuthType, type IFunction, InvokeMode } from 'aws-cdk-lib/aws-lambda';
import { CfnRecordSet } from 'aws-cdk-lib/aws-route53';
import { CloudFrontTarget } from 'aws-cdk-lib/aws-route53-targets';
import type { Bucket } from 'aws-cdk-lib/aws-s3';
import { BucketDeployment, CacheControl, Source } from 'aws-cdk-lib/aws-s3-deployment';
import { Construct } from 'constructs';
import { cellHostOf } from '../../cells/platform/config/git-topology.ts';
import {
  type Destination,
  EDGE_KEY_HEADER,
  FILE_CACHING,
  PAGE_FILE,
  PATHS,
  SECURITY,
} from '../../protocol/ci/edge.ts';
import { getLogSegment } from '../../protocol/ci/logs.ts';
import { acknowledge, acknowledgeCdkFunction } from './acknowledge.ts';
import { ConfigError, type Domain } from './config.ts';
import { BUNDLES, createLogGroup, type Owner } from './function.ts';
import type { Gateway } from './gateway.ts';
import { createBucket } from './storage.ts';

/** CloudFront keeps these for 10 s, most of them in spite of `no-store`, and would give one caller's to the next. */
const ERRORS = [404, 500, 502, 503, 504];

/** An error page would do the same, but also for the API's own 404s. */
const TO_PAGE = `function handler(event) { event.request.uri = '${PAGE_FILE}'; return event.request; }`;

/** An origin access control's name has 64 characters at most, of which the Region needs some. */
const NAME_CHARACTERS = 44;

/**
 * The random part of the stack's id, which nobody outside the account can read. It opens nothing: whoever has it can
 * only choose the address by which their sign-ins are counted and shown.
 */
export function edgeKey(): string {
  return Fn.select(2, Fn.split('/', Aws.STACK_ID));
}

export class Edge extends Construct {
  readonly distribution: cloudfront.Distribution;
  /** The dashboard's origin. */
  readonly url: string;

  /** `stream` is the function that streams logs. It cannot be told `url`, which depends on it. */
  constructor(
    scope: Construct,
    owner: Owner & { dashboardDomain?: Domain; git?: { domain: string } },
    gateway: Gateway,
    stream?: IFunction,
  ) {
    super(scope, 'edge');
    const domain = owner.dashboardDomain;
    const bucket = createBucket(this, owner, 'site', []);
    const behaviours = this.#behaviours(
      bucket,
      gateway,
      stream,
      owner.git && cellHostOf(owner.git.domain, owner.name),
    );
    this.distribution = new cloudfront.Distribution(this, 'distribution', {
      comment: `Waggle ${owner.name}`,
      httpVersion: cloudfront.HttpVersion.HTTP2,
      defaultBehavior: behaviours.page,
      additionalBehaviors: Object.fromEntries(
        PATHS.flatMap(({ pattern, to }) => (behaviours[to] ? [[pattern, behaviours[to]]] : [])),
      ),
      errorResponses: ERRORS.map((httpStatus) => ({ httpStatus, ttl: Duration.seconds(0) })),
      ...(domain && {
        domainNames: [domain.name],
        certificate: Certificate.fromCertificateArn(this, 'certificate', domain.certificateArn),
        minimumProtocolVersion: cloudfront.SecurityPolicyProtocol.TLS_V1_2_2021,
      }),
    });
    this.url = `https://${domain?.name ?? this.distribution.distributionDomainName}`;
    for (const rule of ['CFR1', 'CFR2', 'CFR3'] as const) acknowledge(this.distribution, rule);
    if (!domain) acknowledge(this.distribution, 'CFR4');

    if (domain?.hostedZoneId) {
      const aliasTarget = {
        dnsName: this.distribution.distributionDomainName,
        hostedZoneId: CloudFrontTarget.getHostedZoneId(this),
      };
      new CfnRecordSet(this, 'alias', {
        hostedZoneId: domain.hostedZoneId,
        name: domain.name,
        type: 'A',
        aliasTarget,
      });
    }
    this.#nameByRegion();
    this.#copyFiles(owner, bucket);
  }

  /**
   * CloudFront's names are unique in an account. CDK puts the Region in those of cache policies and functions, but not
   * in these. Both can be renamed in place.
   */
  #nameByRegion(): void {
    for (const part of this.node.findAll()) {
      const name = () =>
        `${Names.uniqueResourceName(part, { maxLength: NAME_CHARACTERS })}-${Stack.of(this).region}`;
      if (part instanceof cloudfront.CfnOriginAccessControl) {
        part.addPropertyOverride('OriginAccessControlConfig.Name', name());
      } else if (part instanceof cloudfront.CfnResponseHeadersPolicy) {
        part.addPropertyOverride('ResponseHeadersPolicyConfig.Name', name());
      }
    }
  }

  #behaviours(
    bucket: Bucket,
    gateway: Gateway,
    stream: IFunction | undefined,
    gitHost: string | undefined,
  ): Partial<Record<Destination, cloudfront.BehaviorOptions>> & { page: cloudfront.BehaviorOptions } {
    const { CachePolicy, ViewerProtocolPolicy } = cloudfront;
    const secure = {
      responseHeadersPolicy: this.#headers(),
      viewerProtocolPolicy: ViewerProtocolPolicy.HTTPS_ONLY,
    };
    const passed = {
      ...secure,
      cachePolicy: CachePolicy.CACHING_DISABLED,
      originRequestPolicy: cloudfront.OriginRequestPolicy.ALL_VIEWER_EXCEPT_HOST_HEADER,
    };
    const files = S3BucketOrigin.withOriginAccessControl(bucket);
    // API Gateway's own address, since a custom domain may not point there yet.
    const api = new HttpOrigin(Fn.select(1, Fn.split('//', gateway.api.apiEndpoint)), {
      customHeaders: { [EDGE_KEY_HEADER]: edgeKey() },
    });
    const toPage = new cloudfront.Function(this, 'to-page', {
      runtime: cloudfront.FunctionRuntime.JS_2_0,
      code: cloudfront.FunctionCode.fromInline(TO_PAGE),
    });
    return {
      page: {
        ...secure,
        origin: files,
        viewerProtocolPolicy: ViewerProtocolPolicy.REDIRECT_TO_HTTPS,
        cachePolicy: CachePolicy.CACHING_DISABLED,
        functionAssociations: [{ function: toPage, eventType: cloudfront.FunctionEventType.VIEWER_REQUEST }],
      },
      asset: { ...secure, origin: files, cachePolicy: CachePolicy.CACHING_OPTIMIZED },
      api: { ...passed, origin: api, allowedMethods: cloudfront.AllowedMethods.ALLOW_ALL },
      git: gitHost
        ? {
            ...passed,
            origin: new HttpOrigin(gitHost, { readTimeout: Duration.seconds(60) }),
            allowedMethods: cloudfront.AllowedMethods.ALLOW_ALL,
          }
        : undefined,
      ...(stream && {
        'cached-api': { ...secure, origin: api, cachePolicy: this.#segmentCaching() },
        stream: {
          ...passed,
          compress: false,
          origin: FunctionUrlOrigin.withOriginAccessControl(
            stream.addFunctionUrl({
              authType: FunctionUrlAuthType.AWS_IAM,
              invokeMode: InvokeMode.RESPONSE_STREAM,
            }),
          ),
        },
      }),
    };
  }

  /** The permit is part of the key, and nothing is kept unless the API says for how long. */
  #segmentCaching(): cloudfront.CachePolicy {
    return new cloudfront.CachePolicy(this, 'segments', {
      queryStringBehavior: cloudfront.CacheQueryStringBehavior.allowList(
        ...Object.keys(getLogSegment.input.shape),
      ),
      minTtl: Duration.seconds(0),
      defaultTtl: Duration.seconds(0),
      maxTtl: Duration.minutes(10),
      enableAcceptEncodingGzip: true,
    });
  }

  #headers(): cloudfront.ResponseHeadersPolicy {
    const override = true;
    return new cloudfront.ResponseHeadersPolicy(this, 'headers', {
      securityHeadersBehavior: {
        contentSecurityPolicy: { contentSecurityPolicy: SECURITY.contentSecurityPolicy, override },
        contentTypeOptions: { override },
        referrerPolicy: { referrerPolicy: REFERRER_POLICIES[SECURITY.referrerPolicy], override },
        strictTransportSecurity: {
          accessControlMaxAge: Duration.days(SECURITY.strictTransportDays),
          override,
        },
      },
      customHeadersBehavior: {
        customHeaders: Object.entries(SECURITY.others).map(([header, value]) => ({
          header,
          value,
          override,
        })),
      },
    });
  }

  /** The assets go first, and those of earlier releases stay, for the pages that are still open. */
  #copyFiles(owner: Owner, destinationBucket: Bucket): void {
    const folder = join(owner.bundles ?? BUNDLES, '../web');
    if (!existsSync(join(folder, PAGE_FILE))) {
      throw new ConfigError(
        `${folder} has no index.html. In a checkout, "npm run build" makes the dashboard`,
      );
    }
    const logGroup = createLogGroup(this, owner, 'copier');
    const copy = (kind: keyof typeof FILE_CACHING, filter: { exclude: string[]; include?: string[] }) =>
      new BucketDeployment(this, `${kind}-files`, {
        ...filter,
        sources: [Source.asset(folder)],
        destinationBucket,
        cacheControl: [CacheControl.fromString(FILE_CACHING[kind])],
        prune: false,
        logGroup,
      });
    const page = PAGE_FILE.slice(1);
    const assets = copy('asset', { exclude: [page] });
    copy('page', { exclude: ['*'], include: [page] }).node.addDependency(assets);
    acknowledgeCdkFunction(this, 'copier');
  }
}

const REFERRER_POLICIES = { 'no-referrer': cloudfront.HeadersReferrerPolicy.NO_REFERRER };
