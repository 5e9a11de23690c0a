import { Logger, type LogItem } from '@aws-lambda-powertools/logger';

/** What a function would have written to CloudWatch. `service` is the function's name, or `host`. */
export interface LogRecord {
  level: string;
  service: string;
  message: string;
  [detail: string]: unknown;
}

/** A Powertools logger whose records go to `onLog`, since standard output belongs to the command. */
export function createLogger(serviceName: string, onLog: (record: LogRecord) => void): Logger {
  class ForwardingLogger extends Logger {
    protected override createLogger(options?: ConstructorParameters<typeof Logger>[0]): Logger {
      return new ForwardingLogger(options);
    }

    protected override printLog(_level: number, log: LogItem): void {
      log.prepareForPrint();
      onLog(JSON.parse(JSON.stringify(log.getAttributes(), this.getJsonReplacer())));
    }
  }
  return new ForwardingLogger({ serviceName, logLevel: 'INFO' });
}
