/** Where CloudWatch files a cell's own metrics. Each has the dimensions `service` and `cell`. */
export const METRICS = { namespace: 'Waggle', service: 'waggle' } as const;
