// `first-invocation.js BUNDLE EVENT CONTEXT` loads a bundle and invokes it once, as a new Lambda environment does.
// It is plain JavaScript, since stripping types would add the same 50 ms to every contestant.
const [bundle, event, context] = process.argv.slice(2);
const { Writable } = process.getBuiltinModule('node:stream');

globalThis.awslambda = {
  HttpResponseStream: { from: (stream) => stream },
  streamifyResponse: (handler) => (event, context) =>
    handler(event, new Writable({ write: (_chunk, _encoding, done) => done() }), context),
};

const startedAt = performance.now();
const { handler } = await import(bundle);
const importMs = performance.now() - startedAt;
if (event)
  await handler(JSON.parse(event), { ...JSON.parse(context), getRemainingTimeInMillis: () => 10_000 });
console.log(JSON.stringify({ importMs, readyMs: performance.now() - startedAt }));
