import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics } from '@aws-lambda-powertools/metrics';
import { METRICS } from '../../cells/platform/config/topology.ts';

/** Both write to standard output, from which CloudWatch takes the metrics. */
export function telemetry(dimensions: Record<string, string>): { logger: Logger; metrics: Metrics } {
  const { namespace, service: serviceName } = METRICS;
  return {
    logger: new Logger({ serviceName, persistentKeys: dimensions }),
    metrics: new Metrics({ namespace, serviceName, defaultDimensions: dimensions }),
  };
}
