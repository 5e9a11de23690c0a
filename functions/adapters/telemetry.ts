import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics } from '@aws-lambda-powertools/metrics';
import { METRICS, SERVICE_VARIABLE } from '../../cells/platform/config/topology.ts';

/** Both write to standard output, from which CloudWatch takes the metrics. */
export function telemetry(dimensions: Record<string, string>): { logger: Logger; metrics: Metrics } {
  const { namespace } = METRICS;
  const serviceName = process.env[SERVICE_VARIABLE] ?? METRICS.service;
  return {
    logger: new Logger({ serviceName, persistentKeys: dimensions }),
    metrics: new Metrics({ namespace, serviceName, defaultDimensions: dimensions }),
  };
}
