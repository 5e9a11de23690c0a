/** The `requestHandler` of every SDK client, whose own default is to wait for ever. */
export function timeouts(requestTimeout: number) {
  return { connectionTimeout: 2000, requestTimeout, throwOnRequestTimeout: true };
}
